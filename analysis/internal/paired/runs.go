package paired

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/between"
	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
)

// Percent pools the runs' differences in percent. Every such interval comes from here: the rows', the A/A
// control's, and the one that --precision stops at.
func Percent(runs []stats.Run, term between.Term) stats.Pooled {
	return stats.Pool(runs, term.Percent.SD(overallMean(runs), 100), term.DF)
}

// Level pools the runs' own figures, which no baseline corrects.
func Level(runs []stats.Run, term between.Term) stats.Pooled {
	return stats.Pool(runs, term.LevelPct/100*overallMean(runs), term.DF)
}

func overallMean(runs []stats.Run) float64 {
	var sum, n float64
	for _, r := range runs {
		sum, n = sum+float64(r.N)*r.Estimate().Value, n+float64(r.N)
	}
	return sum / n
}

// ByRun gathers one quantity of some rounds by run, in order of time.
func ByRun(g *dataset.Group, rounds []dataset.RoundValues, q dataset.Quantity, term between.Term) []stats.Run {
	samples := map[int]stats.Sample{}
	for _, r := range rounds {
		run := g.Rounds[r.Round].Run
		s := samples[run]
		if s.Add(r.Values[q]); s.N > 0 {
			samples[run] = s
		}
	}
	order := slices.SortedFunc(maps.Keys(samples), func(a, b int) int {
		return cmp.Or(cmp.Compare(g.Runs[a].StartS, g.Runs[b].StartS), cmp.Compare(a, b))
	})
	runs := make([]stats.Run, len(order))
	for i, rho := range correlations(lists.Map(order, func(run int) dataset.Run { return g.Runs[run] }), term) {
		runs[i] = stats.Run{Sample: samples[order[i]], Correlation: rho}
	}
	return runs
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
