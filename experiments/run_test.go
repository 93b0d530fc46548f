package experiments

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

func TestGatedTrialsDoTheSameWorkInTheBand(t *testing.T) {
	for _, temp := range []string{"auto", "44", "52"} {
		trials := trialsOf(t, mustRun(t, "sim", "protocol=gated rounds=12 temperatures="+temp))
		if len(trials) != 36 {
			t.Errorf("%s: %d trials", temp, len(trials))
		}
		for _, trial := range trials {
			if trial.Reps != trials[0].Reps || trial.Ticks.Value != 4 || len(trial.Flags) > 0 || !trial.Simulated ||
				trial.Mismatches != results.Some[int64](0) || !(math.Abs(trial.TempStartC.Float64()-trial.TempTargetC.Float64()) <= 1) ||
				!(math.Abs(trial.EnergyJ.Float64()/trial.PowerW.Float64()/trial.DurationS.Float64()-1) < 1e-9) {
				t.Errorf("%s: %+v", temp, trial)
			}
		}
	}
}

func TestIntegrateRepeatsTheRun(t *testing.T) {
	dir := mustRun(t, "sim", "rounds=3")
	in, err := analysis.IntegrateLog(filepath.Join(dir, results.SamplesFile), filepath.Join(dir, results.TrialsFile), foreign.LogOptions{})
	rows, warnings := in.Rows, in.Warnings
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "SIMULATED") {
		t.Fatal(err, warnings)
	}
	for i, trial := range trialsOf(t, dir) {
		powerW, _ := strconv.ParseFloat(rows[i+1][slices.Index(rows[0], "power_w")], 64)
		if !(math.Abs(powerW/trial.PowerW.Float64()-1) < 2e-4) {
			t.Errorf("trial %d: %g W, and %g W from its samples", i, trial.PowerW.Value, powerW)
		}
	}
}

func TestATargetOutOfReachEndsSoon(t *testing.T) {
	for _, temp := range []string{"20", "35", "64", "90"} {
		dir, err := run(t, "sim", "temperatures="+temp)
		if !errors.Is(err, results.Unsupported) || !strings.Contains(err.Error(), "the card reached") {
			t.Errorf("%s: %v", temp, err)
		}
		var lastS float64
		err = results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
			lastS = s.CallEndS
			return nil
		})
		if err != nil || lastS > 90 {
			t.Errorf("%s: gave up after %g simulated seconds, %v", temp, lastS, err)
		}
	}
}

func TestDoubtfulTrialsAreKeptAndFlagged(t *testing.T) {
	for _, c := range []struct {
		device, flag, method string
		someEmpty            bool
	}{
		{"sim:limit=400", results.FlagThrottled, results.MethodTicks, false},
		{"sim:busy=3s", results.FlagOtherProcess, results.MethodTicks, false},
		{"sim:fall=3450ms", results.FlagSensorFault, results.MethodTicks, true},
		{"sim:flaky", "", results.MethodTicks, false},
		{"sim:tick=20ms", "", results.MethodTicks, false},
		{"sim:no-counter", "", results.MethodInstant, false},
		{"sim:no-temp", "", results.MethodTicks, false},
	} {
		trials := trialsOf(t, mustRun(t, c.device, "protocol=gated temperatures=off rounds=3 window=2s"))
		var flags []string
		someEmpty := false
		for _, trial := range trials {
			flags, someEmpty = append(flags, trial.Flags...), someEmpty || !trial.EnergyJ.Known
			if trial.EnergyMethod != c.method || trial.PowerW.Float64() < 350 || trial.PowerW.Float64() > 530 {
				t.Errorf("%s: %g W by %s", c.device, trial.PowerW.Value, trial.EnergyMethod)
			}
		}
		if got := strings.Join(slices.Compact(flags), " "); len(trials) != 9 || got != c.flag || someEmpty != c.someEmpty {
			t.Errorf("%s: %d trials, flags %q, some empty: %v", c.device, len(trials), got, someEmpty)
		}
	}
}

func TestWhatCannotBeMeasuredLeavesNoDirectory(t *testing.T) {
	for _, c := range []struct {
		device, settings string
		fault            results.Fault
		remedy           string
	}{
		{"sim:mig", "", results.Unsupported, "whole card"},
		{"sim:no-power", "", results.Unsupported, "no working power sensor"},
		{"sim:no-temp", "", results.Unsupported, "--temp off"},
		{"sim", "sizes=64GiB", results.Unsupported, "smaller --size"},
		{"sim:tick=500ms:no-samples", "window=600ms", results.BadInput, "--window 1.85s or more"},
	} {
		dir, err := run(t, c.device, c.settings)
		if _, statErr := os.Stat(dir); !errors.Is(err, c.fault) || !strings.Contains(err.Error(), c.remedy) || statErr == nil {
			t.Errorf("%s %s: %v, %v", c.device, c.settings, err, statErr)
		}
	}
}

func TestResumingOnAnotherCardPairsWithinEach(t *testing.T) {
	const settings = "temperatures=off rounds=4 window=800ms"
	dir, err := run(t, "sim0:vanish=9s", settings)
	if err == nil || !strings.Contains(err.Error(), "lost") {
		t.Fatal(err)
	}
	before := trialsOf(t, dir)
	if err := Run(t.Context(), load(t, settings), RunOptions{Device: "sim1", Out: dir}); err != nil {
		t.Fatal(err)
	}
	trials := trialsOf(t, dir)
	cards := map[int][]string{}
	for _, trial := range trials {
		if !trial.Flags.Has(results.FlagAbandoned) {
			cards[trial.Round] = append(cards[trial.Round], trial.GPUUUID)
		}
	}
	if len(before)%3 == 0 || len(trials) != 12+len(before)%3 || cards[0][0] == cards[3][0] {
		t.Errorf("%d trials, then %d, on %v", len(before), len(trials), cards)
	}
	for round, uuids := range cards {
		if len(uuids) != 3 || len(slices.Compact(uuids)) != 1 {
			t.Errorf("round %d ran on %v", round, uuids)
		}
	}
}

func TestOneCardFailingLeavesTheOthers(t *testing.T) {
	dir, err := run(t, "sim0,sim1:vanish=4s,sim2", "temperatures=off rounds=3")
	if err == nil || !strings.HasPrefix(err.Error(), "card 1: ") {
		t.Fatal(err)
	}
	for card, want := range map[string]string{"gpu0": results.StatusComplete, "gpu1": results.StatusFailed, "gpu2": results.StatusComplete} {
		if m, err := results.ReadManifest(filepath.Join(dir, card)); err != nil || m.Status != want {
			t.Errorf("%s: %s, %v", card, m.Status, err)
		}
	}
}

func TestAStoppedRunKeepsItsRows(t *testing.T) {
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := Run(ctx, load(t, ""), RunOptions{Device: "sim", Out: dir, Observe: func(p Progress) {
		if p.Done == 5 {
			stop()
		}
	}})
	if m, _ := results.ReadManifest(dir); !errors.Is(err, results.Stopped) || m.Status != results.StatusStopped || len(trialsOf(t, dir)) != 5 {
		t.Errorf("%v, status %s", err, m.Status)
	}
}
