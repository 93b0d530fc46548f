package paired

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
)

// leastSpanC is the least range of measured temperatures that gives a slope. The sensor reads whole degrees.
const leastSpanC = 2

// setTemperatureSlopes gives each pattern of a sweep the slope of its power against temp_mean_c. Each setting is
// one point: its trials share a stretch of time, and with it a power level.
func setTemperatureSlopes(cards []card) {
	type point struct {
		*Result
		run dataset.Run
	}
	swept := lists.Filter(cards, func(c card) bool { return c.TargetC().Known })
	for _, sweep := range lists.Partition(swept, card.SweepKey) {
		var points []point
		for _, c := range sweep {
			for i := range c.results {
				if r := &c.results[i]; r.PowerW.Known && r.TempMeanC.Known {
					points = append(points, point{r, c.Runs[0]})
				}
			}
		}
		slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.run.StartS, b.run.StartS) })
		for _, line := range lists.Partition(points, func(p point) string { return p.Pattern }) {
			tempsC := lists.Map(line, func(p point) float64 { return p.TempMeanC.Value })
			if slices.Max(tempsC)-slices.Min(tempsC) < leastSpanC {
				continue
			}
			powersW, term := lists.Map(line, func(p point) float64 { return p.PowerW.Value }), sweep[0].term
			runs := lists.Map(line, func(p point) dataset.Run { return p.run })
			levelW := term.LevelPct / 100 * stat.Mean(powersW, nil)
			slope := stats.SerialSlope(tempsC, powersW, correlations(runs, term), stats.Prior{SD: levelW, DF: term.DF})
			for _, p := range line {
				p.wPerC = slope
			}
		}
	}
}
