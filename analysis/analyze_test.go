package analysis

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis/internal/dataset"
	"github.com/flipwatt/flipwatt/analysis/internal/stats"
	"github.com/flipwatt/flipwatt/results"
)

func TestWithinRunIntervalsCoverThePlantedDifference(t *testing.T) {
	const campaigns = 600
	covered := 0
	for seed := range uint64(campaigns) {
		row := rowOf(t, analyzeInMemory(t, synthetic{seed: seed, rounds: 5}.trials()).Groups[0], "random")
		truth := stats.PercentAbove(511, 370)
		if row.WithinCILowPct.Value <= truth && truth <= row.WithinCIHighPct.Value {
			covered++
		}
	}
	if share := float64(covered) / campaigns; share < 0.925 || share > 0.975 {
		t.Errorf("95%% intervals covered %.1f%%", 100*share)
	}
}

func TestDifferenceIsForEqualWork(t *testing.T) {
	trials := editTrials(synthetic{rounds: 1, patterns: []string{"zeros", "random"}}.trials(), func(tr *results.Trial) {
		if tr.Pattern == "random" {
			tr.Reps, tr.DurationS = 2*tr.Reps, results.Some(2.5)
		}
		setPower(tr, 700)
	})
	row := rowOf(t, mustAnalyze(t, Options{}, trials).Groups[0], "random")
	if math.Abs(row.DiffPct.Value-25) > 1e-9 || math.Abs(row.TimeDiffPct.Value-25) > 1e-9 {
		t.Errorf("energy %v%%, time %v%%; want 25 for both", row.DiffPct, row.TimeDiffPct)
	}
	if row.CILowPct.Known || row.CIHighPct.Known || row.P.Known || row.PHolm.Known || row.DetectablePct.Known ||
		row.GFLOPS.Known {
		t.Errorf("one round of a copy gave figures that cannot be known: %+v", row)
	}
}

func TestRoundsPairOnlyWithinTheirRunAndSetup(t *testing.T) {
	base := synthetic{rounds: 6}.trials()
	for name, c := range map[string]struct {
		edit   func(*results.Trial)
		groups int
	}{
		"run":         {func(tr *results.Trial) { tr.RunID = "other" }, 1},
		"card":        {func(tr *results.Trial) { tr.GPUUUID = "other" }, 2},
		"workload":    {func(tr *results.Trial) { tr.Workload = "read" }, 2},
		"size":        {func(tr *results.Trial) { tr.Bytes.Value /= 2 }, 2},
		"temperature": {func(tr *results.Trial) { tr.TempSetting = "55" }, 2},
	} {
		s := mustAnalyze(t, Options{}, base, editTrials(base, func(tr *results.Trial) {
			tr.Trial += 1000
			c.edit(tr)
		}))
		if n := rowOf(t, s.Groups[0], "ones").N; len(s.Groups) != c.groups || n != 12/c.groups {
			t.Errorf("another %s: %d groups of %d rounds, want %d of %d", name, len(s.Groups), n, c.groups, 12/c.groups)
		}
	}
}

func TestRowOrderDoesNotMatter(t *testing.T) {
	trials := synthetic{rounds: 12, plant: func(tr *results.Trial, _ string) float64 {
		return float64(tr.Round + tr.Order)
	}}.trials()
	want := mustAnalyze(t, Options{}, trials)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(trials), reflect.Swapper(trials))
	got := mustAnalyze(t, Options{}, trials)
	if len(want.Warnings) != 2 || !slices.Equal(got.Warnings, want.Warnings) || tableOf(t, got) != tableOf(t, want) {
		t.Errorf("shuffled:\n%s%v\nin order:\n%s%v", tableOf(t, got), got.Warnings, tableOf(t, want), want.Warnings)
	}
}

func TestOnlyCardsOfOneModelArePooled(t *testing.T) {
	other := editTrials(synthetic{card: "c", rounds: 4}.trials(), func(tr *results.Trial) { tr.GPUName = "Other" })
	s := mustAnalyze(t, Options{}, synthetic{card: "a", rounds: 4}.trials(),
		synthetic{seed: 1, card: "b", rounds: 40}.trials(), other)
	if len(s.AcrossCards) != 1 {
		t.Fatalf("%d pooled groups, want 1", len(s.AcrossCards))
	}
	row := rowOf(t, s.AcrossCards[0], "ones")
	want := (rowOf(t, s.Groups[0], "ones").DiffPct.Value + rowOf(t, s.Groups[1], "ones").DiffPct.Value) / 2
	if row.N != 2 || row.Trials != 44 || math.Abs(row.DiffPct.Value-want) > 1e-12 {
		t.Errorf("got %+v, want the plain mean %v of two cards", row, want)
	}
}

func TestChoiceOfBaseline(t *testing.T) {
	plain := synthetic{rounds: 5}.trials()
	named := editTrials(plain, func(tr *results.Trial) { tr.Baseline = "ones" })
	for want, s := range map[string]*Summary{
		"zeros":  mustAnalyze(t, Options{}, plain),
		"ones":   mustAnalyze(t, Options{}, named),
		"random": mustAnalyze(t, Options{Baseline: "random"}, named),
	} {
		if first := s.Groups[0].Rows[0]; first.Baseline != want || first.Pattern != want || first.DiffPct.Known {
			t.Errorf("want the baseline %s first, without a difference; got %+v", want, first)
		}
	}
	if c := mustAnalyze(t, Options{Baseline: "random"}, plain).Groups[0].Control; c.Of != "zeros" || c.Failed {
		t.Errorf("the control must still be compared with zeros: %+v", c)
	}
}

func TestAbsentBaseline(t *testing.T) {
	without := synthetic{card: "b", rounds: 5, patterns: []string{"ones", "random"}}.trials()
	if _, err := analyzeRuns(t, Options{}, without); !errors.Is(err, results.BadInput) ||
		!strings.Contains(err.Error(), "ones, random") {
		t.Errorf("got %v, want a list of the patterns", err)
	}
	s := mustAnalyze(t, Options{}, synthetic{rounds: 5}.trials(), without)
	if !slices.Equal(warningKinds(s), []string{"unpaired", "no_baseline"}) {
		t.Errorf("one group of two lacks it: %v", s.Warnings)
	}
	s = mustAnalyze(t, Options{}, synthetic{rounds: 5, patterns: []string{"random"}}.trials())
	if row := s.Rows()[0]; row.DiffPct.Known || !row.PowerW.Known || row.N != 5 || len(s.Warnings) > 0 {
		t.Errorf("a lone pattern: %+v, %v", row, s.Warnings)
	}
}

func TestDuplicatesCountOnce(t *testing.T) {
	trials := synthetic{rounds: 5}.trials()
	rounded := editTrials(trials[:7],
		func(tr *results.Trial) { tr.EnergyJ.Value = math.Round(tr.EnergyJ.Value*1e4) / 1e4 })
	s := mustAnalyze(t, Options{}, trials, rounded)
	if !reflect.DeepEqual(s.Groups, mustAnalyze(t, Options{}, trials).Groups) {
		t.Error("a copy changed the results")
	}
	if len(s.Warnings) != 1 || !strings.HasPrefix(s.Warnings[0].Message, "7 rows left out as duplicates") {
		t.Errorf("warnings: %v", s.Warnings)
	}
	for name, edit := range map[string]func(*results.Trial){
		"energy":   func(tr *results.Trial) { tr.EnergyJ.Value *= 1.001 },
		"pattern":  func(tr *results.Trial) { tr.Pattern = "other" },
		"round":    func(tr *results.Trial) { tr.Round++ },
		"reps":     func(tr *results.Trial) { tr.Reps++ },
		"workload": func(tr *results.Trial) { tr.Workload = "read" },
		"flags":    func(tr *results.Trial) { tr.Flags = results.Flags{results.FlagAbandoned} },
	} {
		_, err := analyzeRuns(t, Options{}, trials, editTrials(trials[3:4], edit))
		if !errors.Is(err, results.BadInput) || !strings.Contains(err.Error(), "trial 3 of run") {
			t.Errorf("a copy with another %s: %v", name, err)
		}
	}
}

func TestSimulatedAndRealDoNotMix(t *testing.T) {
	simulated := synthetic{rounds: 2}.trials()
	measured := editTrials(synthetic{card: "b", rounds: 2}.trials(), func(tr *results.Trial) { tr.Simulated = false })
	for _, runs := range [][][]results.Trial{{simulated, measured}, {slices.Concat(measured, simulated)}} {
		if _, err := analyzeRuns(t, Options{}, runs...); !errors.Is(err, results.BadInput) ||
			!strings.Contains(err.Error(), "cannot mix") {
			t.Errorf("got %v", err)
		}
	}
	if mustAnalyze(t, Options{}, measured).Simulated || !mustAnalyze(t, Options{}, simulated).Simulated {
		t.Error("Summary.Simulated does not follow the rows")
	}
}

func TestPatternsSortNaturally(t *testing.T) {
	want := []string{"zeros", "block:2", "block:16", "density:0", "density:0.125", "density:0.5", "density:1", "ones",
		"control"}
	got := slices.Sorted(slices.Values(want))
	if !slices.Equal(dataset.SortPatterns(got, "zeros"), want) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkAnalyze(b *testing.B) {
	const trialsPerRun = 100_000
	for _, runs := range []int{1, 10} {
		b.Run(fmt.Sprint(runs*trialsPerRun, "_trials"), func(b *testing.B) {
			var dirs []string
			for seed := range uint64(runs) {
				dirs = append(dirs, saveTrials(b, synthetic{seed: seed, rounds: trialsPerRun / 4}.trials()))
			}
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Analyze(dirs, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestOnlyWhatSeveralCardsRanIsPooled(t *testing.T) {
	card := func(name string, patterns ...string) []results.Trial {
		return synthetic{card: name, rounds: 4, patterns: append(patterns, "zeros")}.trials()
	}
	if s := mustAnalyze(t, Options{}, card("a", "ones"), card("b", "random")); len(s.AcrossCards) > 0 {
		t.Errorf("pooled: %+v", s.AcrossCards)
	}
	pooled := mustAnalyze(t, Options{}, card("a", "ones", "random"), card("b", "random"),
		card("c", "checker")).AcrossCards[0]
	if pooled.Cards != 2 || len(pooled.Rows) != 2 || pooled.Rows[0].N != 2 || pooled.Rows[1].Pattern != "random" {
		t.Errorf("pooled: %+v", pooled)
	}
}
