package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func atlasName(run int) string { return fmt.Sprint("atlas-", run+1) }

// atlas times separate runs of the atlas, and holds their costs on random data against each other.
// Runs that -out already has are kept, so each can be made in a job of its own.
func (b *bench) atlas() error {
	byPart := map[string][]analysis.Cost{}
	var parts []string
	for run := range separateRuns {
		costs, err := b.atlasCosts(run)
		if err != nil {
			return err
		}
		for _, c := range costs {
			if c.Pattern != "random" {
				continue
			}
			if byPart[c.Part] == nil {
				parts = append(parts, c.Part)
			}
			byPart[c.Part] = append(byPart[c.Part], c)
		}
	}
	var figures []estimates
	for _, part := range parts {
		var e estimates
		for _, c := range byPart[part] {
			e.add(c.PJ.Float64(), c.PJHigh.Float64())
		}
		if slices.ContainsFunc(e.halfWidths, math.IsNaN) {
			b.figure(fmt.Sprintf("%s on random %.4g, some runs have no cost", part, e.values), math.NaN(), "≤ 2")
			continue
		}
		mean := stat.Mean(e.values, nil)
		b.figure(fmt.Sprintf("%s on random (%.4g pJ), range of the runs, %%", part, mean),
			100*(slices.Max(e.values)-slices.Min(e.values))/mean, "≤ 2")
		figures = append(figures, e)
	}
	b.honesty("atlas", figures)
	return nil
}

// atlasCosts runs an atlas unless it is there, and reports how long that took.
func (b *bench) atlasCosts(run int) ([]analysis.Cost, error) {
	name := atlasName(run)
	if m, err := results.ReadManifest(b.dir(name)); err != nil || m.Status != results.StatusComplete {
		_, took, runErr := b.verb(name, "run", "atlas", "--seed", fmt.Sprint(run+1))
		if runErr != nil {
			return nil, runErr
		}
		if err != nil { // it was not resumed
			b.figure(fmt.Sprintf("%s as user %d, s", name, os.Getuid()), took.Round(time.Second).Seconds(), "≤ 90")
		}
	}
	summary, err := analysis.Analyze([]string{b.dir(name)}, analysis.Options{})
	if err != nil {
		return nil, err
	}
	b.figure(name+", warnings", float64(len(summary.Warnings)), "0")
	return summary.Atlas, nil
}
