package experiments

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func TestDefaultTrialsAgreeWithLongOnesOnEveryKindOfSensor(t *testing.T) {
	long := rowsOf(t, mustRun(t, "sim", "window=3s"))["random"].DiffW.Float64()
	for device, method := range map[string]string{
		"sim": results.MethodSamples, "sim:no-counter": results.MethodSamples, "sim:tick=500ms": results.MethodSamples,
		"sim:no-samples": results.MethodTicks, "sim:sample-lag=60ms": results.MethodTicks, "sim:sample-lag=1s": results.MethodTicks,
		"sim:no-samples:no-counter": results.MethodInstant,
	} {
		dir := mustRun(t, device, "")
		trials := trialsOf(t, dir)
		for _, trial := range trials {
			if trial.EnergyMethod != method || len(trial.Flags) > 0 || trial.Reps != trials[0].Reps || !trial.TempMeanC.Known ||
				trial.Protocol != results.ProtocolSteady || !(trial.SettleS.Float64() > 0.15) || math.Round(trial.SMTrueMHz.Value) != 1980 {
				t.Fatalf("%s: %+v", device, trial)
			}
		}
		if short := rowsOf(t, dir)["random"].DiffW.Float64(); !(math.Abs(short/long-1) < 0.01) {
			t.Errorf("%s: %.1f W against %.1f W", device, short, long)
		}
	}
}

func TestTheOpeningShowsWhetherTheSamplesFollowALoad(t *testing.T) {
	for _, c := range [][3]string{
		{"sim", "auto", results.MethodSamples}, {"sim", "off", results.MethodTicks},
		{"sim:sample-lag=60ms", "auto", results.MethodTicks},
	} {
		trials := trialsOf(t, mustRun(t, c[0], "workloads=launch rounds=2 temperatures="+c[1]))
		if trials[0].EnergyMethod != c[2] {
			t.Errorf("%s at %s: %s", c[0], c[1], trials[0].EnergyMethod)
		}
	}
}

func TestAGivenWindowIsKept(t *testing.T) {
	for _, device := range []string{"sim", "sim:limit=300"} {
		for _, trial := range trialsOf(t, mustRun(t, device, "window=2s rounds=2 patterns=zeros")) {
			if math.Abs(trial.DurationS.Value-2) > 0.15 || trial.Round > 1 || !trial.PowerW.Known {
				t.Errorf("%s: %+v", device, trial)
			}
		}
	}
}

// A copy that follows the tensor cores draws a tenth more for a while.
func TestTensorCoresLeaveNoTraceInOtherTrials(t *testing.T) {
	const settings = "patterns=zeros window=short rounds=4 workloads="
	beside := trialsOf(t, mustRun(t, "sim", settings+"copy,mma-bf16"))
	wantW := rowsOf(t, mustRun(t, "sim", settings+"copy"))["zeros"].PowerW.Value
	for _, trial := range beside {
		if trial.Workload == "copy" && (math.Abs(trial.PowerW.Float64()-wantW) > 3 || math.Abs(trial.SMTrueMHz.Value-1980) > 1) ||
			trial.Workload != "copy" && (math.Abs(trial.SMTrueMHz.Value-1860) > 1 || trial.SMMHz.Value != 1980) {
			t.Errorf("%s: %v W for %.1f, at %v MHz after %v s", trial.Workload, trial.PowerW, wantW, trial.SMTrueMHz, trial.SettleS)
		}
	}
	unopened := rowsOf(t, mustRun(t, "sim", "temperatures=off "+settings+"copy"))["zeros"].PowerW.Value
	if wantW-unopened < 2.5 {
		t.Errorf("the opening has not taken the card past its step: %.1f W against %.1f", wantW, unopened)
	}
}

// The opening leaves one of these cards' clocks raised.
func TestEveryRunMeetsTheReportedClock(t *testing.T) {
	var raised int
	for _, device := range []string{"sim:levels:seed=0", "sim:levels:seed=1"} {
		if trialsOf(t, mustRun(t, device, "protocol=gated rounds=1"))[0].SMTrueMHz.Value > 1990 {
			raised++
		}
		for _, trial := range trialsOf(t, mustRun(t, device, "")) {
			if math.Round(trial.SMTrueMHz.Value) != 1980 {
				t.Errorf("%s, trial %d: %v MHz", device, trial.Trial, trial.SMTrueMHz)
			}
		}
	}
	if raised != 1 {
		t.Errorf("the opening raised %d clocks", raised)
	}
}

// Random data takes some H200s to 95% of their limit, at the full clock.
func TestALoadJustUnderTheLimitIsAnOrdinaryOne(t *testing.T) {
	powerW := rowsOf(t, mustRun(t, "sim", ""))["random"].PowerW.Value
	for _, trial := range trialsOf(t, mustRun(t, fmt.Sprintf("sim:limit=%.0f", powerW/0.95), "")) {
		if trial.DurationS.Value > 1 || trial.SettleS.Value > 1.5 || len(trial.Flags) > 0 {
			t.Errorf("%s: %v s after %v s, %v", trial.Pattern, trial.DurationS, trial.SettleS, trial.Flags)
		}
	}
}

func TestAtTheLimitATrialDrawsWhatALongJobWould(t *testing.T) {
	long := rowsOf(t, mustRun(t, "sim:limit=450", "window=30s rounds=1 patterns=random"))["random"]
	for _, c := range [][2]string{{"", ""}, {"", "rounds=1"}, {"", "window=short"}, {":no-samples", ""}, {":no-counter", ""}} {
		for i, trial := range trialsOf(t, mustRun(t, "sim:limit=450"+c[0], "patterns=random "+c[1])) {
			if trial.Pattern == "random" && (!(math.Abs(trial.PowerW.Float64()/450-1) < 0.005) || trial.SettleS.Value < 1 ||
				!(math.Abs(trial.PJPerBit.Float64()/long.PJPerBit.Value-1) < 0.005) || trial.SMTrueMHz.Value > 1750 ||
				!slices.Equal(trial.Flags, results.Flags{results.FlagThrottled})) {
				t.Errorf("%v, trial %d: %+v", c, i, trial)
			}
		}
	}
}

func TestTheFirstGuessAtTheTimeLeftAllowsForTheLimit(t *testing.T) {
	for _, device := range []string{"sim", "sim:limit=450"} {
		var first time.Duration
		opts := RunOptions{Device: device, Out: t.TempDir(), Observe: func(p Progress) { first = cmp.Or(first, p.Left) }}
		if err := Run(t.Context(), load(t, ""), opts); err != nil {
			t.Fatal(err)
		}
		var tookS float64
		for _, trial := range trialsOf(t, opts.Out) {
			tookS += trial.SettleS.Value + trial.DurationS.Value
		}
		if share := first.Seconds() / tookS; share < 0.7 || share > 1.4 {
			t.Errorf("%s: %v for trials of %.1f s", device, first, tookS)
		}
	}
}

func TestTheHeaterStaysUnderALowLimit(t *testing.T) {
	for _, trial := range trialsOf(t, mustRun(t, "sim:limit=450", "temperatures=50 patterns=zeros rounds=6"))[2:] {
		if len(trial.Flags) > 0 {
			t.Errorf("%v at %v °C", trial.Flags, trial.TempMeanC)
		}
	}
}

func TestAnAtlasTakesOutTheLeakageThatItMeasured(t *testing.T) {
	for _, device := range []string{"sim", "sim:levels", "sim:no-samples"} {
		s := analyze(t, mustRun(t, device, "workloads=fma@6//28//50% patterns=random window=short rounds=1"))
		for _, c := range s.Atlas {
			// The simulator's idle power rises by 0.25 W for each degree.
			if !(math.Abs(c.WPerC.Float64()-0.25) < 0.1) || c.TempMeanC != s.Atlas[0].TempMeanC ||
				!(c.PJHigh.Float64() < 1.05*c.PJ.Value) {
				t.Errorf("%s: %+v", device, c)
			}
		}
		if len(s.Atlas) != 2 || strings.Contains(fmt.Sprint(s.Warnings), "leakage") {
			t.Error(device, s.Atlas, s.Warnings)
		}
	}
}

func TestASweepHoldsItsTemperaturesAndFindsTheSlope(t *testing.T) {
	for _, row := range analyze(t, mustRun(t, "sim", "temperatures=44..52+2 rounds=6")).Rows() {
		var targetC float64
		_, err := fmt.Sscan(row.TempSetting, &targetC)
		// The simulator's power rises by 0.2% for each degree.
		if trueW := 0.002 * row.PowerW.Value; err != nil || !(math.Abs(row.TempMeanC.Float64()-targetC) <= 1) ||
			!(math.Abs(row.WPerC.Float64()/trueW-1) < 0.2) || !(row.WPerCLow.Float64() < trueW && trueW < row.WPerCHigh.Float64()) {
			t.Errorf("%s at %s: %v °C, %v W/°C", row.Pattern, row.TempSetting, row.TempMeanC, row.WPerC)
		}
	}
}

func TestATargetThatOnlyAStartReachesRunsFlagged(t *testing.T) {
	dir := mustRun(t, "sim", "temperatures=60 rounds=2")
	for _, trial := range trialsOf(t, dir) {
		if !trial.Flags.Has(results.FlagNotHeld) {
			t.Errorf("%v °C, %v", trial.TempMeanC, trial.Flags)
		}
	}
	if warnings := fmt.Sprint(analyze(t, dir).Warnings); !strings.Contains(warnings, "Ask for a --temp from 4") {
		t.Error(warnings)
	}
}

func TestADryRunTellsTheTime(t *testing.T) {
	for _, settings := range []string{"", "temperatures=off", "temperatures=44,48,52", "temperatures=60", "window=1s rounds=30"} {
		plan, err := load(t, settings).Plan("")
		trials := trialsOf(t, mustRun(t, "sim", settings))
		// The simulated card is always cold, and repeats fewer held trials than a real one.
		if tookS := trials[len(trials)-1].EndS.Value; err != nil || tookS > plan.MostSeconds || tookS < 0.7*plan.Seconds {
			t.Errorf("%s: %.0f s, planned %.0f to %.0f s, %v", settings, tookS, plan.Seconds, plan.MostSeconds, err)
		}
	}
}

// asIfAt copies a simulated run's trials, which all begin now, as if it had begun a while later.
func asIfAt(t *testing.T, dir string, later time.Duration) string {
	t.Helper()
	trials := trialsOf(t, dir)
	for i := range trials {
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(later + time.Duration(trials[i].StartS.Value*1e9))
		trials[i].StartUTC = at.Format(time.RFC3339Nano)
	}
	var text strings.Builder
	path := filepath.Join(dir, "later.csv")
	if err := results.WriteCSV(&text, trials); err != nil || os.WriteFile(path, []byte(text.String()), 0o666) != nil {
		t.Fatal(err)
	}
	return path
}

// Each seed is a card on another day, on which three runs follow each other. The long-run mean is that of all such runs.
func TestIntervalsCoverTheLongRunMeanOnLatchingLevels(t *testing.T) {
	if testing.Short() {
		t.Skip("800 simulated runs")
	}
	// With fewer days, chance alone would often take a coverage of 95% out of the range.
	const days, apart = 200, 30 * time.Second
	one, pooled, precise := make([]analysis.Row, 3*days), make([]analysis.Row, days), make([]analysis.Row, days)
	t.Run("days", func(t *testing.T) {
		for day := range days {
			t.Run(fmt.Sprint(day), func(t *testing.T) {
				t.Parallel()
				var paths []string
				for i := range 3 {
					start := time.Hour + time.Duration(i)*apart
					dir := mustRun(t, fmt.Sprintf("sim:levels:seed=%d:start=%gs", day, start.Seconds()), "")
					one[3*day+i], paths = rowsOf(t, dir)["random"], append(paths, asIfAt(t, dir, start))
				}
				pooled[day] = rowsOf(t, paths...)["random"]
				dir := mustRun(t, fmt.Sprint("sim:levels:seed=", days+day), "rounds=4 precision=0.3%")
				precise[day] = rowsOf(t, dir)["random"]
			})
		}
	})
	found := map[string][]analysis.Row{"one run": one, "pooled runs": pooled, "to a precision": precise}
	for name, rows := range found {
		var meanPct, coveredPct float64
		for _, row := range rows {
			meanPct += row.DiffPct.Value / float64(len(rows))
		}
		for _, row := range rows {
			if row.CILowPct.Float64() <= meanPct && meanPct <= row.CIHighPct.Float64() {
				coveredPct += 100 / float64(len(rows))
			}
		}
		t.Logf("%s: %.1f%% of %d intervals cover %+.3f%%", name, coveredPct, len(rows), meanPct)
		// Runs are taken to share a level for longer than the simulator's last, so their pooled intervals are wide.
		if coveredPct < 92 || coveredPct > 98 && name == "one run" {
			t.Error("want 92% or more, and for one run at most 98%")
		}
	}
}
