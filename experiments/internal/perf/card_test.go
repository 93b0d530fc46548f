//go:build linux && cgo

package perf

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
)

// These tests run the kernels themselves: on the fake driver or, with the tag gpu, on a card.

func TestRunOnCard(t *testing.T) {
	if !gputest.Real {
		// One CPU takes seconds for all the threads' chains.
		defer func(threads uint64) { chainThreads = threads }(chainThreads)
		chainThreads = gpu.BlockThreads
	}
	t.Log("\n" + checkAgainstOriginal(t, gputest.Open(t)))
}

func TestClockProbeLoopRuns(t *testing.T) {
	s := &suite{rig: rig{ctx: context.Background(), dev: gputest.Open(t)}}
	long := chain{steps: 1_000_000, factor: 1, addend: 1}
	cycles := s.countCycles(long, 1)
	if err := s.release(); err != nil {
		t.Fatal(err)
	}
	// The fake counts nanoseconds, of which a dependent FMA takes at least half.
	if s.badWords > 0 || len(cycles) != 1 || cycles[0] < float64(long.steps)/2 {
		t.Fatalf("%v, with %d wrong words", cycles, s.badWords)
	}
}

func TestMarksCountTheTrueClock(t *testing.T) {
	r := &rig{ctx: context.Background(), dev: gputest.Open(t)}
	card := r.dev.Properties()
	elapsed, mhz := r.clockOnce(gpu.Queued, gpu.Pause(card, 20*time.Millisecond))
	if err := r.release(); err != nil {
		t.Fatal(err)
	}
	// The fake counts nanoseconds, and a busy host can come between its two readings.
	if !(mhz > 0) || gputest.Real && math.Abs(mhz*elapsed.Seconds()/(card.SMClockMHz*0.02)-1) > 0.01 {
		t.Errorf("%.0f MHz for %v on a card of %.0f", mhz, elapsed, card.SMClockMHz)
	}
}

func TestDispatchOnCard(t *testing.T) {
	dev := gputest.Open(t)
	for _, opts := range []DispatchOptions{
		{Count: 20, Burst: 1, Tests: AllDispatchTests},
		{Count: 5, Burst: 7, Tests: 0xff, AnyOrder: true, QueueWait: true, SystemScope: true},
	} {
		for _, row := range dispatchRows(t, dev, opts) {
			if row.Status != statusOK || row.MeanUS.Value <= 0 {
				t.Errorf("%+v", row)
			}
			t.Logf("%s %s: %.2f µs, %.0f launches/s", row.Test, row.params(), row.MeanUS.Value, row.LaunchesPerS.Value)
		}
	}
}

// cramped is a card with little free memory, on which Validate is quick.
type cramped struct{ gpu.Device }

func (cramped) FreeBytes() (uint64, error) { return 32 << 20, nil }

func TestValidateOnCard(t *testing.T) {
	if verdicts, said, err := validate(context.Background(), cramped{gputest.Open(t)}); verdicts != allPass || err != nil {
		t.Errorf("%s and error %v after\n%s", verdicts, err, said)
	}
}

func TestBenchOnCard(t *testing.T) {
	dev := gputest.Open(t)
	refused := func(w workload.Workload) bool { return w.Refusal(dev.Properties()) != nil }
	all, opts := slices.DeleteFunc(workload.All(), refused), BenchOptions{Warmup: 1, Iters: 2, CrossCheck: true}
	rows, err := benchRows(context.Background(), t, dev, 64<<10, opts, all...)
	if err != nil || len(rows) != len(all) {
		t.Fatalf("error %v after %d rows", err, len(rows))
	}
	for _, row := range rows {
		if row.Status == statusFail || row.MS.Value <= 0 {
			t.Errorf("%+v", row)
		}
	}
}
