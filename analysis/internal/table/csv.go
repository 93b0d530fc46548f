package table

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// FitColumns come before the cost of each feature.
var FitColumns = []string{"fit_held_out_w", "fit_error_pct",
	"fit_mean_error_pct", "fit_worst_error_pct", "fit_constant_w"}

// WriteCSV writes rows, each with its setup's fit if there are any.
func WriteCSV(w io.Writer, rows []row, fits []summary.Fit) error {
	if len(fits) == 0 {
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
	header := slices.Concat(FitColumns,
		lists.Map(dataset.Features, func(name string) string { return "fit_" + name + "_w" }))
	table[0] = append(table[0], header...)
	for i, row := range rows {
		values := make([]results.Float, len(header))
		k := slices.IndexFunc(fits, func(f summary.Fit) bool { return f.Setup == summary.ForFit(row.Setup) })
		if k >= 0 {
			copy(values, fitValues(fits[k], row.Pattern))
		}
		table[i+1] = append(table[i+1], lists.Map(values, results.Float.String)...)
	}
	return results.WriteCSV(w, table)
}

// fitValues follows the header in WriteCSV.
func fitValues(f summary.Fit, pattern string) []results.Float {
	values := []results.Float{{}, {},
		results.Some(f.MeanErrorPct), results.Some(f.WorstErrorPct), results.Some(f.ConstantW)}
	if i := slices.IndexFunc(f.HeldOut, func(h summary.HeldOut) bool { return h.Pattern == pattern }); i >= 0 {
		values[0], values[1] = results.Some(f.HeldOut[i].PredictedW), results.Some(f.HeldOut[i].ErrorPct)
	}
	costs := make([]results.Float, len(dataset.Features))
	for _, term := range f.Terms {
		costs[slices.Index(dataset.Features, term.Feature)] = results.Some(term.Watts)
	}
	return append(values, costs...)
}
