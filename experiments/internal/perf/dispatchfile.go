package perf

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"strconv"

	"github.com/flipwatt/flipwatt/results"
)

const (
	samplesFile        = "dispatch.csv"
	maxCodeObjectBytes = 64 << 20
)

// ReadCodeObject reads the file at o.CodeObjectPath.
func ReadCodeObject(o *DispatchOptions) error {
	f, err := results.OpenInput(o.CodeObjectPath)
	if err != nil {
		return results.BadInput.Errorf("--code_object: %w", err)
	}
	defer f.Close() //nolint:errcheck // only read
	o.codeObject, err = io.ReadAll(io.LimitReader(f, maxCodeObjectBytes+1))
	switch {
	case err != nil:
		return results.BadInput.Errorf("--code_object: %w", err)
	case len(o.codeObject) == 0 || len(o.codeObject) > maxCodeObjectBytes:
		return results.BadInput.Errorf("--code_object: %s is empty or over 64 MiB; give the dispatch.ptx of an earlier run, or a cubin made from it", o.CodeObjectPath)
	}
	return nil
}

// StoreCodeObject writes ptx to the directory as dispatch.ptx, and makes it o's code object.
func (r *Recording) StoreCodeObject(o *DispatchOptions, ptx []byte) error {
	const name = "dispatch.ptx"
	o.CodeObjectPath, o.codeObject = filepath.Join(r.Out, name), ptx
	return r.AppendFile(name, ptx)
}

// StoreSamples adds a test's raw samples to dispatch.csv.
func (r *Recording) StoreSamples(row DispatchRow, samples []DispatchSample) error {
	var cells [][]string
	if !r.hasSamples {
		r.hasSamples = true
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
	return r.AppendFile(samplesFile, text.Bytes())
}

// StoreGnuplot writes TEST.dat: the samples that are not outliers and their mean, in seconds.
func (r *Recording) StoreGnuplot(row DispatchRow, samples []DispatchSample) error {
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
