package atlas

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
)

// A card can lower its clocks between two readings, so that no flag shows it. It then runs at less than slowShare of
// its usual speed on that load, which otherwise stays within 1.5%.
const slowShare = 0.98

// speedOf is a trial's true clock. Without one, the rate of arithmetic stands in for it; a memory's varies too much.
func speedOf(t dataset.Trial) float64 {
	if t.SMTrueMHz > 0 {
		return t.SMTrueMHz
	}
	return t.Values[dataset.Power] / t.Values[dataset.PJPerFLOP]
}

// A share is the trials of a part on one share of the SMs.
type share struct {
	*dataset.Group
	isSlow func(dataset.Trial) bool
}

// newShare takes the usual speed in each run to be the fastest pattern's median.
func newShare(g *dataset.Group) share {
	runOf := func(t dataset.Trial) int { return g.Rounds[t.Round].Run }
	usual := map[int]float64{}
	for _, s := range g.Sorted {
		for _, trials := range lists.Partition(s.Trials, runOf) {
			if speeds := lists.Finite(lists.Map(trials, speedOf)); len(speeds) > 0 {
				slices.Sort(speeds)
				run := runOf(trials[0])
				usual[run] = max(usual[run], stat.Quantile(0.5, stat.Empirical, speeds, nil))
			}
		}
	}
	return share{g, func(t dataset.Trial) bool { return speedOf(t) < slowShare*usual[runOf(t)] }}
}

// dearer is the factor by which a trial's work cost more than at the clock that the card reports. An H100 often sits
// one step of 0.75% above that, at a voltage that is as much higher, and energy goes with its square. Main memory has a
// voltage of its own, and the tensor cores' state, which is no such step, is part of their cost.
func dearer(part string, t dataset.Trial) float64 {
	const mostSteps = 1.02
	if above := t.SMTrueMHz / t.SMMHz; above > 1 && above < mostSteps && part != "read" {
		return above * above
	}
	return 1
}
