package dataset

import (
	"maps"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/results"
)

// nearLimit is the share of its power limit from which a trial may have been held back by it.
const nearLimit = 0.95

// A limitInRun is one value that a card's power limit had during a run.
type limitInRun struct {
	run    int
	limitW results.Float
}

// A limitUse is the card that had such a value, and whether any trial reached it.
type limitUse struct {
	card    string
	reached bool
}

// limits follows power limits that move during a run, as a laptop's does by itself.
type limits map[limitInRun]limitUse

func (l limits) note(run int, t *results.Trial) {
	if key := (limitInRun{run, t.PowerLimitW}); t.PowerLimitW.Known {
		reached := t.Throttle.Has("power_cap") || t.PowerW.Value >= nearLimit*t.PowerLimitW.Value
		l[key] = limitUse{t.GPUUUID, reached || l[key].reached}
	}
}

// immaterial finds the runs that had several limits which no trial reached. It maps those limits to the highest such
// limit of the card, so that they split neither a run nor its repeats.
func (l limits) immaterial() map[limitInRun]results.Float {
	unreached := slices.DeleteFunc(slices.Collect(maps.Keys(l)), func(k limitInRun) bool { return l[k].reached })
	byRun := lists.Partition(unreached, func(k limitInRun) int { return k.run })
	moving := slices.Concat(slices.DeleteFunc(byRun, func(run []limitInRun) bool { return len(run) < 2 })...)
	same := map[limitInRun]results.Float{}
	for _, card := range lists.Partition(moving, func(k limitInRun) string { return l[k].card }) {
		highestW := slices.Max(lists.Map(card, func(k limitInRun) float64 { return k.limitW.Value }))
		for _, k := range card {
			same[k] = results.Some(highestW)
		}
	}
	return same
}
