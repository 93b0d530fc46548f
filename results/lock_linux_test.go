package results

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func TestWriterFollowsItsDirectory(t *testing.T) {
	dir := stoppedRun(t, 1)
	putFiles(t, dir, map[string]string{PerfLogFile: "PERF STATUS FAIL\n"})
	before, moved := trialsIn(t, dir), filepath.Join(t.TempDir(), "moved")
	w, err := Resume(dir)
	check(t, err)
	check(t, os.Rename(dir, moved))
	other, err := Create(dir, NewManifest("run", "test"))
	check(t, err)
	check(t, other.AppendTrial(sampleTrial(0)))
	check(t, other.AppendMetrics([]Metric{{Suite: "other"}}))
	check(t, other.End(nil))
	others := filesIn(t, dir)

	check(t, w.Begin(Session{}))
	check(t, w.Abandon(func(Trial) bool { return true }))
	check(t, w.AppendSamples([]Sample{sampleReading(9)}))
	check(t, w.AppendTrial(sampleTrial(9)))
	check(t, w.ReplaceMetrics([]Metric{{Suite: PerfSuite}}))
	check(t, w.WritePerfLog([]byte("PERF STATUS OK\n"), false))
	check(t, w.AppendFile("dispatch.csv", []byte("x\n")))
	if want, _ := filepath.EvalSymlinks(moved); w.Dir() != want {
		t.Errorf("Dir is %s, want %s", w.Dir(), want)
	}
	check(t, w.End(nil))

	if !maps.Equal(filesIn(t, dir), others) {
		t.Error("the run that took the name has been written to")
	}
	files, rows := filesIn(t, moved), trialsIn(t, moved)
	if len(rows) != len(before)+1 || rows[0].RunID != before[0].RunID || !rows[0].Flags.Has(FlagAbandoned) ||
		strings.Contains(files[MetricsFile], "other") || files["dispatch.csv"] != "x\n" ||
		!strings.Contains(files[ManifestFile], `"status": "complete"`) {
		t.Errorf("the moved directory holds %q", files)
	}
}

func TestDeletedDirectoryFailsTheNextWrite(t *testing.T) {
	dir := writeRun(t, 1)
	w, err := Resume(dir)
	check(t, err)
	check(t, w.AppendTrial(sampleTrial(1)))
	check(t, os.RemoveAll(dir))
	if err := w.End(w.AppendTrial(sampleTrial(2))); err == nil || !strings.Contains(err.Error(), "was deleted") {
		t.Errorf("got error %v", err)
	}
}

// withoutLocks makes every flock fail, until restore or the end of the test.
func withoutLocks(t *testing.T, cause syscall.Errno) (restore func()) {
	lock, rLock := tryLock, tryRLock
	tryLock = func(*flock.Flock, context.Context, time.Duration) (bool, error) { return false, cause }
	tryRLock = func(*flock.Flock) (bool, error) { return false, cause }
	restore = func() { tryLock, tryRLock = lock, rLock }
	t.Cleanup(restore)
	return restore
}

func stateOf(t *testing.T, dir string) string {
	t.Helper()
	runs, err := Find(dir)
	check(t, err)
	p, err := runs[0].Progress()
	check(t, err)
	return p.State
}

func TestOneWriterAtATimeWithoutLocks(t *testing.T) {
	for _, cause := range []syscall.Errno{syscall.ENOSYS, syscall.ENOLCK, syscall.EOPNOTSUPP, 524} {
		restore, dir := withoutLocks(t, cause), t.TempDir()
		w, err := Create(dir, NewManifest("run", "test"))
		check(t, err)
		check(t, w.AppendTrial(sampleTrial(0)))
		for range 2 { // from a host without locks, then from one with them
			_, err = Create(dir, NewManifest("run", "test"))
			wantBadInput(t, err, "another flipwatt process")
			_, err = Resume(dir)
			wantBadInput(t, err, "another flipwatt process")
			if state := stateOf(t, dir); state != StatusRunning {
				t.Errorf("%v: the state is %s", cause, state)
			}
			restore()
		}
		check(t, w.End(nil))
		if names := namesIn(t, dir); slices.Contains(names, claimFile) || !strings.Contains(w.Warning, "has no locks") {
			t.Errorf("%v: files %q, warning %q", cause, names, w.Warning)
		}
	}
	withoutLocks(t, syscall.EIO)
	_, err := Create(t.TempDir(), NewManifest("run", "test"))
	wantBadInput(t, err, "cannot lock")
}

func age(t *testing.T, dir string, by time.Duration) {
	check(t, os.Chtimes(filepath.Join(dir, claimFile), time.Time{}, time.Now().Add(-by)))
}

func TestClaimOfAKilledProcessLapses(t *testing.T) {
	withoutLocks(t, syscall.ENOSYS)
	child := exec.Command(os.Args[0], "-test.run=^$")
	check(t, child.Run())
	dead := thisProcess()
	dead.PID = child.Process.Pid
	elsewhere, contained := dead, dead
	elsewhere.Host, contained.Namespace = "another-host", "pid:[1]"
	for _, c := range []struct {
		holder claimant
		age    time.Duration
		want   string
	}{
		{dead, 0, StateKilled}, {thisProcess(), 0, StatusRunning}, {contained, 0, StatusRunning},
		{elsewhere, claimLife / 2, StatusRunning}, {elsewhere, 2 * claimLife, StateKilled},
	} {
		dir := writeRun(t, 1)
		text, _ := json.Marshal(c.holder)
		putFiles(t, dir, map[string]string{claimFile: string(text)})
		age(t, dir, c.age)
		if state, err := stateOf(t, dir), beginAndStop(dir); state != c.want ||
			(err == nil) != (c.want == StateKilled) {
			t.Errorf("%+v: the state is %s, and resuming gives %v", c, state, err)
		}
	}
}

func TestSuspendedWriterLosesItsClaim(t *testing.T) {
	withoutLocks(t, syscall.ENOSYS)
	dir := writeRun(t, 1)
	first, err := Resume(dir)
	check(t, err)
	age(t, dir, 2*claimLife)
	second, err := Resume(dir)
	check(t, err)
	err = first.End(first.AppendTrial(sampleTrial(7)))
	if err == nil || !strings.Contains(err.Error(), "took it over") {
		t.Errorf("got error %v", err)
	}
	check(t, second.End(second.AppendTrial(sampleTrial(1))))
	if rows := trialsIn(t, dir); len(rows) != 2 || rows[1].Trial != 1 {
		t.Errorf("got %v", rows)
	}
}

func TestClaimIsRenewed(t *testing.T) {
	withoutLocks(t, syscall.ENOSYS)
	defer func(old time.Duration) { claimRenewal = old }(claimRenewal)
	claimRenewal = time.Millisecond
	dir := writeRun(t, 1)
	w, err := Resume(dir)
	check(t, err)
	age(t, dir, 2*claimLife)
	for start := time.Now(); stateOf(t, dir) != StatusRunning; time.Sleep(claimRenewal) {
		if time.Since(start) > time.Minute {
			t.Fatal("the claim has lapsed")
		}
	}
	check(t, w.Close())
}
