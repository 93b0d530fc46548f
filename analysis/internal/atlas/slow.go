package atlas

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A card can lower its clocks between two readings, so that no flag shows it. Arithmetic then runs at less than
// slowShare of its usual rate, which otherwise stays within 1.5%. A memory's rate varies too much to tell.
const slowShare = 0.98

// A share is the trials of a part on one share of the SMs.
type share struct {
	*dataset.Group
	isSlow func(dataset.Trial) bool
}

// newShare takes the usual rate in each run to be the fastest pattern's median.
func newShare(g *dataset.Group) share {
	runOf := func(t dataset.Trial) int { return g.Rounds[t.Round].Run }
	opsOf := func(t dataset.Trial) float64 { return t.Values[dataset.Power] / t.Values[dataset.PJPerFLOP] }
	usual := map[int]float64{}
	for _, s := range g.Sorted {
		for _, trials := range lists.Partition(s.Trials, runOf) {
			if rates := lists.Finite(lists.Map(trials, opsOf)); len(rates) > 0 {
				slices.Sort(rates)
				run := runOf(trials[0])
				usual[run] = max(usual[run], stat.Quantile(0.5, stat.Empirical, rates, nil))
			}
		}
	}
	return share{g, func(t dataset.Trial) bool { return opsOf(t) < slowShare*usual[runOf(t)] }}
}
