package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

const atlasRuns = 3

func atlasName(run int) string { return fmt.Sprint("atlas-", run+1) }

// atlas times separate runs of the atlas, and holds their costs on random data against each other.
// Runs that -out already has are kept, so each can be made in a job of its own.
func (b *bench) atlas() error {
	byPart := map[string][]analysis.Cost{}
	var parts []string
	for run := range atlasRuns {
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
	// One round's interval has about this many degrees of freedom, all of them assumed.
	t := distuv.StudentsT{Sigma: 1, Nu: 15}.Quantile(0.975)
	var ratios []float64 // of the variance between runs to that which they report
	for _, part := range parts {
		var costs []float64
		var variance float64
		for _, c := range byPart[part] {
			costs = append(costs, c.PJ.Float64())
			variance += math.Pow((c.PJHigh.Float64()-c.PJ.Float64())/t, 2) / atlasRuns
		}
		if math.IsNaN(variance) {
			b.figure(fmt.Sprintf("%s on random %.4g, some runs have no cost", part, costs), math.NaN(), "≤ 2")
			continue
		}
		b.figure(fmt.Sprintf("%s on random (%.4g pJ), range of the runs, %%", part, stat.Mean(costs, nil)),
			100*(slices.Max(costs)-slices.Min(costs))/stat.Mean(costs, nil), "≤ 2")
		ratios = append(ratios, stat.Variance(costs, nil)/variance)
	}
	df := float64(len(ratios) * (atlasRuns - 1))
	b.figure("atlas, scatter over standard error", math.Sqrt(stat.Mean(ratios, nil)),
		fmt.Sprintf("≤ %.2f", math.Sqrt(distuv.ChiSquared{K: df}.Quantile(0.95)/df)))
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
