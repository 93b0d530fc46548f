package analysis

import (
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestCompareVerdictFollowsUnitAndThreshold(t *testing.T) {
	for _, c := range []struct {
		metric, unit string
		a, b         float64
		want         string
	}{
		{"mean", "ms", 1, 1.05, verdictWorse},
		{"mean", "ms", 1, 1.051, verdictRegressed},
		{"mean", "us", 2, 1, verdictBetter},
		{"mean", "µs", 0, 0.001, verdictRegressed},
		{"mean", "s", 0, 0, verdictSame},
		{"pj_per_bit", "pJ/bit", 20, 22, verdictRegressed},
		{"pj_per_flop", "pJ/FLOP", 20, 10, verdictBetter},
		{"uj_per_launch", "uJ", 20, 10, verdictBetter},
		{"gbps", "GB/s", 100, 95, verdictWorse},
		{"gbps", "GB/s", 100, 94.9, verdictRegressed},
		{"gflops", "GFLOPS", 1, 2, verdictBetter},
		{"rate", "launches/s", 1, 2, verdictBetter},
		{"peak_gbps_pct", "%", 90, 50, verdictRegressed},
		{"power_w", "W", 300, 400, verdictDiffers},
		{"median", "cycles", 121, 40000, verdictDiffers},
		{"outliers", "count", 3, 30, verdictDiffers},
		{"sm_mhz", "MHz", 1980, 1000, verdictDiffers},
	} {
		f := ComparedFigure{A: results.Some(c.a), B: results.Some(c.b), Better: betterDirection(results.Metric{Metric: c.metric, Unit: c.unit})}
		if got := f.judge(results.Some(5.0)); got != c.want {
			t.Errorf("%v to %v %s is %s, want %s", c.a, c.b, c.unit, got, c.want)
		}
		if got := f.judge(results.Float{}); got == verdictRegressed {
			t.Errorf("%v to %v %s regressed without a threshold", c.a, c.b, c.unit)
		}
	}
}
