package results

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

// underSizeLimit runs fn as on a disk that is full once a file has this many bytes.
func underSizeLimit(t *testing.T, bytes int, fn func() error) error {
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(bytes), Max: old.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	return fn()
}

// inChild reports whether this process is the test's own, and otherwise runs the test in one. The
// size limit holds for a whole process, and the first one also writes the log of go test.
func inChild(t *testing.T) bool {
	if os.Getenv("FLIPWATT_TEST_CHILD") != "" {
		return true
	}
	t.Setenv("FLIPWATT_TEST_CHILD", "1")
	if out, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func TestMigrationOnAFullDiskLosesNoRow(t *testing.T) {
	if !inChild(t) {
		return
	}
	dir := stoppedRun(t, 1)
	old, trials := filesIn(t, dir), trialsIn(t, dir)
	for size := 0; ; size += 7 + size/8 {
		putFiles(t, dir, old)
		err := underSizeLimit(t, size, func() error { return beginAndStop(dir) })
		if err == nil && size > len(old[TrialsFile]) {
			break
		}
		if !errors.Is(err, syscall.EFBIG) || !reflect.DeepEqual(trialsIn(t, dir), trials) {
			t.Fatalf("full at %d bytes: rows are lost, or the error is %v", size, err)
		}
		check(t, beginAndStop(dir))
		wantMigrated(t, dir, old)
	}
	wantMigrated(t, dir, old)
}

func TestFullDiskLeavesWholeFiles(t *testing.T) {
	if !inChild(t) {
		return
	}
	dir := writeRun(t, 1)
	trialsPath, manifestPath := filepath.Join(dir, TrialsFile), filepath.Join(dir, ManifestFile)
	trials, manifest := content(t, trialsPath), content(t, manifestPath)
	w, err := Resume(dir)
	check(t, err)
	w.Manifest.Status = StatusFailed
	for _, err := range []error{
		underSizeLimit(t, len(trials)+20, func() error { return w.AppendTrial(sampleTrial(1)) }),
		underSizeLimit(t, len(trials), func() error { return w.Abandon(func(Trial) bool { return true }) }),
		underSizeLimit(t, 20, w.SaveManifest),
	} {
		if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), "free some space") ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("got error %v", err)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, pendingFile)); err == nil || content(t, trialsPath) != trials ||
		content(t, manifestPath) != manifest {
		t.Fatal("a failed write left a trace")
	}
	check(t, w.AppendTrial(sampleTrial(1)))
	check(t, w.Close())
	if got := trialsIn(t, dir); !reflect.DeepEqual(got, []Trial{sampleTrial(0), sampleTrial(1)}) {
		t.Errorf("got %v", got)
	}
}
