package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

func measureScript(t *testing.T, dir, script string) *process {
	return start(t, nil, "measure", "--device", "sim", "--rounds", "2", "--out", dir, "--", "sh", "-c", script)
}

// storedMark defines a shell function that writes a mark and waits until it is in $0/marks.csv, so that what the script
// does next comes after the mark however busy the host is.
const storedMark = `mark() {
	before=$(cat "$0/marks.csv" 2>/dev/null | grep -c phase:)
	echo "$*" > "$FLIPWATT_PHASES"
	until [ "$(cat "$0/marks.csv" 2>/dev/null | grep -c phase:)" -gt "$before" ]; do sleep 0.03; done
}
`

func TestAStoppedProgramKeepsItsRows(t *testing.T) {
	t.Parallel()
	const serve = "; mark begin request; mark end request 100; mark begin request; echo ready $$; while :; do sleep 0.05; done"
	for _, c := range []struct {
		signal   syscall.Signal
		script   string
		code     int
		directly bool // to the program, as a scheduler sends it
	}{
		{syscall.SIGTERM, ":", 128 + int(syscall.SIGTERM), false},
		{syscall.SIGTERM, ":", 128 + int(syscall.SIGTERM), true},
		{syscall.SIGTERM, "trap 'exit 9' TERM", 9, false},
		{syscall.SIGUSR1, "trap 'exit 0' USR1", exitStopped, false},
		{syscall.SIGUSR2, "trap 'exit 5' USR2", 5, false},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			p := start(t, nil, "measure", "--device", "sim:speed=100", "--temp", "off", "--out", dir, "--", "sh", "-c",
				storedMark+c.script+serve, dir)
			pid, err := strconv.Atoi(strings.TrimPrefix(p.await("ready"), "ready "))
			if err != nil {
				t.Fatal(&p.output)
			} else if !c.directly {
				pid = p.Process.Pid
			}
			_ = syscall.Kill(pid, c.signal)
			p.want(t, c.code, "cover what ran")
			rows := readTrials(t, dir)
			if m, _ := results.ReadManifest(dir); len(rows) != 2 || m.Status != results.StatusStopped {
				t.Fatalf("%s: %+v", m.Status, rows)
			}
			whole, request := rows[0], rows[1]
			if !whole.Flags.Has(results.FlagStopped) || !request.Flags.Has(results.FlagStopped) || !whole.EnergyJ.Known ||
				request.Repeats.Value != 1 || request.Units.Value != 100 || !request.JPerUnit.Known {
				t.Errorf("%+v", rows)
			}
		})
	}
}

func TestMeasureLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	const spawn = `sleep 600 & a=$!; setsid sleep 600 & until grep -qa ^sleep /proc/$!/cmdline; do sleep 0.02; done; echo "pids $a $! $FLIPWATT_PHASES"`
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
	start(t, nil, "measure", "--device", "sim", "--rounds", "1", "--out", dir, "--", "sh", "-c", storedMark+
		`sleep 0.3; mark begin loop; sleep 1; mark end loop; mark "begin blink
		end blink"; sleep 0.1`, dir).want(t, 0, "phase:loop")
	trials := readTrials(t, dir)
	if len(trials) != 3 {
		t.Fatalf("%d rows", len(trials))
	}
	whole, loop, blink := trials[0], trials[1], trials[2]
	if whole.Workload != "command" || whole.Pattern != "sh" || whole.EnergyMethod != results.MethodEnclosing ||
		whole.DurationS.Value < 1.4 || whole.DurationS.Value > time.Since(began).Seconds() {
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
	if blink.EnergyJ.Known || !blink.Flags.Has(results.FlagTooShort) || !blink.Flags.Has(results.FlagLateMarks) ||
		loop.Flags != nil {
		t.Errorf("short phase: %+v", blink)
	}
	// The simulated card is idle meanwhile, so any joule of the heater's would show.
	for _, trial := range []results.Trial{whole, loop} {
		if !(math.Abs(trial.EnergyAboveIdleJ.Float64()) < 0.01*trial.EnergyJ.Value) {
			t.Errorf("%s: %g of %g J above idle", trial.Workload, trial.EnergyAboveIdleJ.Value, trial.EnergyJ.Value)
		}
	}
}
