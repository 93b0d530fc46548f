package experiments

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

// hungrier stores a run's trials, under a label, as if the same work had taken 5% more energy.
func hungrier(t *testing.T, dir string) string {
	trials := trialsOf(t, dir)
	for i := range trials {
		row := &trials[i]
		row.Label = "hungrier"
		for _, cell := range []*results.Float{&row.PowerW, &row.EnergyJ, &row.PJPerBit, &row.UJPerLaunch} {
			cell.Value *= 1.05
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
func TestAPlantedFivePercentIsGatedAndCovered(t *testing.T) {
	t.Parallel()
	passes := func(a, b string) bool {
		c, err := analysis.Compare(a, b, results.Some(2.0))
		if err != nil {
			t.Fatal(err)
		}
		return c.Err() == nil
	}
	var equalPassed, worseFailed, intervals, covering int
	for seed := range 100 {
		a := mustRun(t, fmt.Sprintf("sim:levels:seed=%d", seed), "sizes=64MiB")
		b := mustRun(t, fmt.Sprintf("sim:levels:seed=%d:start=1h", seed), "sizes=64MiB")
		if passes(a, b) {
			equalPassed++
		}
		if !passes(a, hungrier(t, b)) {
			worseFailed++
		}
		s, err := analysis.Analyze([]string{a, b}, analysis.Options{By: "label"})
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range s.Rows() {
			if r.Level != "hungrier" {
				continue
			}
			if intervals++; r.CILowPct.Float64() <= 5 && 5 <= r.CIHighPct.Float64() {
				covering++
			}
		}
	}
	t.Logf("of 100 pairs, %d equal ones passed and %d worse ones failed; %d of %d intervals of --by hold the 5%%",
		equalPassed, worseFailed, covering, intervals)
	if equalPassed < 95 || worseFailed < 95 || intervals != 300 || covering < 276 {
		t.Error("want 95 of each, and 92% of 300 intervals")
	}
}
