package analysis

import (
	"slices"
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
		f := ComparedFigure{A: results.Some(c.a), B: results.Some(c.b),
			Better: betterDirection(results.Metric{Metric: c.metric, Unit: c.unit})}
		if got := f.judge(results.Some(5.0)); got != c.want {
			t.Errorf("%v to %v %s is %s, want %s", c.a, c.b, c.unit, got, c.want)
		}
		if got := f.judge(results.Float{}); got == verdictRegressed {
			t.Errorf("%v to %v %s regressed without a threshold", c.a, c.b, c.unit)
		}
	}
}

func TestCompareGivesNoiseNoVerdict(t *testing.T) {
	for _, c := range []struct {
		suite, test        string
		a, b, thresholdPct float64
		want               string
	}{
		{"bench", "copy", 1, 1.004, 5, verdictNoise},
		{"bench", "copy", 1, 0.98, 5, verdictNoise},
		{"bench", "copy", 1, 0.979, 5, verdictBetter},
		{"bench", "copy", 1, 1.021, 5, verdictWorse},
		{"bench", "copy", 1, 1.015, 1, verdictRegressed},
		{"bench", "launch", 0.007, 0.008, 5, verdictRegressed},
		{"perf", "launch_warm", 0.007, 0.008, 5, verdictNoise},
		{"perf", "launch_warm", 0.007, 0.006, 5, verdictNoise},
		{"perf", "launch_warm", 0.007, 0.009, 5, verdictRegressed},
		{"perf", "copy", 0.0010, 0.0011, 5, verdictNoise},
		{"perf", "copy", 0.007, 0.008, 5, verdictRegressed},
		{"perf", "init", 100, 300, 5, verdictOnce},
		{"perf", "malloc_first", 0.255, 0.186, 5, verdictOnce},
		{"perf", "launch_first", 0.02, 0.05, 5, verdictOnce},
		{"perf", "init", 100, 100, 5, verdictSame},
	} {
		f := ComparedFigure{
			Suite: c.suite, Test: c.test, Unit: "ms", Better: "lower", A: results.Some(c.a), B: results.Some(c.b),
		}
		if got := f.judge(results.Some(c.thresholdPct)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheGatePassesNoEnergyThatItDidNotCompare(t *testing.T) {
	whole := synthetic{rounds: 5}.trials()
	blind := editTrials(whole, func(tr *results.Trial) {
		if tr.Pattern == "ones" {
			tr.EnergyJ, tr.Flags = results.Float{}, results.Flags{results.FlagSensorFault}
		}
	})
	twoLimits := slices.Concat(whole,
		editTrials(whole, func(tr *results.Trial) { tr.RunID, tr.PowerLimitW = "capped", results.Some(450.0) }))
	for name, c := range map[string]struct {
		a, b   []results.Trial
		passes bool
	}{
		"equal": {whole, whole, true}, "more in B": {whole, twoLimits, true}, "more in A": {twoLimits, whole, false},
		"blind in A": {blind, whole, false}, "blind in B": {whole, blind, false}, "blind in both": {blind, blind,
			false},
	} {
		got, err := Compare(saveTrials(t, c.a), saveTrials(t, c.b), results.Some(5.0))
		if err != nil {
			t.Fatal(name, err)
		}
		if (got.Err() == nil) != c.passes {
			t.Errorf("%s: %v", name, got.Err())
		}
	}
}
