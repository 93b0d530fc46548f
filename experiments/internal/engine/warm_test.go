package engine

import (
	"path/filepath"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

// A target taken while the card is still warming has to be held by cooling between trials. The times are simulated.
func TestASlowHeatSinkCostsLittleTime(t *testing.T) {
	for _, name := range []string{"default", "density", "block-period"} {
		c, err := campaign.Load(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		p, _ := plan.New(c, "")
		dir := t.TempDir()
		if err := Run(t.Context(), p, nil, Options{Card: machine.Simulated(sim.Options{Soaks: true}), Dir: dir}); err != nil {
			t.Fatal(err)
		}
		var firstS, lastS, insideS float64
		err = results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error {
			if row.Trial == 0 {
				firstS = row.StartS.Value
			}
			lastS, insideS = row.EndS.Value, insideS+row.DurationS.Value
			return nil
		})
		share := insideS / (lastS - firstS)
		t.Logf("%s: trials from %.0f to %.0f s, %.0f%% of it inside them", name, firstS, lastS, 100*share)
		if err != nil || (name == "default" && lastS > 60) || (name != "default" && share < 0.8) {
			t.Errorf("%s is too slow (%v)", name, err)
		}
	}
}

func TestAShortCampaignDoesNotWaitForASlowHeatSink(t *testing.T) {
	// As many trials as bench --energy has.
	c, err := campaign.Load("", map[string]string{"patterns": "zeros,random", "rounds": "13", "window": "1s", "perf": "false"})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := plan.New(c, "")
	dir := t.TempDir()
	if err := Run(t.Context(), p, nil, Options{Card: machine.Simulated(sim.Options{Soaks: true}), Dir: dir}); err != nil {
		t.Fatal(err)
	}
	err = results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error {
		if row.Trial == 0 && row.StartS.Value > p.TrialsTime().Seconds() {
			t.Errorf("warming up took %.0f s, for %s of trials", row.StartS.Value, p.TrialsTime())
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
