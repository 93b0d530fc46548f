package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

func measureScript(t *testing.T, dir, script string) *process {
	return start(t, nil, "measure", "--device", "sim", "--rounds", "2", "--out", dir, "--", "sh", "-c", script)
}

func TestMeasurePassesSignalsOn(t *testing.T) {
	t.Parallel()
	const wait = "; echo ready; while :; do sleep 0.05; done"
	for _, c := range []struct {
		signal syscall.Signal
		script string
		code   int
	}{
		{syscall.SIGTERM, ":", 128 + int(syscall.SIGTERM)},
		{syscall.SIGTERM, "trap 'exit 9' TERM", 9},
		{syscall.SIGUSR1, "trap 'exit 0' USR1", exitStopped},
		{syscall.SIGUSR2, "trap 'exit 5' USR2", 5},
	} {
		dir := t.TempDir()
		p := measureScript(t, dir, c.script+wait)
		p.await("ready")
		_ = p.Process.Signal(c.signal)
		p.want(t, c.code, "")
		if trials := readTrials(t, dir); len(trials) > 0 {
			t.Errorf("%s: the disturbed run has a row", c.script)
		}
	}
}

func TestMeasureLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	const spawn = `sleep 600 & a=$!; setsid sleep 600 & sleep 0.2; echo "pids $a $! $FLIPWATT_PHASES"`
	for _, killed := range []bool{false, true} {
		p := measureScript(t, t.TempDir(), spawn+map[bool]string{true: "; wait"}[killed])
		words := strings.Fields(p.await("pids"))
		if killed {
			_ = p.Process.Kill()
		}
		p.finish() // returns only once they have let go of the pipe
		for _, pid := range words[1:3] {
			if command, _ := os.ReadFile(fmt.Sprintf("/proc/%s/cmdline", pid)); len(command) > 0 {
				t.Errorf("killed=%v: %q is still running", killed, command)
			}
		}
		// The keeper of a killed flipwatt outlives it, and removes the pipe last.
		_, err := os.Stat(words[3])
		for deadline := time.Now().Add(time.Minute); killed && err == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
			_, err = os.Stat(words[3])
		}
		if err == nil {
			t.Errorf("killed=%v: the pipe is still there", killed)
		}
	}
}

func TestMeasureTimesPhases(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	began := time.Now()
	measureScript(t, dir, `mark() { echo "$*" >> "$FLIPWATT_PHASES"; }
		sleep 0.3; mark begin loop; sleep 1; mark end loop; printf 'begin blink\nend blink\n' > "$FLIPWATT_PHASES"; sleep 0.1`).want(t, 0, "phase:loop")
	trials := readTrials(t, dir)
	if len(trials) != 6 {
		t.Fatalf("%d rows", len(trials))
	}
	whole, loop, blink := trials[0], trials[1], trials[2]
	if whole.Workload != "command" || whole.Pattern != "sh" || whole.EnergyMethod != results.MethodEnclosing ||
		whole.DurationS.Value < 1.4 || whole.DurationS.Value > time.Since(began).Seconds()-1.4 {
		t.Errorf("command: %+v", whole)
	}
	if loop.Workload != "phase:loop" || loop.EnergyMethod != results.MethodTicks || loop.StartS.Value < whole.StartS.Value+0.3 || loop.EndS.Value > whole.EndS.Value {
		t.Errorf("phase: %+v", loop)
	}
	var beforeC float64
	err := results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(s results.Sample) error {
		if s.CallEndS <= loop.StartS.Value {
			beforeC = s.TempC.Float64()
		}
		return nil
	})
	if err != nil || loop.TempStartC.Value != beforeC || beforeC >= whole.TempStartC.Value {
		t.Errorf("the card cooled from %g to %g °C before the phase, whose row says %g: %v", whole.TempStartC.Value, beforeC, loop.TempStartC.Value, err)
	}
	if blink.EnergyJ.Known || !blink.Flags.Has(results.FlagTooShort) {
		t.Errorf("short phase: %+v", blink)
	}
	// The simulated card is idle meanwhile, so any joule of the heater's would show.
	for _, trial := range []results.Trial{whole, loop} {
		if !(math.Abs(trial.EnergyAboveIdleJ.Float64()) < 0.01*trial.EnergyJ.Value) {
			t.Errorf("%s: %g of %g J above idle", trial.Workload, trial.EnergyAboveIdleJ.Value, trial.EnergyJ.Value)
		}
	}
}
