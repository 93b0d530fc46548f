//go:build gpu

package workload

import (
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/results"
)

func TestOffsetsAbove4GiB(t *testing.T) {
	const size = 4<<30 + 1<<20 + 48
	dev := gputest.Open(t)
	if free, err := dev.FreeBytes(); err != nil || free < 5*size {
		t.Skipf("%d bytes are free (%v)", free, err)
	}
	for _, name := range []string{"copy", "copy-scalar", "memcpy", "read", "write", "scale", "add"} {
		b := open(t, dev, lookup(t, name), size)
		b.load(noise)
		b.runCycles(b.cycle.Mode, 1)
		b.wantClean(name)
		out := b.outputs[0].buffer
		b.flipBit(out, out.Words()-1)
		b.wantVerify(name+" with a wrong last word", results.Some[int64](1))
		b.close()
	}
}

// BenchmarkWorkloads reports each workload's rate on 1 GiB of random data, and how long it takes to load and verify.
// Each is timed by the card for a fixed while, so run it with -test.benchtime=1x.
func BenchmarkWorkloads(b *testing.B) {
	for _, w := range All() {
		b.Run(w.Name, func(b *testing.B) {
			work := open(b, gputest.Open(b), w, 1<<30)
			defer work.close()
			work.load(noise)
			reportRates(b, work.dev, work.cycle)

			start := time.Now()
			wrong, err := work.Verify(work.pattern)
			must(b, err, work.Load(work.pattern))
			b.ReportMetric(time.Since(start).Seconds()*1000, "ms/verify+load")
			if wrong.Value != 0 {
				b.Errorf("%d words are wrong", wrong.Value)
			}
		})
	}
	b.Run("heater", func(b *testing.B) {
		dev := gputest.Open(b)
		h, err := OpenHeater(dev)
		must(b, err)
		reportRates(b, dev, Cycle{Steps: h.Steps(), Bytes: h.step.Model.Bytes, FLOPs: h.step.Model.FLOPs})
		must(b, h.Close())
	})
}

func reportRates(b *testing.B, dev gpu.Device, cycle Cycle) {
	const enough = 25 * time.Millisecond
	batch, err := dev.Prepare(cycle.Mode, cycle.Steps...)
	start, startErr := dev.NewEvent(false)
	end, endErr := dev.NewEvent(false)
	must(b, err, startErr, endErr)
	var took time.Duration
	var reps float64
	for cycles := int64(1); took < enough; cycles *= 4 {
		must(b, start.Record(), batch.Queue(cycles), end.Record(), end.Wait())
		took, err = end.Since(start)
		must(b, err)
		reps = float64(cycles) * float64(len(cycle.Steps))
	}
	must(b, batch.Close(), start.Close(), end.Close())
	ns := float64(took.Nanoseconds()) / reps
	b.ReportMetric(ns, "ns/op")
	b.ReportMetric(cycle.Bytes/ns, "GB/s")
	b.ReportMetric(cycle.FLOPs/ns, "GFLOPS")
}
