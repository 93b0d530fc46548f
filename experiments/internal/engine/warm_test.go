package engine

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/plan"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/thermal"
	"github.com/flipwatt/flipwatt/results"
)

func runOnSlowHeatSink(t *testing.T, name string, overrides map[string]string) (p *plan.Plan, trialsPath string) {
	t.Helper()
	overrides["protocol"] = results.ProtocolGated
	c, err := campaign.Load(name, overrides)
	if err != nil {
		t.Fatal(err)
	}
	p, _ = plan.New(c, "")
	dir := t.TempDir()
	if err := Run(t.Context(), p, nil, Options{Card: machine.Simulated(sim.Options{Soaks: true}), Dir: dir}); err != nil {
		t.Fatal(err)
	}
	return p, filepath.Join(dir, results.TrialsFile)
}

// Under the gated protocol, a target taken while the card is still warming has to be held by cooling between
// trials. The times are simulated.
func TestASlowHeatSinkCostsLittleTime(t *testing.T) {
	for _, name := range []string{"default", "density", "block-period", "dtypes"} {
		p, trialsPath := runOnSlowHeatSink(t, name, map[string]string{})
		var firstS, lastS, insideS, aboveC float64
		err := results.ScanTrials(trialsPath, func(row results.Trial) error {
			if row.Trial == 0 {
				firstS = row.StartS.Value
			}
			lastS, insideS = row.EndS.Value, insideS+row.DurationS.Value
			aboveC += (row.TempStartC.Value - row.TempTargetC.Value) / float64(p.Trials())
			return nil
		})
		share := insideS / (lastS - firstS)
		t.Logf("%s: trials from %.0f to %.0f s, %.0f%% of it inside them", name, firstS, lastS, 100*share)
		if err != nil || (name == "default" && lastS > 60) || lastS > thermal.LevelLimit.Seconds()+insideS/0.8 {
			t.Errorf("%s is too slow (%v)", name, err)
		}
		// This heat sink is still creeping up when the warm-up has reached its limit.
		if name != "default" && math.Abs(aboveC) > 0.75 {
			t.Errorf("the trials of %s start %+.2f °C from the target: the rehearsed load is not the campaign's", name, aboveC)
		}
	}
}

func TestAShortCampaignDoesNotWaitForASlowHeatSink(t *testing.T) {
	// As many trials as bench --energy has.
	p, trialsPath := runOnSlowHeatSink(t, "", map[string]string{"patterns": "zeros,random", "rounds": "13", "window": "1s", "perf": "false"})
	err := results.ScanTrials(trialsPath, func(row results.Trial) error {
		if trialsS := 1.2 * float64(p.Trials()); row.Trial == 0 && row.StartS.Value > trialsS {
			t.Errorf("warming up took %.0f s, for %.0f s of trials", row.StartS.Value, trialsS)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
