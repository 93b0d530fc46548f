package analysis

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"

	"github.com/flipwatt/flipwatt/results"
)

// fitColumns come before the cost of each feature.
var fitColumns = []string{"fit_held_out_w", "fit_error_pct", "fit_mean_error_pct", "fit_worst_error_pct", "fit_constant_w"}

// WriteCSV writes Rows. If there are fits, each row also has its setup's model and its pattern's held-out
// error, so that the output stays one table.
func (s *Summary) WriteCSV(w io.Writer) error {
	rows := s.Rows()
	if len(s.Fits) == 0 {
		return results.WriteCSV(w, rows)
	}
	var plain bytes.Buffer
	if err := results.WriteCSV(&plain, rows); err != nil {
		return err
	}
	table, err := csv.NewReader(&plain).ReadAll()
	if err != nil {
		return err
	}
	header := slices.Concat(fitColumns, collect(features, func(name string) string { return "fit_" + name + "_w" }))
	table[0] = append(table[0], header...)
	for i, row := range rows {
		values := make([]results.Float, len(header))
		if k := slices.IndexFunc(s.Fits, func(f Fit) bool { return f.Setup == row.anyTemperature() }); k >= 0 {
			copy(values, s.Fits[k].values(row.Pattern))
		}
		table[i+1] = append(table[i+1], collect(values, results.Float.String)...)
	}
	return results.WriteCSV(w, table)
}

// values follows the header in WriteCSV.
func (f Fit) values(pattern string) []results.Float {
	values := []results.Float{{}, {}, results.Some(f.MeanErrorPct), results.Some(f.WorstErrorPct), results.Some(f.ConstantW)}
	if i := slices.IndexFunc(f.HeldOut, func(h HeldOut) bool { return h.Pattern == pattern }); i >= 0 {
		values[0], values[1] = results.Some(f.HeldOut[i].PredictedW), results.Some(f.HeldOut[i].ErrorPct)
	}
	costs := make([]results.Float, len(features))
	for _, term := range f.Terms {
		costs[slices.Index(features, term.Feature)] = results.Some(term.Watts)
	}
	return append(values, costs...)
}
