package atlas

import (
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A card can lower its clocks between two readings, so that no flag shows it. Arithmetic then runs at less than
// slowShare of its usual rate, which otherwise stays within 1.5%. A memory's rate varies too much to tell.
const slowShare = 0.98

// slowed returns a test for the trials of one share. Their usual rate in a run is the fastest pattern's median.
func slowed(g *dataset.Group) func(dataset.Trial) bool {
	runOf := func(t dataset.Trial) int { return g.Rounds[t.Round].Run }
	opsOf := func(t dataset.Trial) float64 { return t.Values[dataset.Power] / t.Values[dataset.PJPerFLOP] }
	usual := map[int]float64{}
	for _, s := range g.Sorted {
		for _, trials := range lists.Partition(s.Trials, runOf) {
			if rates := lists.Finite(lists.Map(trials, opsOf)); len(rates) > 0 {
				slices.Sort(rates)
				run := runOf(trials[0])
				usual[run] = max(usual[run], rates[(len(rates)-1)/2])
			}
		}
	}
	return func(t dataset.Trial) bool { return opsOf(t) < slowShare*usual[runOf(t)] }
}
