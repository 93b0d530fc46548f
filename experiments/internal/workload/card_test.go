//go:build gpu

package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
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

// TestPartsAtFullSize verifies every part and product as a run has them, plants a wrong bit, and logs the rates.
func TestPartsAtFullSize(t *testing.T) {
	var all []Workload
	for _, name := range Sharers() {
		all = append(all, OnShare(name, 40))
		if !slices.Contains(Mixed(), name) {
			all = append(all, OnShare(name, 100))
		}
	}
	for _, w := range append(all, lookup(t, "gemm-fp16"), lookup(t, "gemm-bf16"), lookup(t, "gemm-fp32")) {
		t.Run(w.Name, func(t *testing.T) {
			dev, size := gputest.Open(t), uint64(1<<30)
			if skipIfRefused(t, w, dev); w.SharePct == 0 {
				size = 128 << 20
			}
			b := open(t, dev, w, size)
			defer b.close()
			var rates string
			for _, spec := range []string{"zeros", "ones", "random", "normal:" + cmp.Or(w.Type, tensor.BF16).Name} {
				p, err := pattern.Parse(spec, "")
				must(t, err, p.Fill(t.Context(), dev, b.pattern, gpu.Buffer{}, 2), b.LoadSecond(b.pattern))
				must(t, p.Fill(t.Context(), dev, b.pattern, gpu.Buffer{}, 1), b.Load(b.pattern))
				b.wantPlantedFaultsFound(spec)
				if spec == "random" || spec != "ones" && w.SharePct != 40 {
					ns := timeRepetition(t, dev, b.cycle)
					rates += fmt.Sprintf("  %s %.2f TB/s %.1f Top/s", spec, b.cycle.Bytes/ns/1000, b.cycle.FLOPs/ns/1000)
					b.wantVerify(spec+" after many launches", results.Some[int64](0))
				}
			}
			t.Log(strings.NewReplacer(" 0.00 TB/s", "", " 0.0 Top/s", "").Replace(w.Name + rates))
		})
	}
}

// BenchmarkWorkloads reports each workload's rate on 1 GiB of random data, and how long it takes to load and verify.
// Each is timed by the card for a fixed while, so run it with -test.benchtime=1x.
func BenchmarkWorkloads(b *testing.B) {
	for _, w := range All() {
		b.Run(w.Name, func(b *testing.B) {
			dev := gputest.Open(b)
			skipIfRefused(b, w, dev)
			work := open(b, dev, w, 1<<30)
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
		reportRates(b, dev, Cycle{Steps: []gpu.Step{h.Step(1)}, FLOPs: h.Step(1).Model.FLOPs})
		must(b, h.Close())
	})
}

func reportRates(b *testing.B, dev gpu.Device, cycle Cycle) {
	ns := timeRepetition(b, dev, cycle)
	b.ReportMetric(ns, "ns/op")
	b.ReportMetric(cycle.Bytes/ns, "GB/s")
	b.ReportMetric(cycle.FLOPs/ns, "GFLOPS")
}

// timeRepetition gives nanoseconds.
func timeRepetition(b testing.TB, dev gpu.Device, cycle Cycle) float64 {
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
	return float64(took.Nanoseconds()) / reps
}
