package diagnose

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
	"github.com/flipwatt/flipwatt/results"
)

// temperatureWarnings warns of the first sweep whose trials did not run at its temperatures, or else of the first run
// that missed a target.
func temperatureWarnings(runs []results.Run, d *dataset.Dataset) []summary.Warning {
	const kind = "temperature_not_held"
	dir, holdable := holdableRange(runs)
	steered := lists.Filter(d.Groups, func(g *dataset.Group) bool { return g.Patterns[g.Baseline] != nil && g.TempSetting != "off" })
	for _, sweep := range lists.Partition(steered, (*dataset.Group).SweepKey) {
		check := endsCloserThanItStarts
		if sweep[0].Patterns[sweep[0].Baseline].MeanTempC().N > 0 {
			check = missesTargets
		}
		if message, remedy := check(sweep); message != "" && len(sweep) > 1 {
			where := fmt.Sprintf("%s and %s: ", sweep[0], lists.Count(len(sweep)-1, "other temperature"))
			return []summary.Warning{warning(kind, where+message, cmp.Or(holdable, remedy))}
		}
	}
	if holdable == "" {
		return nil
	}
	return []summary.Warning{warning(kind, dir+": a target can be reached before a trial, but not held during it", holdable)}
}

// holdableRange recommends the range that the first run to miss a target found for its card.
func holdableRange(runs []results.Run) (dir, remedy string) {
	for _, run := range runs {
		for _, s := range dataset.Sessions(run) {
			if len(s.HoldableC) == 2 {
				return run.Dir, fmt.Sprintf("Ask for a --temp from %g to %g, which this card should hold under this load",
					s.HoldableC[0], s.HoldableC[1])
			}
		}
	}
	return "", ""
}

func missesTargets(sweep []*dataset.Group) (message, remedy string) {
	worstC := 1.0 // what is within this counts as held
	for _, g := range sweep {
		for _, s := range g.Sorted {
			if meanC := s.MeanTempC().Mean(); math.Abs(meanC-g.TargetC().Float64()) > worstC {
				worstC = math.Abs(meanC - g.TargetC().Value)
				message = fmt.Sprintf("the die was not held at every target; at worst, "+
					"%s ran at %.1f °C for a target of %g °C",
					s.Pattern, meanC, g.TargetC().Value)
			}
		}
	}
	return message, "Relate power to temp_mean_c, as w_per_c and the report do, " +
		"or keep to targets that the card can hold"
}

// endsCloserThanItStarts judges rows without temp_mean_c, whose gate set only where a trial starts.
func endsCloserThanItStarts(sweep []*dataset.Group) (message, remedy string) {
	const leastSpreadC, leastKept = 3, 2.0 / 3
	baselines := lists.Map(sweep, func(g *dataset.Group) *dataset.Series { return g.Patterns[g.Baseline] })
	baselines = slices.DeleteFunc(baselines, func(s *dataset.Series) bool { return s.EndTempC.N == 0 })
	startC := spread(lists.Map(baselines, func(s *dataset.Series) float64 { return s.StartTempC().Mean() }))
	endC := spread(lists.Map(baselines, func(s *dataset.Series) float64 { return s.EndTempC.Mean() }))
	if startC >= leastSpreadC && endC < leastKept*startC {
		message = fmt.Sprintf("trials of %s started up to %.1f °C apart but ended only %.1f °C apart, "+
			"because the die follows its load within a second", sweep[0].Baseline, startC, endC)
	}
	return message, "Run the sweep again for w_per_c, or relate power to temp_end_c in trials.csv: " +
		"against the target or the starting temperature, its slope is too shallow"
}
