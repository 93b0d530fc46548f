package diagnose

import (
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/summary"
)

// temperatureWarnings warns of a sweep whose temperatures did not last into its trials. The gate sets
// where a trial starts; within a second the die is where the trial's own load takes it.
func temperatureWarnings(d *dataset.Dataset) []summary.Warning {
	const leastSpreadC, leastKept = 3, 2.0 / 3
	gated := slices.DeleteFunc(slices.Clone(d.Groups), func(g *dataset.Group) bool {
		s := g.Patterns[g.Baseline]
		return s == nil || s.EndTempC.N == 0 || g.TempSetting == "off"
	})
	sweeps := lists.Partition(gated, func(g *dataset.Group) dataset.Key {
		key := g.Key
		key.TempSetting = ""
		return key
	})
	for _, sweep := range sweeps {
		baselines := lists.Map(sweep, func(g *dataset.Group) *dataset.Series { return g.Patterns[g.Baseline] })
		startC := spread(lists.Map(baselines, func(s *dataset.Series) float64 { return s.StartTempC().Mean() }))
		endC := spread(lists.Map(baselines, func(s *dataset.Series) float64 { return s.EndTempC.Mean() }))
		if startC >= leastSpreadC && endC < leastKept*startC {
			return []summary.Warning{warning("temperature_not_held",
				fmt.Sprintf("%s and %s: trials of %s started up to %.1f °C apart but ended only %.1f °C apart, "+
					"because the die follows its load within a second",
					sweep[0], lists.Count(len(sweep)-1, "other temperature"), sweep[0].Baseline, startC, endC),
				"Relate power to temp_end_c in trials.csv: "+
					"against the target or the starting temperature, its slope is too shallow")}
		}
	}
	return nil
}
