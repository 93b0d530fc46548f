package paired

import (
	"cmp"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
)

// Difference pools the runs' differences from a baseline, which is 100 for differences in percent.
func Difference(runs []stats.Unit, spread between.Spread, baseline float64, term between.Term) stats.Pooled {
	return stats.Pool(runs, stats.Prior{SD: spread.SD(meanOf(runs), baseline), DF: term.DF})
}

// Percent pools the runs' differences in percent.
func Percent(runs []stats.Unit, term between.Term) stats.Pooled {
	return Difference(runs, term.Percent, 100, term)
}

// level pools the runs' own figures, which no baseline corrects.
func level(runs []stats.Unit, term between.Term) stats.Pooled {
	return stats.Pool(runs, stats.Prior{SD: term.LevelPct / 100 * meanOf(runs), DF: term.DF})
}

func meanOf(runs []stats.Unit) float64 {
	return stats.Mean(lists.Map(runs, func(u stats.Unit) float64 { return u.Value })).Value
}

// ByRun gathers one quantity of a group's rounds by run, in order of time.
func ByRun(g *dataset.Group, rounds []dataset.RoundValues, q dataset.Quantity, term between.Term) []stats.Unit {
	samples := make([]stats.Sample, len(g.Runs))
	for i := range rounds {
		samples[g.Rounds[rounds[i].Round].Run].Add(rounds[i].Values[q])
	}
	runs := slices.DeleteFunc(lists.Indices(len(samples)), func(run int) bool { return samples[run].N == 0 })
	return InTime(stats.Units(lists.Map(runs, func(run int) stats.Sample { return samples[run] })),
		lists.Map(runs, func(run int) dataset.Run { return g.Runs[run] }), term)
}

// InTime puts the units in the order of their runs, and gives each its correlation with the one before.
func InTime(units []stats.Unit, runs []dataset.Run, term between.Term) []stats.Unit {
	order := lists.Indices(len(runs))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(runs[a].StartS, runs[b].StartS) })
	units = lists.Map(order, func(i int) stats.Unit { return units[i] })
	for i, rho := range correlations(lists.Map(order, func(i int) dataset.Run { return runs[i] }), term) {
		units[i].Correlation = rho
	}
	return units
}

// correlations gives each run's correlation with the one before. Runs without times count as independent,
// and so do runs that overlap, as only simulated ones can.
func correlations(runs []dataset.Run, term between.Term) []float64 {
	all := make([]float64, len(runs))
	for i := 1; i < len(runs); i++ {
		if a, b := runs[i-1], runs[i]; b.StartS > a.EndS {
			// The means over two stretches of time correlate about as the points a third of the way into each.
			all[i] = term.Correlation(b.StartS - a.EndS + (a.EndS-a.StartS+b.EndS-b.StartS)/3)
		}
	}
	return all
}

// FloorPct is the half-width that one run would have after endless rounds.
func FloorPct(diffPct float64, term between.Term) float64 {
	return stats.Estimate{SE: term.Percent.SD(diffPct, 100), DF: int(math.Round(term.DF))}.HalfWidth()
}

// NearFloor is how close to FloorPct, as a multiple, a half-width is when more rounds no longer help.
const NearFloor = 1.1
