package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flipwatt/flipwatt/results"
)

// watch starts a watch of a simulated card that another process holds, and returns the path of its pipe.
func watch(t testing.TB, dir, speed string, env ...string) (*process, string) {
	p := start(t, env, "measure", "--shared", "--device", "sim:busy=10ms:speed="+speed, "--out", dir)
	_, path, found := strings.Cut(p.await("Marks can be written"), " to ")
	if !found {
		t.Fatal(&p.output)
	}
	return p, path
}

func monotonicS() float64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return float64(now.Nano()) / 1e9
}

func TestAWatchedServerGetsItsJoulesForEachUnit(t *testing.T) {
	t.Parallel()
	// At the second speed, the marks come long after their stretch of samples has been summed up and freed.
	for _, speed := range []float64{10, 400} {
		dir := t.TempDir()
		p, path := watch(t, dir, fmt.Sprint(speed))
		server, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		startS := monotonicS()
		time.Sleep(time.Second)
		// One request began before the watch, and one is under way at its end.
		fmt.Fprintf(server, "end request 9\nbegin request @%f\nend request 60 @%f\nbegin request @%f\nend request 40 @%f\n"+
			"begin request\n", startS+0.3, startS+0.4, startS, startS+0.2)
		if speed == 10 {
			p.await(" J per unit")
		}
		_ = p.Process.Signal(syscall.SIGTERM)
		p.want(t, 0, "phase:request, per unit")
		if _, err := fmt.Fprintln(server, "end request 1"); err != nil || server.Close() != nil {
			t.Errorf("the server is hurt by the end of the watch: %v", err)
		}
		rows := readTrials(t, dir)
		if len(rows) != 2 || rows[0].Pattern != "watch" || rows[0].IdlePowerW.Known {
			t.Fatalf("%+v", rows)
		}
		if r := rows[1]; r.Units.Value != 100 || r.Repeats.Value != 2 || math.Abs(r.DurationS.Value/speed-0.3) > 1e-4 ||
			!(math.Abs(r.JPerUnit.Float64()/(rows[0].PowerW.Value*0.3*speed/100)-1) < 0.02) || !r.TempMeanC.Known ||
			!slices.Equal(slices.DeleteFunc(r.Flags, func(f string) bool { return f == results.FlagUncertainEdges }),
				results.Flags{results.FlagStopped}) {
			t.Errorf("at speed %g: %+v", speed, r)
		}
	}
}

func TestASharedPipeLiesWhereTheServerWasTold(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "marks")
	env := []string{"FLIPWATT_PHASES=" + path}
	server := exec.CommandContext(t.Context(), "sleep", "600")
	if server.Env = env; server.Start() != nil {
		t.Fatal("no sleep")
	}
	client := []string{"measure", "--shared", "--device", "sim:busy=10ms", "--rounds", "1", "--out", t.TempDir(), "--", "true"}
	p, got := watch(t, t.TempDir(), "1", env...)
	start(t, env, client...).want(t, 2, "another flipwatt is reading it")
	_ = p.Process.Signal(syscall.SIGTERM)
	p.want(t, 0, "")

	start(t, env, client...).want(t, 0, "Marks can be written to "+path)
	if _, err := os.Stat(path); got != path || err == nil {
		t.Errorf("the pipe was %s, or is still there", got)
	}
	_ = server.Process.Signal(syscall.SIGTERM)
	if err := server.Wait(); !strings.Contains(fmt.Sprint(err), "terminated") {
		t.Errorf("the server did not outlive its client: %v", err)
	}
	if err := os.WriteFile(path, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	start(t, env, client...).want(t, 2, "file exists")
}

func TestThePythonHelper(t *testing.T) {
	t.Parallel()
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip(err)
	}
	const program = `import time
from phases import phase
for tokens in 3, 4, 5:
    with phase("request", count=0) as request, phase("inner"):
        time.sleep(0.05)
        request.count += tokens
        if tokens == 5:
            raise SystemExit`
	dir, env := t.TempDir(), []string{"PYTHONPATH=../../docs/examples", "PYTHONDONTWRITEBYTECODE=1"}
	alone := exec.Command(python, "-c", program)
	alone.Env = append(os.Environ(), env...)
	if out, err := alone.CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("outside flipwatt: %v\n%s", err, out)
	}
	start(t, env, "measure", "--device", "sim:speed=10", "--temp", "off", "--rounds", "1", "--out", dir, "--",
		python, "-c", program).want(t, 0, "phase:request, per unit")
	if rows := readTrials(t, dir); len(rows) != 3 || rows[1].Units.Value != 7 || rows[1].DurationS.Value < 1.5 ||
		rows[2].Repeats.Value != 3 || rows[2].Units.Known {
		t.Errorf("%+v", rows)
	}
	dir = t.TempDir()
	start(t, env, "measure", "--device", "sim:speed=10", "--temp", "off", "--out", dir, "--", python, "-c",
		strings.Replace(program, "SystemExit", "KeyboardInterrupt", 1)).want(t, 130, "cover what ran")
	if rows := readTrials(t, dir); len(rows) != 3 || rows[1].Units.Value != 7 || rows[1].Repeats.Value != 2 {
		t.Errorf("after Ctrl-C: %+v", rows)
	}
}
