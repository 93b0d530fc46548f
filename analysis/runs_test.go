package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

func halfWidth(r Row) float64 { return r.CIHighPct.Float64() - r.DiffPct.Value }

// The recording is five default runs, one after another on one H100.
func TestRecordedRunsAreTheUnit(t *testing.T) {
	random := func(runs ...string) Row {
		s, err := Analyze(lists.Map(runs, func(run string) string { return "testdata/h100-five-runs/" + run }),
			Options{})
		if err != nil {
			t.Fatal(err)
		}
		return rowOf(t, s.Groups[0], "random")
	}
	all := random("")
	if all.N != 60 || all.Runs != 5 || math.Abs(halfWidth(all)-0.26) > 0.03 ||
		all.WithinCIHighPct.Value > all.DiffPct.Value+0.08 ||
		math.Abs(all.DiffW.Value-140.8) > 0.1 {
		t.Errorf("five runs: %+v", all)
	}
	for i := range 5 {
		if one := random(fmt.Sprint("run", i+1)); math.Abs(one.DiffPct.Value-all.DiffPct.Value) > halfWidth(one) {
			t.Errorf("run %d misses the mean of all: %v ± %v", i+1, one.DiffPct, halfWidth(one))
		}
	}
	one, farthest, closest := halfWidth(random("run3")), halfWidth(random("run3", "run5")),
		halfWidth(random("run3", "run4"))
	if farthest > 2*one || closest < one/2 {
		t.Errorf("one run gives ±%v, the two that differ most ±%v, and the two that agree best ±%v", one, farthest,
			closest)
	}
}

func TestAResumedRunIsOneRun(t *testing.T) {
	whole := synthetic{rounds: 12}.trials()
	resumed := editTrials(whole, func(tr *results.Trial) { tr.Session = tr.Round / 5 })
	if got, want := analyzeInMemory(t, resumed).Rows(), analyzeInMemory(t, whole).Rows(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRunsOfOneRoundHaveAnInterval(t *testing.T) {
	shards := editTrials(synthetic{rounds: 6}.trials(), func(tr *results.Trial) { tr.RunID = fmt.Sprint(tr.Round) })
	r := rowOf(t, analyzeInMemory(t, shards).Groups[0], "random")
	if r.N != 6 || r.Runs != 6 || !(halfWidth(r) > 0.1 && halfWidth(r) < 0.6) || r.WithinCILowPct.Known {
		t.Errorf("got %+v", r)
	}
}

func TestCardsThatAgreeKeepTheirOwnErrors(t *testing.T) {
	s := mustAnalyze(t, Options{}, synthetic{card: "a", rounds: 9}.trials(), synthetic{card: "b", rounds: 9}.trials())
	one, both := halfWidth(rowOf(t, s.Groups[0], "random")), halfWidth(rowOf(t, s.AcrossCards[0], "random"))
	if !(both > 0.6*one && both < 0.75*one) {
		t.Errorf("one card gives ±%v, and two equal ones ±%v", one, both)
	}
}

func TestDifferenceSettlesAtTheIntervalOfAnalyze(t *testing.T) {
	trials := editTrials(synthetic{rounds: 5, patterns: []string{"zeros", "ones"}}.trials(),
		func(tr *results.Trial) { tr.Protocol = results.ProtocolInterleaved })
	var d Difference
	for round := range slices.Chunk(slices.Clone(trials), 2) {
		slices.SortFunc(round, func(a, b results.Trial) int { return cmp.Compare(a.Pattern, b.Pattern) })
		d.Add(round[0], round[1])
	}
	half := halfWidth(rowOf(t, analyzeInMemory(t, trials).Groups[0], "ones"))
	if !d.Settled(half*1.000001) || d.Settled(half*0.999999) {
		t.Errorf("it does not settle at ±%v", half)
	}
}

func TestBetweenRunsRefusesWhatItCannotRead(t *testing.T) {
	betweenRuns(t, "Share=0.3%, floor=0")
	for _, text := range []string{"0.3", "share", "share=-1", "share=nan", "share=0,3", "df=0", "df=3,df=4", "sd=1"} {
		if err := new(BetweenRuns).Set(text); !errors.Is(err, results.BadInput) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

// sweep has a run's trials at 8 targets, at each of which the die misses by a share of the way to 48 °C.
func sweep(card *latchingCard, missed float64) (trials []results.Trial) {
	for targetC := 44.0; targetC < 60; targetC += 2 {
		trials = append(trials, card.run(6, func(tr *results.Trial) {
			meanC := targetC + missed*(48-targetC)
			tr.TempSetting, tr.TempMeanC = fmt.Sprint(targetC), results.Some(meanC)
			setPower(tr, tr.PowerW.Value+0.85*(meanC-48))
		})...)
		card.wait(30)
	}
	return trials
}

func TestPowerAgainstTemperature(t *testing.T) {
	covered := tally{}
	for seed := range 300 {
		// This card's levels are the assumed share of the power of zeros.
		// For a hungrier pattern the interval errs wide.
		r := rowOf(t, analyzeWith(t, Options{BetweenRuns: betweenRuns(t, "memory_s=60")}, sweep(newLatchingCard(seed), 0)).Groups[3], "zeros")
		covered.add("w_per_c", r.WPerCLow, results.Some(0.85), r.WPerCHigh)
	}
	covered.check(t, "8 targets")
	for _, c := range []struct {
		missed       float64
		slope, warns bool
	}{{0.05, true, false}, {0.3, true, true}, {0.95, false, true}, {math.NaN(), false, false}} {
		trials := sweep(newLatchingCard(1), cmp.Or(results.Some(c.missed).Value, 0.01))
		if math.IsNaN(c.missed) {
			trials = editTrials(trials, func(tr *results.Trial) { tr.TempMeanC = results.Float{} })
		}
		s := analyzeInMemory(t, trials)
		if s.Rows()[0].WPerC.Known != c.slope || strings.Contains(tableOf(t, s), "W/°C") != c.slope ||
			slices.Contains(warningKinds(s), "temperature_not_held") != c.warns {
			t.Errorf("%+v: slope %v, warnings %v", c, s.Rows()[0].WPerC, s.Warnings)
		}
	}
}

func TestOnlyShortInterleavedTrialsTakeTheSmallerTerm(t *testing.T) {
	sd := func(protocol string, trialS float64) float64 {
		trials := editTrials(synthetic{rounds: 4}.trials(), func(tr *results.Trial) {
			tr.Protocol, tr.DurationS = protocol, results.Some(trialS)
		})
		return rowOf(t, analyzeInMemory(t, trials).Groups[0], "random").BetweenRunSDPct.Value
	}
	gated := sd("", 0.3)
	if sd("Gated", 1) != gated || sd("interleaved", 1) != gated || sd("interleaved", 0.3) == gated {
		t.Errorf("gated has %v; interleaved %v, and %v with long trials", gated, sd("interleaved", 0.3),
			sd("interleaved", 1))
	}
}

func TestRunsBackToBackCountAsLittleMoreThanOne(t *testing.T) {
	series := func(pattern string) Row {
		dirs, _ := filepath.Glob("../docs/data/h100/repeats/card-3/default-" + pattern)
		s, err := Analyze(dirs, Options{})
		if err != nil {
			t.Fatal(err)
		}
		return rowOf(t, s.Groups[0], "random")
	}
	// The card changed its level between the two series.
	if first, last := series("[0-3]"), series("[5-7]"); first.CILowPct.Value > last.CIHighPct.Value ||
		!(first.EffectiveRuns.Value > 1 && first.EffectiveRuns.Value < 1.5) {
		t.Errorf("%v ± %v from %v effective runs, then %v ± %v", first.DiffPct, halfWidth(first), first.EffectiveRuns,
			last.DiffPct, halfWidth(last))
	}
}

func TestAMovingLimitSplitsARunOnlyWhereItWasReached(t *testing.T) {
	for lowestW, limits := range map[float64]string{600: "[700]", 520: "[520 700]"} {
		s := analyzeInMemory(t, editTrials(synthetic{rounds: 12}.trials(), func(tr *results.Trial) {
			tr.PowerLimitW = results.Some([]float64{lowestW, 650, 700}[tr.Trial/16])
		}))
		if got := fmt.Sprint(lists.Map(s.Groups, func(g Group) float64 { return g.Conditions.PowerLimitW.Value })); got != limits {
			t.Errorf("from %g W up: groups at %s, want %s", lowestW, got, limits)
		}
	}
}

// commands has rounds of two programs that each take 100 J in a second.
func commands(rounds int, edit func(*results.Trial)) (trials []results.Trial) {
	for i := range 2 * rounds {
		trials = append(trials, results.Trial{RunID: "r", Trial: i, Round: i / 2, Order: i % 2, GPUUUID: "card",
			Simulated: true, Workload: "command", Pattern: []string{"old", "new"}[i%2], Baseline: "old", Reps: 1,
			DurationS: results.Some(1.0), PowerW: results.Some(100.0), EnergyJ: results.Some(100.0)})
	}
	return editTrials(trials, edit)
}

func TestAStoppedProgramIsNotEqualWorkButItsUnitsAre(t *testing.T) {
	for _, counted := range []bool{false, true} {
		s := analyzeInMemory(t, commands(3, func(tr *results.Trial) {
			if tr.Trial == 5 {
				tr.Flags, tr.EnergyJ, tr.DurationS = results.Flags{results.FlagStopped}, results.Some(30.0), results.Some(0.3)
			}
			if counted {
				tr.Units, tr.JPerUnit = results.Some(tr.EnergyJ.Value/2), results.Some(2.0)
			}
		}))
		if r := rowOf(t, s.Groups[0], "new"); r.DiffPct != results.Some(0.0) || r.EnergyJ.Value != 100 ||
			r.N != map[bool]int{false: 2, true: 3}[counted] || !strings.Contains(fmt.Sprint(s.Warnings), "stopped") {
			t.Errorf("with units %v: %v%% and %v J from %d rounds; %v", counted, r.DiffPct, r.EnergyJ, r.N, s.Warnings)
		}
	}
	alone := analyzeInMemory(t, commands(1, func(tr *results.Trial) { tr.Flags = results.Flags{results.FlagStopped} }))
	if r := rowOf(t, alone.Groups[0], "new"); r.DiffPct.Known || r.EnergyJ.Value != 100 {
		t.Errorf("with only stopped runs: %v%% and %v J", r.DiffPct, r.EnergyJ)
	}
}

func TestASlowFirstRunIsCalledCold(t *testing.T) {
	for firstS, cold := range map[float64]bool{1.1: false, 3: true} {
		trials := commands(4, func(*results.Trial) {})
		trials[0].DurationS.Value = firstS
		if s := analyzeInMemory(t, trials); slices.Contains(warningKinds(s), "cold") != cold {
			t.Errorf("a first run of %g s: %v", firstS, s.Warnings)
		}
	}
}

func TestASteadyRunsDriftLeavesItsScatterOnlyWhereItLeavesItsMean(t *testing.T) {
	ones := func(protocol string, rounds int) Row {
		var trials []results.Trial
		for i := range 3 * rounds {
			tr := synthetic{rounds: 1, patterns: []string{[]string{"zeros", "ones", "random"}[(i+i/3)%3]}}.trials()[0]
			tr.Trial, tr.Round, tr.Order, tr.Protocol = i, i/3, i%3, protocol
			tr.StartS, tr.EndS = results.Some(float64(i)), results.Some(float64(i+1))
			setPower(&tr, syntheticPowerW[tr.Pattern]*(1+0.001*float64(i)))
			trials = append(trials, tr)
		}
		return rowOf(t, analyzeInMemory(t, trials).Groups[0], "ones")
	}
	within := func(r Row) float64 { return r.WithinCIHighPct.Value - r.DiffPct.Value }
	steady, plain := ones(results.ProtocolSteady, 3), ones(results.ProtocolInterleaved, 3)
	if math.Abs(steady.DiffPct.Value-plain.DiffPct.Value) > 1e-9 || within(steady) > 0.01 || within(plain) < 0.4 ||
		steady.DiffWHigh.Value-steady.DiffW.Value > 0.6 {
		t.Errorf("%v ± %v with the drift, and %v ± %v without", plain.DiffPct, within(plain), steady.DiffPct, within(steady))
	}
	if two := ones(results.ProtocolSteady, 4); math.Abs(two.DiffPct.Value-stats.PercentAbove(378, 370)) > halfWidth(two) {
		t.Errorf("an unbalanced order gives %v ± %v", two.DiffPct, halfWidth(two))
	}
}
