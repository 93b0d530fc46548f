package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

// linearSweep has n patterns, p0 the baseline, whose power is exactly linear in three statistics.
func linearSweep(n int) []results.Trial {
	rng := rand.New(rand.NewPCG(7, 7))
	bits := map[string]results.BitStats{}
	var patterns []string
	for i := range n {
		patterns = append(patterns, fmt.Sprint("p", i))
		draw := func() results.Float { return results.Some(rng.Float64()) }
		bits[patterns[i]] = results.BitStats{OnesFraction: draw(), Toggle4B: draw(), Toggle32B: draw(), DBI8B: draw()}
	}
	bits[results.ControlPattern] = bits["p0"]
	return editTrials(synthetic{rounds: 4, patterns: append(patterns, results.ControlPattern)}.trials(),
		func(t *results.Trial) {
			t.Baseline, t.BitStats = "p0", bits[t.Pattern]
			setPower(t, 370-10*t.OnesFraction.Value+80*t.Toggle32B.Value+150*t.DBI8B.Value)
		})
}

func TestFitRecoversPlantedCosts(t *testing.T) {
	// Two sweeps with their own baselines and temperatures make one model.
	trials := editTrials(linearSweep(20), func(tr *results.Trial) {
		if len(tr.Pattern) == len("p10") {
			tr.RunID, tr.Baseline, tr.TempSetting = "second", "p10", "50"
		}
	})
	s := mustAnalyze(t, Options{Fit: true}, trials)
	if len(s.Groups) != 2 || len(s.Fits) != 1 || len(s.Fits[0].HeldOut) != 20 {
		t.Fatalf("want two groups and one fit of 20 patterns, the control not among them: %+v", s.Fits)
	}
	fit := s.Fits[0]
	want := []Term{{Feature: "ones_fraction", Watts: -10}, {Feature: "toggle_4b", Watts: 0},
		{Feature: "toggle_32b", Watts: 80}, {Feature: "dbi_8b", Watts: 150}}
	if !slices.EqualFunc(fit.Terms, want,
		func(a, b Term) bool { return a.Feature == b.Feature && math.Abs(a.Watts-b.Watts) < 0.2 }) ||
		math.Abs(fit.ConstantW-370) > 0.2 || fit.WorstErrorPct > 0.05 {
		t.Errorf("got %+v", fit)
	}
}

func TestHeldOutPatternCannotHelpItself(t *testing.T) {
	trials := linearSweep(12)
	for _, tr := range trials {
		if tr.Pattern == "p3" {
			tr.Pattern, tr.Trial = "twin", tr.Trial+1000
			trials = append(trials, tr)
		}
	}
	odd := editTrials(trials, func(tr *results.Trial) {
		if tr.Pattern == "p3" || tr.Pattern == "twin" {
			setPower(tr, 2*tr.PowerW.Value)
		}
	})
	before, after := mustAnalyze(t, Options{Fit: true}, trials).Fits[0], mustAnalyze(t, Options{Fit: true}, odd).Fits[0]
	if a, b := before.HeldOut[3], after.HeldOut[3]; math.Abs(a.PredictedW-b.PredictedW) > 1e-6 ||
		math.Abs(b.ErrorPct+50) > 0.1 {
		t.Errorf("doubling a pattern's power moved its prediction: %+v, then %+v", a, b)
	}
	if after.WorstErrorPct < 49.9 || after.MeanErrorPct < 100.0/13 {
		t.Errorf("mean %v%% and worst %v%% hide two errors of 50%%", after.MeanErrorPct, after.WorstErrorPct)
	}
}

func TestFitSaysWhatItLacks(t *testing.T) {
	oneBlank := editTrials(linearSweep(8), func(tr *results.Trial) {
		if tr.Pattern == "p5" {
			tr.BitStats = results.BitStats{}
		}
	})
	for _, c := range []struct {
		trials []results.Trial
		fits   int
		says   string
	}{
		{linearSweep(5), 0, "needs 6 with different bit statistics and has 5"},
		{synthetic{rounds: 4}.trials(), 0, "no bit statistics"},
		{oneBlank, 1, "leaves out p5"},
	} {
		s := mustAnalyze(t, Options{Fit: true}, c.trials)
		if len(s.Fits) != c.fits || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0].Message, c.says) {
			t.Errorf("%d fits and %v, want %d and %q", len(s.Fits), s.Warnings, c.fits, c.says)
		}
	}
}
