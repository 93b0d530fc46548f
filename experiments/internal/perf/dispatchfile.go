package perf

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/flipwatt/flipwatt/results"
)

// storeSamples adds a test's raw samples to dispatch.csv.
func (r *Recording) storeSamples(row DispatchRow, samples []dispatchSample, first bool) error {
	var cells [][]string
	if first {
		cells = append(cells, []string{"run_id", "simulated", "test", "params", "index", "seconds", "outlier"})
	}
	simulated, params := strconv.FormatBool(row.Simulated), row.params()
	for i, s := range samples {
		cells = append(cells, []string{r.Manifest.RunID, simulated, row.Test, params, strconv.Itoa(i), results.Some(s.Seconds).String(), strconv.FormatBool(s.Outlier)})
	}
	var text bytes.Buffer
	if err := results.WriteCSV(&text, cells); err != nil {
		return err
	}
	return r.AppendFile(results.DispatchFile, text.Bytes())
}

// storeGnuplot writes TEST.dat: the samples that are not outliers and their mean, in seconds.
func (r *Recording) storeGnuplot(row DispatchRow, samples []dispatchSample) error {
	var dat bytes.Buffer
	dat.WriteString("#x y\n")
	for i, s := range samples {
		if !s.Outlier {
			fmt.Fprintf(&dat, "%d %.9g\n", i, s.Seconds)
		}
	}
	fmt.Fprintf(&dat, "A_mean = %.9g\n", row.MeanUS.Value/1e6)
	// The format has no place for a label, so the name carries it.
	name := row.Test
	if row.Simulated {
		name += "-simulated"
	}
	return r.AppendFile(name+".dat", dat.Bytes())
}
