package analysis

import (
	"fmt"
	"slices"
)

// temperatureWarnings warns of a sweep whose temperatures did not last into its trials. The gate sets
// where a trial starts; within a second the die is where the trial's own load takes it.
func (d *dataset) temperatureWarnings() []Warning {
	const leastSpreadC, leastKept = 3, 2.0 / 3
	gated := slices.DeleteFunc(slices.Clone(d.groups), func(g *trialGroup) bool {
		s := g.patterns[g.baseline]
		return s == nil || s.endTempC.n == 0 || g.TempSetting == "off"
	})
	sweeps := partition(gated, func(g *trialGroup) groupKey {
		key := g.groupKey
		key.TempSetting = ""
		return key
	})
	for _, sweep := range sweeps {
		startC := spread(collect(sweep, func(g *trialGroup) float64 { return g.patterns[g.baseline].startTempC().value() }))
		endC := spread(collect(sweep, func(g *trialGroup) float64 { return g.patterns[g.baseline].endTempC.value() }))
		if startC >= leastSpreadC && endC < leastKept*startC {
			return []Warning{{"temperature_not_held",
				fmt.Sprintf("%s and %s: trials of %s started up to %.1f °C apart but ended only %.1f °C apart, because the die follows its load within a second",
					sweep[0], count(len(sweep)-1, "other temperature"), sweep[0].baseline, startC, endC),
				"Relate power to temp_end_c in trials.csv: against the target or the starting temperature, its slope is too shallow"}}
		}
	}
	return nil
}
