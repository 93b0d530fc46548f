package results

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
)

// An Import is the output of the original bit-flip program, a PERF log, or a job's output with both.
type Import struct {
	Trials []Trial
	Perf   PerfLog
	// Warning is set by Save if the directory could not be locked.
	Warning string

	runID, card string
	input       Input
}

// ReadImport reads such a file. bufferBytes is the size of one of the bit-flip program's buffers,
// which its output does not tell.
//
// The run id is a hash of the file's figures. Copies of one file, with or without their banner or
// other line ends, therefore share it, and analysis counts their rows once.
func ReadImport(path string, bufferBytes Int) (*Import, error) {
	data, err := readLog(OpenInput, path)
	if err != nil {
		return nil, err
	}
	im := &Import{input: Input{Path: path, Bytes: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
		Use: "imported"}}
	if im.Perf, err = parsePerfLog(data, path); err != nil && !errors.Is(err, errNoPerfLines) {
		return nil, err
	}
	if im.card, im.Trials, err = parseBitflip(bytes.NewReader(data), path); err != nil {
		return nil, err
	}
	switch {
	case len(im.Trials) == 0 && len(im.Perf.Metrics) == 0:
		return nil, BadInput.Errorf("%s holds no results: expected the bit-flip program's rows of seven numbers, "+
			"or PERF lines with figures", path)
	case len(im.Trials) == 0 && bufferBytes.Known:
		return nil, BadInput.Errorf("--size is for the bit-flip program's output, but %s is a PERF log; leave it out",
			path)
	case len(im.Trials) > 0 && im.Perf.Simulated:
		return nil, BadInput.Errorf("%s mixes simulated PERF lines with measured trials; put each in a file of its own",
			path)
	}
	im.card = cmp.Or(im.card, im.Perf.Device)
	im.label(bufferBytes)
	return im, nil
}

// label gives the rows their run id, and what follows from outside them.
func (im *Import) label(bufferBytes Int) {
	hash := sha256.New()
	for _, t := range im.Trials {
		fmt.Fprintln(hash, t.Reps, t.EnergyJ, t.DurationS)
	}
	if len(im.Trials) == 0 {
		for _, m := range im.Perf.Metrics {
			fmt.Fprintln(hash, m.Value)
		}
	}
	im.runID = fmt.Sprintf("import-%x", hash.Sum(nil)[:6])
	for i := range im.Trials {
		t := &im.Trials[i]
		moved := 2 * bufferBytes.Float64() * float64(t.Reps) // read plus written
		t.RunID, t.GPUName, t.Bytes = im.runID, im.card, bufferBytes
		t.GBps, t.PJPerBit = Some(moved/t.DurationS.Value/1e9), Some(t.EnergyJ.Float64()*1e12/(8*moved))
	}
	for i := range im.Perf.Metrics {
		im.Perf.Metrics[i].RunID = im.runID
	}
}

// PerfFault says why the PERF figures cannot be trusted, or is empty.
func (im *Import) PerfFault() string {
	if len(im.Perf.Metrics) == 0 {
		return ""
	}
	return im.Perf.Fault()
}

// Save makes dir a run directory. Its status is failed if PerfFault is not empty.
func (im *Import) Save(dir, toolVersion string) (err error) {
	m := NewManifest("import", toolVersion)
	m.RunID, m.Simulated, m.PlannedTrials, m.Inputs = im.runID, im.Perf.Simulated, len(im.Trials), []Input{im.input}
	w, err := Create(dir, m)
	if err != nil {
		return err
	}
	im.Warning = w.Warning
	// Host and job are left out: they would be those of the import, not of the measurement.
	err = w.Begin(Session{StartUTC: now(), ToolVersion: toolVersion, Card: Card{Name: im.card}})
	if err == nil && len(im.Trials) > 0 {
		err = w.store(func() error { return w.trials.append(im.Trials) })
	}
	if err == nil && len(im.Perf.Metrics) > 0 {
		err = errors.Join(w.WritePerfLog(im.Perf.lines), w.ReplaceMetrics(im.Perf.Metrics))
	}
	if fault := im.PerfFault(); err == nil && fault != "" {
		return w.end(errors.New("the PERF log " + fault))
	}
	return w.End(err)
}
