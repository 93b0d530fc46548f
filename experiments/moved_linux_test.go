package experiments

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/results"
)

func TestBenchFollowsItsDirectory(t *testing.T) {
	parent := t.TempDir()
	out, moved := filepath.Join(parent, "run"), filepath.Join(parent, "moved")
	opts := BenchOptions{Workloads: "copy", Energy: true, Observe: func(p Progress) {
		if _, err := os.Stat(moved); err != nil && p.Done > 0 {
			if os.Rename(out, moved) != nil || os.Mkdir(out, 0o777) != nil {
				t.Error("cannot rename the directory")
			}
		}
	}}
	opts.Iters = 1
	if rows, err := Bench(t.Context(), Target{Device: "sim", Out: out}, opts); err != nil || !rows[0].PowerW.Known {
		t.Fatalf("%+v, %v", rows, err)
	}
	metrics, err := results.ReadMetrics(filepath.Join(moved, results.MetricsFile))
	if left, _ := os.ReadDir(out); err != nil || len(metrics) == 0 || len(left) > 0 {
		t.Errorf("%d metrics, %v; the old name holds %v", len(metrics), err, left)
	}
}

// onLine is a log that calls a function for each line.
type onLine func(string)

func (f onLine) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}

func TestDispatchFollowsItsDirectory(t *testing.T) {
	parent := t.TempDir()
	out, moved := filepath.Join(parent, "run"), filepath.Join(parent, "moved")
	opts := DispatchOptions{Gnuplot: true}
	opts.Count, opts.Burst, opts.Tests = 5, 1, 0x30
	log := onLine(func(string) { _ = os.Rename(out, moved) })
	if _, err := Dispatch(t.Context(), Target{Device: "sim", Out: out, Log: log}, opts); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"dispatch.csv", "dispatch.ptx", "code-object-completion-simulated.dat"} {
		if _, err := os.Stat(filepath.Join(moved, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestStopDoesNotHideAFailedBench(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	target := Target{Device: "sim:corrupt=copy_vector", Out: t.TempDir(), Log: onLine(func(line string) {
		if strings.Contains(line, "FAIL") {
			stop()
		}
	})}
	opts := BenchOptions{Workloads: "copy,fma", Sizes: "1MiB"}
	opts.Iters = 1
	rows, err := Bench(ctx, target, opts)
	if m, _ := results.ReadManifest(target.Out); len(rows) != 1 || m.Status != results.StatusFailed {
		t.Errorf("%d rows, status %s, error %v", len(rows), m.Status, err)
	}
}
