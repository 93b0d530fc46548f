package experiments

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/analysis"
	"github.com/flipwatt/flipwatt/results"
)

func warningsOf(t *testing.T, dir string) string {
	t.Helper()
	summary, err := analysis.Analyze([]string{dir}, analysis.Options{})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(summary.Warnings)
}

// drawFaults returns a simulated card with up to three faults, which strike within about that many seconds.
func drawFaults(random *rand.Rand, seconds float64) (device string, tickMS int) {
	at := func() string { return fmt.Sprintf("%.0fms", 1000*(0.1+seconds*random.Float64())) }
	gain := func() string {
		spread := []float64{0.06, 1}[random.IntN(2)] // around the limit of detection, or anywhere
		return fmt.Sprintf("gain=%.3f", math.Exp(spread*(2*random.Float64()-1)))
	}
	tickMS = []int{10, 20, 33, 50, 100, 100, 100, 100, 250, 1000}[random.IntN(10)]
	settings := []string{fmt.Sprintf("sim:seed=%d:tick=%dms", random.IntN(1000), tickMS)}
	for range random.IntN(4) {
		settings = append(settings, []string{
			gain(), gain(), gain() + ":from=" + at(), "freeze=" + at(), "fall=" + at(),
			"samples-end=" + at(), "die=" + at(), "flaky", "no-counter",
			fmt.Sprintf("stuck=%d:from=%s", 1500+random.IntN(3000), at()),
		}[random.IntN(10)])
	}
	return strings.Join(settings, ":"), tickMS
}

func TestNoSensorFaultGivesAWrongNumberInSilence(t *testing.T) {
	for name, c := range map[string]struct {
		settings func(tickMS int) string
		seconds  float64
	}{
		"gated":  {func(tickMS int) string { return fmt.Sprintf("protocol=gated rounds=4 window=%dms", max(550, 4*tickMS)) }, 12},
		"steady": {func(int) string { return "rounds=6" }, 10},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const campaign = "patterns=zeros,random sizes=64MiB temperatures=off "
			truth := rowsOf(t, mustRun(t, "sim", campaign+c.settings(100)))
			random := rand.New(rand.NewPCG(14, 2))
			var right, flagged, brokenOff int
			for range 300 {
				device, tickMS := drawFaults(random, c.seconds)
				dir, err := run(t, device, campaign+c.settings(tickMS))
				if err != nil {
					brokenOff++
					fatal := strings.Contains(device, "die=") || strings.Contains(device, "stuck=")
					if !fatal || !strings.Contains(err.Error(), "sensor") {
						t.Errorf("%s: %v", device, err)
					}
				}
				warnings := warningsOf(t, dir)
				_ = results.ScanTrials(filepath.Join(dir, results.TrialsFile), func(row results.Trial) error { // if any
					switch wantW := truth[row.Pattern].PowerW.Value; {
					case (row.Flags.Has(results.FlagSensorFault) || row.Flags.Has(results.FlagTooShort)) &&
						strings.Contains(warnings, "sensor"):
						flagged++
					case math.Abs(row.PowerW.Float64()/wantW-1) <= 0.03:
						right++
					default:
						t.Errorf("%s: trial %d has %v W for %.1f W, flags %v: %s", device, row.Trial, row.PowerW,
							wantW, row.Flags, warnings)
					}
					return nil
				})
			}
			t.Logf("%d trials right, %d flagged, %d runs broken off", right, flagged, brokenOff)
			if flagged == 0 || brokenOff == 0 || right < 3*flagged {
				t.Error("most trials should have a number, and some not")
			}
		})
	}
}

func TestEveryCommandUsesTheSoundSource(t *testing.T) {
	for _, gain := range []string{"0.38", "0.96", "1.6"} {
		device := "sim:gain=" + gain
		const said = "so it is not used: energy_method is power_instant"
		check := func(command, dir string, wantW float64) {
			m, err := results.ReadManifest(dir)
			if err != nil || m.Sessions[0].SelfTest.Method != results.MethodInstant ||
				!strings.Contains(warningsOf(t, dir), said) {
				t.Errorf("%s on %s: %+v, %v", command, device, m.Sessions, err)
			}
			for _, row := range trialsOf(t, dir) {
				if !(math.Abs(row.PowerW.Float64()/wantW-1) < 0.03) ||
					row.EnergyMethod != map[bool]string{false: results.MethodInstant, true: results.MethodSamples}[command == "bench"] ||
					row.Flags != nil || row.EnergyCounterJ.Known || !row.IdlePowerW.Known {
					t.Errorf("%s on %s: %+v", command, device, row)
				}
			}
		}
		check("run", mustRun(t, device, "patterns=zeros rounds=2 window=2.1s temperatures=off"), 370)

		dir := t.TempDir()
		c := Comparison{Commands: []Command{{Args: []string{"sleep", "0.6"}}}, Rounds: 1, Temperature: "off"}
		if err := Measure(t.Context(), c, MeasureOptions{Device: device, Out: dir}); err != nil {
			t.Fatal(err)
		}
		check("measure", dir, 118)

		var log strings.Builder
		opts := BenchOptions{Workloads: "copy", Patterns: "zeros", Energy: true}
		opts.Iters, dir = 1, t.TempDir()
		if _, err := Bench(t.Context(), Target{Device: device, Out: dir, Log: &log}, opts); err != nil ||
			!strings.Contains(log.String(), said) {
			t.Errorf("bench on %s: %v\n%s", device, err, &log)
		}
		check("bench", dir, 370)

		checks, err := Doctor(t.Context(), device)
		if err != nil || !slices.ContainsFunc(checks, func(c Check) bool {
			return c.Status == "warn" &&
				strings.Contains(c.Detail, said)
		}) {
			t.Errorf("doctor on %s: %v, %v", device, checks, err)
		}
	}
}

func TestStuckSensorsGiveNoNumber(t *testing.T) {
	dir, err := run(t, "sim:stuck=950", "")
	if _, statErr := os.Stat(dir); !errors.Is(err, results.Unsupported) ||
		!strings.Contains(err.Error(), "950 W") || statErr == nil {
		t.Errorf("run: %v, %v", err, statErr)
	}
	if checks, err := Doctor(t.Context(), "sim:stuck=950"); !errors.Is(err, results.Unsupported) {
		t.Errorf("doctor: %v, %v", checks, err)
	}
}

func TestSensorsStuckAtAPlausibleValueGiveNoNumber(t *testing.T) {
	for _, c := range [][2]string{
		{"stuck=300", ""}, {"stuck=120", "temperatures=off sizes=64KiB"}, {"stuck=512", "protocol=gated"},
		{"stuck=300:no-counter", ""}, {"stuck=300:no-temp", "temperatures=off"}, {"stuck=300:tick=20ms", ""},
	} {
		dir, err := run(t, "sim:"+c[0], c[1])
		_, doctorErr := Doctor(t.Context(), "sim:"+c[0])
		if _, statErr := os.Stat(dir); !errors.Is(err, results.Unsupported) || !strings.Contains(err.Error(), "stuck") ||
			statErr == nil || !errors.Is(doctorErr, results.Unsupported) {
			t.Errorf("%v: %v; doctor: %v", c, err, doctorErr)
		}
	}
	truth := rowsOf(t, mustRun(t, "sim", "rounds=6"))
	for atS := 3.5; atS < 6; atS += 0.13 {
		dir, err := run(t, fmt.Sprintf("sim:stuck=440:from=%.2fs", atS), "rounds=6")
		for _, row := range trialsOf(t, dir) {
			if err == nil || math.Abs(row.PowerW.Float64()/truth[row.Pattern].PowerW.Value-1) > 0.025 {
				t.Errorf("from %.2f s: %v W on %s, %v", atS, row.PowerW, row.Pattern, err)
			}
		}
	}
}

func TestARunWhoseSensorsDieBreaksOffAndResumes(t *testing.T) {
	const settings = "patterns=zeros rounds=5 window=1s temperatures=off"
	last := trialsOf(t, mustRun(t, "sim", settings))[4]
	for _, atS := range []float64{3, last.StartS.Value + 0.1} {
		dir, err := run(t, fmt.Sprintf("sim:die=%.2fs", atS), settings)
		m, _ := results.ReadManifest(dir)
		if err == nil || errors.Is(err, results.Unsupported) || !strings.Contains(m.Error, "stopped answering") {
			t.Errorf("at %g s: %v, %s", atS, err, m.Status)
		}
		err = Run(t.Context(), load(t, settings), RunOptions{Device: "sim", Out: dir})
		if got := rowsOf(t, dir)["zeros"].Trials; err != nil || got != 5 {
			t.Errorf("at %g s: %d trials after resuming, %v", atS, got, err)
		}
	}
}

func TestAFrozenCounterGivesWayToThePowerSensor(t *testing.T) {
	dir := mustRun(t, "sim:freeze=4s", "protocol=gated patterns=zeros rounds=5 window=2s temperatures=off")
	trials := trialsOf(t, dir)
	first, last := trials[0], trials[4]
	if first.EnergyMethod != results.MethodTicks || last.EnergyMethod != results.MethodInstant ||
		!last.Flags.Has(results.FlagSensorFault) ||
		!(math.Abs(last.PowerW.Float64()/first.PowerW.Float64()-1) < 0.03) ||
		!strings.Contains(warningsOf(t, dir), "the energy counter froze") {
		t.Errorf("%+v\n%+v\n%s", first, last, warningsOf(t, dir))
	}
}

func TestTrialsGrowOnceTheDriversSamplesEnd(t *testing.T) {
	dir := mustRun(t, "sim:samples-end=6s", "temperatures=off")
	trials := trialsOf(t, dir)
	first, last := trials[0], trials[len(trials)-1]
	if first.EnergyMethod != results.MethodSamples || last.EnergyMethod != results.MethodTicks || !last.PowerW.Known ||
		!strings.Contains(warningsOf(t, dir), "power samples stopped") {
		t.Errorf("%+v\n%+v\n%s", first, last, warningsOf(t, dir))
	}
}

func TestSamplesMeasureAnyWindowThatASlowCounterCannot(t *testing.T) {
	for _, row := range trialsOf(t, mustRun(t, "sim:tick=1s", "patterns=zeros rounds=2 window=3s temperatures=off")) {
		if !(math.Abs(row.PowerW.Float64()/370-1) < 0.03) || row.Flags != nil {
			t.Errorf("%+v", row)
		}
	}
}

func TestDoubtfulIdlePowerIsLeftEmptyAndExplained(t *testing.T) {
	dir := mustRun(t, "sim:gain=1.1:from=1.5s:no-samples", "patterns=zeros rounds=1 window=1s temperatures=off")
	row := trialsOf(t, dir)[0]
	if warnings := warningsOf(t, dir); row.IdlePowerW.Known || row.EnergyAboveIdleJ.Known ||
		!strings.Contains(warnings, "at rest") {
		t.Errorf("idle power %v: %s", row.IdlePowerW, warnings)
	}
}

func TestBenchFindsAWindowForASlowCounter(t *testing.T) {
	opts := BenchOptions{Workloads: "copy", Patterns: "zeros", Energy: true}
	opts.Iters = 1
	rows, err := Bench(t.Context(), Target{Device: "sim:tick=1s:no-samples", Out: t.TempDir()}, opts)
	if err != nil || !(math.Abs(rows[0].PowerW.Float64()/370-1) < 0.03) {
		t.Errorf("%+v, %v", rows, err)
	}
}

func TestMemoryPowerIsThatOfItsOwnTrial(t *testing.T) {
	for window, filled := range map[string]bool{
		"1s protocol=gated": false, "1.25s protocol=gated": true, "short": false, "1.1s": true,
	} {
		for _, row := range trialsOf(t, mustRun(t, "sim", "rounds=2 window="+window)) {
			const simulatedShare = 0.39
			if row.MemPowerW.Known != filled ||
				math.Abs(row.MemPowerW.Float64()/row.PowerW.Value/simulatedShare-1) > 0.01 {
				t.Errorf("window %s: %v of %v W", window, row.MemPowerW, row.PowerW)
			}
		}
	}
}

func TestClosingSignalsDoesNotEndAMeasurement(t *testing.T) {
	signals := make(chan os.Signal)
	close(signals)
	c := Comparison{Commands: []Command{{Args: []string{"true"}}}, Baseline: "TRUE", Rounds: 2, Temperature: "OFF"}
	dir := t.TempDir()
	if err := Measure(t.Context(), c, MeasureOptions{Device: "sim", Out: dir, Signals: signals}); err != nil ||
		len(trialsOf(t, dir)) != 2 {
		t.Error(err)
	}
}
