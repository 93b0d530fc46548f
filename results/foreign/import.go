package foreign

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

// An Import is the output of the original bit-flip program, a PERF log, or a job's output with both.
type Import struct {
	// Trials is how many the file has. They are read again by Save, since each is far larger than its text.
	Trials int
	Perf   PerfLog
	// Warnings are set by Save: that the directory could not be locked, or that the PERF figures cannot be trusted.
	Warnings []string

	data        []byte
	bufferBytes results.Int
	runID, card string
	input       results.Input
}

// ReadImport reads such a file. bufferBytes is the size of one of the bit-flip program's buffers,
// which its output does not tell.
//
// The run id is a hash of the file's figures. Copies of one file, with or without their banner or
// other line ends, therefore share it, and analysis counts their rows once.
func ReadImport(path string, bufferBytes results.Int) (*Import, error) {
	data, err := results.ReadWhole(path, oneRun)
	if err != nil {
		return nil, err
	}
	im := &Import{data: data, bufferBytes: bufferBytes, input: results.Input{
		Path: path, Bytes: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)), Use: "imported",
	}}
	if im.Perf, err = ParsePerfLog(data, path); err != nil && !errors.Is(err, errNoPerfLines) {
		return nil, err
	}
	hash := sha256.New()
	im.card, err = im.scan(func(t results.Trial) error {
		fmt.Fprintln(hash, t.Reps, t.EnergyJ, t.DurationS)
		im.Trials++
		return nil
	})
	switch {
	case err != nil:
		return nil, results.BadInput.Errorf("%w", err)
	case im.Trials == 0 && len(im.Perf.Metrics) == 0:
		return nil, results.BadInput.Errorf("%s holds no results: expected the bit-flip program's rows of seven "+
			"numbers, or PERF lines with figures", path)
	case im.Trials == 0 && bufferBytes.Known:
		return nil, results.BadInput.Errorf("--size is for the bit-flip program's output, but %s is a PERF log; "+
			"leave it out", path)
	case im.Trials > 0 && im.Perf.Simulated:
		return nil, results.BadInput.Errorf("%s mixes simulated PERF lines with measured trials; put each in a file "+
			"of its own", path)
	case im.Trials == 0:
		for _, m := range im.Perf.Metrics {
			fmt.Fprintln(hash, m.Value)
		}
	}
	im.card, im.runID = cmp.Or(im.card, im.Perf.Device), fmt.Sprintf("import-%x", hash.Sum(nil)[:6])
	for i := range im.Perf.Metrics {
		im.Perf.Metrics[i].RunID = im.runID
	}
	return im, nil
}

// scan calls fn for each trial, with what follows from outside its row.
func (im *Import) scan(fn func(results.Trial) error) (card string, err error) {
	rounds := 0
	return scanBitflip(bytes.NewReader(im.data), im.input.Path, func(round bitflipRound) error {
		for _, t := range round.trials(rounds) {
			moved := 2 * im.bufferBytes.Float64() * float64(t.Reps) // read plus written
			t.RunID, t.GPUName, t.Bytes = im.runID, im.card, im.bufferBytes
			t.GBps, t.PJPerBit = results.Some(moved/t.DurationS.Value/1e9), results.Some(t.EnergyJ.Float64()*1e12/(8*moved))
			if err := fn(t); err != nil {
				return err
			}
		}
		rounds++
		return nil
	})
}

// Save makes dir a run directory. Its status is failed if the file has PERF figures that cannot be trusted.
func (im *Import) Save(dir, toolVersion string) (err error) {
	m := results.NewManifest("import", toolVersion)
	m.RunID, m.Simulated, m.PlannedTrials, m.Inputs = im.runID, im.Perf.Simulated, im.Trials, []results.Input{im.input}
	w, err := results.Create(dir, m)
	if err != nil {
		return err
	}
	if w.Warning != "" {
		im.Warnings = append(im.Warnings, w.Warning)
	}
	// Host and job are left out: they would be those of the import, not of the measurement.
	err = w.Begin(results.Session{
		StartUTC: time.Now().UTC().Truncate(time.Millisecond), ToolVersion: toolVersion, Card: results.Card{Name: im.card},
	})
	if err == nil {
		err = im.saveTrials(w)
	}
	if err == nil && len(im.Perf.Metrics) > 0 {
		err = errors.Join(StorePerfLog(w, im.Perf.lines), w.ReplaceMetrics(im.Perf.Metrics))
	}
	if fault := im.Perf.Fault(); err == nil && len(im.Perf.Metrics) > 0 && fault != "" {
		im.Warnings = append(im.Warnings, fmt.Sprintf("%s %s; the run is marked as failed", im.input.Path, fault))
		return w.Finish(errors.New("the PERF log " + fault))
	}
	return w.End(err)
}

func (im *Import) saveTrials(w *results.Writer) error {
	const batchSize = 500
	var batch []results.Trial
	_, err := im.scan(func(t results.Trial) (err error) {
		if batch = append(batch, t); len(batch) == batchSize || t.Trial == im.Trials-1 {
			err, batch = w.AppendTrial(batch...), batch[:0]
		}
		return err
	})
	return err
}
