package energy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/results"
)

// Integrate is analysis.Integrate.
func Integrate(samplesPath, windowsPath string) (rows [][]string, warnings []string, err error) {
	header, windows, err := results.ReadWindows(windowsPath)
	if err != nil {
		return nil, nil, err
	}
	trace, err := readTrace(samplesPath)
	if err != nil {
		return nil, nil, err
	}
	header, powerColumn := withColumn(header, "power_w")
	header, energyColumn := withColumn(header, "energy_j")
	rows = [][]string{header}
	for i, w := range windows {
		e := trace.Steady(w.StartS, w.EndS)
		if errors.Is(e.Doubt, errTooFewTicks) {
			e = trace.estimateUnpolled(w)
		}
		if e.Doubt != nil {
			warnings = append(warnings, fmt.Sprintf("window %d (%g to %g s): %v", i+1, w.StartS, w.EndS, e.Doubt))
		}
		row := make([]string, len(header))
		copy(row, w.Cells)
		row[powerColumn] = e.PowerW.String()
		row[energyColumn] = results.Some(e.PowerW.Float64() * (w.EndS - w.StartS)).String()
		rows = append(rows, row)
	}
	return rows, warnings, nil
}

func readTrace(path string) (*Trace, error) {
	var trace Trace
	var rows int
	var lastS float64
	err := results.ScanSamples(path, func(s results.Sample) error {
		if rows++; s.CallEndS < s.CallStartS || (rows > 1 && s.CallStartS < lastS) {
			return results.BadInput.Errorf("%s: time runs backwards at sample %d (%g s); "+
				"sort the rows by call_start_s, and keep each run in its own file", path, rows, s.CallStartS)
		}
		lastS = s.CallStartS
		trace.Add(s)
		return nil
	})
	if method, _ := trace.Method(); err == nil && method == "" {
		err = results.BadInput.Errorf("%s: %w; record power too, or poll the counter several times a tick",
			path, errNoSensor)
	}
	return &trace, err
}

// withColumn finds a column, as a trials.csv used for windows already has it, or adds it.
func withColumn(header []string, name string) ([]string, int) {
	if i := slices.IndexFunc(header, func(h string) bool { return strings.EqualFold(h, name) }); i >= 0 {
		return header, i
	}
	return append(header, name), len(header)
}

// estimateUnpolled handles a window with too few ticks read inside it.
func (t *Trace) estimateUnpolled(w results.Window) Estimate {
	if _, leastS := t.Method(); w.EndS-w.StartS < leastS {
		return Estimate{Doubt: fmt.Errorf("left empty: this sensor needs a window of at least %.2f s", leastS)}
	}
	e, ok := t.acrossGap(w.StartS, w.EndS)
	if !ok {
		return Estimate{Doubt: errors.New(
			"left empty: the samples do not cover it; check that both files are on one clock")}
	}
	e.Doubt = errors.New("no polls inside, so the ticks next to its ends are used; " +
		"they may hold a little of the neighbouring load")
	return e
}
