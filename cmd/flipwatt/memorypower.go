package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// explainMemoryPower says which window would fill mem_power_w, if a campaign has none although its card reports it.
func explainMemoryPower(w io.Writer, summary *analysis.Summary) {
	run := summary.Runs[0]
	if run.Manifest == nil || run.Manifest.Command != "run" || summary.Atlas != nil ||
		slices.ContainsFunc(summary.Rows(), func(r analysis.Row) bool { return r.MemPowerW.Known }) {
		return
	}
	var reported bool
	_ = results.ScanSamples(filepath.Join(run.Dir, results.SamplesFile), func(first results.Sample) error {
		reported = first.MemPowerMW.Known
		return errors.New("the first sample tells")
	})
	if reported {
		fmt.Fprintln(w, "mem_power_w is empty, since the driver averages it over a second: --window 1.5s fills it.")
	}
}
