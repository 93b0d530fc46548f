package analysis

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flipwatt/flipwatt/analysis/internal/lists"
	"github.com/flipwatt/flipwatt/analysis/internal/table"
	"github.com/flipwatt/flipwatt/results"
)

var updateTable = flag.Bool("update-table", false, "rewrite testdata/table.golden")

func tableOf(t *testing.T, s *Summary) string {
	t.Helper()
	var out strings.Builder
	if err := s.WriteTable(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWriteTable(t *testing.T) {
	variant := func(seed uint64, rounds int, edit func(*results.Trial)) []results.Trial {
		return editTrials(synthetic{seed: seed, rounds: rounds, patterns: []string{"zeros", "random"}}.trials(), edit)
	}
	noBits := func(tr *results.Trial) {
		tr.Bytes, tr.GBps, tr.PJPerBit = results.Int{}, results.Float{}, results.Float{}
	}
	capped := func(tr *results.Trial) {
		if tr.Pattern == "random" {
			tr.Flags, tr.DurationS = results.Flags{results.FlagThrottled}, results.Some(1.2+0.001*float64(tr.Round))
			setPower(tr, 700)
		}
	}
	got := tableOf(t, mustAnalyze(t, Options{Fit: true},
		synthetic{card: "a", rounds: 10}.trials(),
		synthetic{card: "b", seed: 1, rounds: 1}.trials(),
		variant(2, 5, func(tr *results.Trial) {
			capped(tr)
			noBits(tr)
			tr.Workload = "fma"
			tr.GFLOPS, tr.PJPerFLOP = results.Some(60e3/tr.DurationS.Value), results.Some(tr.EnergyJ.Value/60)
		}),
		variant(3, 5, func(tr *results.Trial) {
			noBits(tr)
			tr.Workload, tr.UJPerLaunch = "launch", results.Some(tr.EnergyJ.Value*4)
		}),
		variant(4, 5, func(tr *results.Trial) {
			capped(tr)
			noBits(tr)
			tr.Workload, tr.Reps, tr.PeakPowerW = "phase:train", 1, results.Some(tr.PowerW.Value+9)
			tr.Pattern = strings.Replace(tr.Pattern, "random", "python3 train.py --dtype bf16 --init normal\x1b", 1)
		}),
		editTrials(linearSweep(7), func(tr *results.Trial) { tr.RunID, tr.Workload = "sweep", "read" }),
	))
	for line := range strings.Lines(got) {
		if utf8.RuneCountInString(line) > 101 {
			t.Errorf("wider than 100 columns: %s", line)
		}
	}
	const golden = "testdata/table.golden"
	if *updateTable {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || got != string(want) {
		t.Errorf("the table differs from %s (%v); if that is meant, run with -update-table:\n%s", golden, err, got)
	}
}

func TestManualNamesEveryColumn(t *testing.T) {
	manual, err := os.ReadFile("../docs/analysis.md")
	if err != nil {
		t.Fatal(err)
	}
	tags := lists.Map(reflect.VisibleFields(reflect.TypeFor[Row]()),
		func(f reflect.StructField) string { return f.Tag.Get("csv") })
	for _, column := range slices.Concat(tags, table.FitColumns) {
		if column != "" && column != "-" && !strings.Contains(string(manual), "`"+column+"`") {
			t.Errorf("docs/analysis.md lacks the column %s", column)
		}
	}
}
