package experiments

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// hungrier stores a run's trials, under a label, as if the same work had taken 3% more energy.
func hungrier(t *testing.T, dir string) string {
	trials := trialsOf(t, dir)
	for i := range trials {
		row := &trials[i]
		row.Label = "hungrier"
		for _, cell := range []*results.Float{&row.PowerW, &row.EnergyJ, &row.PJPerBit, &row.UJPerLaunch} {
			cell.Value *= 1.03
		}
	}
	f, err := os.Create(filepath.Join(dir, results.TrialsFile))
	if err == nil {
		defer f.Close() //nolint:errcheck // a failed write shows in the comparison
		err = results.WriteCSV(f, trials)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Each pair is two default runs on a card whose power levels latch, an hour apart.
func TestAPlantedThreePercentNeverPassesAndIsCovered(t *testing.T) {
	t.Parallel()
	verdict := func(a, b string) string {
		c, err := analysis.Compare(a, b, results.Some(2.0))
		switch {
		case err != nil:
			t.Fatal(err)
		case c.Err() == nil:
			return "pass"
		case errors.Is(c.Err(), results.Undecided):
			return "cannot tell"
		}
		return "fail"
	}
	equal, worse := map[string]int{}, map[string]int{}
	var intervals, covering int
	for seed := range 100 {
		a := mustRun(t, fmt.Sprintf("sim:levels:seed=%d", seed), "sizes=64MiB")
		b := mustRun(t, fmt.Sprintf("sim:levels:seed=%d:start=1h", seed), "sizes=64MiB")
		equal[verdict(a, b)]++
		worse[verdict(a, hungrier(t, b))]++
		s, err := analysis.Analyze([]string{a, b}, analysis.Options{By: "label"})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range s.Rows() {
			if r.Level != "hungrier" {
				continue
			}
			if intervals++; r.CILowPct.Float64() <= 3 && 3 <= r.CIHighPct.Float64() {
				covering++
			}
		}
	}
	t.Logf("equal pairs: %v; worse ones: %v; %d of %d intervals of --by hold the 3%%", equal, worse, covering, intervals)
	if equal["fail"] > 2 || worse["pass"] > 2 || intervals != 300 || covering < 276 {
		t.Error("want at most 2 false verdicts of each kind, and 92% of 300 intervals")
	}
}
