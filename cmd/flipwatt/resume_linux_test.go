package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/results"
)

const manyRounds = 60

func longRun(device, dir string) []string {
	return []string{"run", "--device", device, "--temp", "off", "--no-perf", "--rounds", fmt.Sprint(manyRounds), "--out", dir}
}

// wholeRows returns the lines of trials.csv that were written to their end, as they were before any resuming.
func wholeRows(dir string) []byte {
	text, _ := os.ReadFile(filepath.Join(dir, results.TrialsFile))
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	return bytes.ReplaceAll(text, []byte(results.FlagAbandoned), nil)
}

func wantEachRoundOnce(t *testing.T, dir string) {
	t.Helper()
	counted, sessions := map[string]int{}, map[int]int{}
	for i, trial := range readTrials(t, dir) {
		if trial.Trial != i {
			t.Fatalf("row %d is trial %d", i, trial.Trial)
		}
		if trial.Flags.Has(results.FlagAbandoned) {
			continue
		}
		if session, seen := sessions[trial.Round]; seen && session != trial.Session {
			t.Errorf("round %d spans sessions %d and %d", trial.Round, session, trial.Session)
		}
		sessions[trial.Round] = trial.Session
		if counted[fmt.Sprint(trial.Round, trial.Pattern)]++; counted[fmt.Sprint(trial.Round, trial.Pattern)] > 1 {
			t.Errorf("round %d has %s twice", trial.Round, trial.Pattern)
		}
	}
	if len(counted) != 3*manyRounds {
		t.Errorf("%d trials count", len(counted))
	}
	if err := results.ScanSamples(filepath.Join(dir, results.SamplesFile), func(results.Sample) error { return nil }); err != nil {
		t.Error(err)
	}
}

func TestKillsAtRandomLoseNothing(t *testing.T) {
	t.Parallel()
	// Kills come within a quarter of a whole run's time, however fast this machine is.
	began := time.Now()
	start(t, nil, longRun("sim", t.TempDir())...).want(t, 0, "60 rounds")
	within := time.Since(began) / 4
	random := rand.New(rand.NewPCG(1, 1))
	for kills := 0; kills < 200; {
		dir := filepath.Join(t.TempDir(), "run")
		for range 8 {
			before := wholeRows(dir)
			p := start(t, nil, longRun("sim", dir)...)
			p.await([]string{"calibrating", "testing the sensors", "round"}[random.IntN(3)])
			time.Sleep(time.Duration(random.Int64N(int64(within))))
			_ = p.Process.Kill()
			if code := p.finish(); code > 0 {
				t.Fatalf("exit code %d:\n%s", code, &p.output)
			}
			if !bytes.HasPrefix(wholeRows(dir), before) {
				t.Fatalf("kill %d changed or lost a finished row", kills)
			}
			if m, _ := results.ReadManifest(dir); m.Status == results.StatusComplete {
				break
			}
			kills++
		}
		start(t, nil, longRun("sim", dir)...).want(t, 0, "60 rounds")
		wantEachRoundOnce(t, dir)
	}
}

// A slow host must not change what a paced simulator does.
func TestPacingChangesNoResult(t *testing.T) {
	t.Parallel()
	var tables []string
	for _, device := range []string{"sim", "sim:speed=50"} {
		out, err := exec.Command("flipwatt", "run", "--device", device, "--rounds", "4", "--out", t.TempDir()).Output()
		if tables = append(tables, string(out)); err != nil || tables[0] != string(out) {
			t.Errorf("%v\n%s", err, tables)
		}
	}
}

func TestSignalsStopARunThatThenResumes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, signals := range [][]os.Signal{{syscall.SIGINT}, {syscall.SIGTERM, syscall.SIGTERM}, {syscall.SIGUSR1}} {
		p := start(t, nil, longRun("sim:speed=5", dir)...)
		p.await("round")
		for rows := wholeRows(dir); bytes.Equal(rows, wholeRows(dir)); {
			time.Sleep(10 * time.Millisecond)
		}
		if signals[0] == syscall.SIGINT {
			start(t, nil, longRun("sim", dir)...).want(t, 2, "another")
			start(t, nil, "status", dir).want(t, 0, "running")
		}
		for _, s := range signals {
			_ = p.Process.Signal(s)
		}
		p.want(t, exitStopped, "stopped")
	}
	start(t, nil, longRun("sim", dir)...).want(t, 0, "60 rounds")
	wantEachRoundOnce(t, dir)
}

// A limit on the size of files fails a write halfway, as a full disk does.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, blocks := range []string{"1", "9", "40", "77"} {
		before := wholeRows(dir)
		out, err := exec.Command("sh", append([]string{"-c", `ulimit -f "$0" && exec flipwatt "$@"`, blocks}, longRun("sim", dir)...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "file too large") || !bytes.HasPrefix(wholeRows(dir), before) {
			t.Fatalf("%s blocks: %v\n%s", blocks, err, out)
		}
	}
	start(t, nil, longRun("sim", dir)...).want(t, 0, "60 rounds")
	wantEachRoundOnce(t, dir)
}

func TestADayTakesLittleMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 24 hours")
	}
	t.Parallel()
	p := start(t, nil, "run", "--device", "sim", "--window", "10s", "--rounds", "2880", "--out", t.TempDir())
	peak := peakMiB(p)
	p.want(t, 0, "2,880 rounds")
	if t.Logf("%d MiB", peak); peak == 0 || peak >= 100 {
		t.Error("want under 100 MiB")
	}
}
