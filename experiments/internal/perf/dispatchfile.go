package perf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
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
	f, err := os.Open(o.CodeObjectPath)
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

// StoreSamples adds a test's raw samples to dispatch.csv.
func (r *Recording) StoreSamples(row DispatchRow, samples []DispatchSample) error {
	f, err := os.OpenFile(filepath.Join(r.Out, samplesFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	var cells [][]string
	if end, _ := f.Seek(0, io.SeekEnd); end == 0 {
		cells = append(cells, []string{"run_id", "simulated", "test", "params", "index", "seconds", "outlier"})
	}
	simulated, params := strconv.FormatBool(row.Simulated), row.params()
	for i, s := range samples {
		cells = append(cells, []string{r.Manifest.RunID, simulated, row.Test, params, strconv.Itoa(i), results.Some(s.Seconds).String(), strconv.FormatBool(s.Outlier)})
	}
	return errors.Join(results.WriteCSV(f, cells), f.Close())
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
	return os.WriteFile(filepath.Join(r.Out, name+".dat"), dat.Bytes(), 0o666)
}
