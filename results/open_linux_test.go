package results

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var readers = map[string]func(path string) error{
	"trials":  func(path string) error { return ScanTrials(path, func(Trial) error { return nil }) },
	"samples": func(path string) error { return ScanSamples(path, func(Sample) error { return nil }) },
	"metrics": func(path string) error { _, err := ReadMetrics(path); return err },
	"output":  func(path string) error { _, err := ReadWhole(path, "cut it down"); return err },
	"manifest": func(path string) error {
		_, err := readManifest(OpenInput, path, "dir")
		return err
	},
}

// pipeOf returns the name of a pipe that holds head, and then tail for ever unless that is empty.
func pipeOf(t *testing.T, head, tail string) string {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	go func() {
		_, err := w.WriteString(head)
		for many := strings.Repeat(tail, 1<<10); err == nil && tail != ""; {
			_, err = w.WriteString(many)
		}
		_ = w.Close()
	}()
	return fmt.Sprint("/dev/fd/", r.Fd())
}

func TestEndlessInputIsRefused(t *testing.T) {
	for name, read := range readers {
		t.Run(name, func(t *testing.T) { wantBadInput(t, read("/dev/zero"), "is larger than") })
	}
	wantBadInput(t, readers["trials"](pipeOf(t, cleanHeader, cleanRows)), "larger than 256 MiB")

	if rows, err := readTrials(pipeOf(t, cleanTrials, "")); err != nil || len(rows) != 2 {
		t.Errorf("a pipe that ends gives %v, %v", rows, err)
	}
}

func TestPipeWithoutAWriterIsRefused(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(path, 0o666))
	errs := make(chan error)
	for _, read := range readers {
		go func() { errs <- read(path) }()
	}
	for range readers {
		wantBadInput(t, <-errs, "nothing writes to")
	}
}

func TestHugeFilesInARunAreRefused(t *testing.T) {
	for name, want := range map[string]string{ManifestFile: "larger than 64 MiB", TrialsFile: "more than 1 MiB"} {
		dir := writeRun(t, 1)
		check(t, os.Truncate(filepath.Join(dir, name), 1<<36))
		wantBadInput(t, beginAndStop(dir), want)
	}
}
