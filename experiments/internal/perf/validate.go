package perf

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// The verdicts on a check, with StatusFail. A check is skipped after one that broke.
const (
	statusPass = "PASS"
	statusSkip = "SKIP"
)

const (
	fullBufferBytes = 1 << 30
	vectorBytes     = 4 << 20
	shownMismatches = 5
)

// A Check is one of the six checks of Validate.
type Check struct {
	Simulated bool   `csv:"simulated" json:"simulated"`
	Number    int    `csv:"check" json:"check"`
	Name      string `csv:"name" json:"name"`
	Status    string `csv:"status" json:"status"`
	// Detail is what the check found, a line for each thing.
	Detail string `csv:"detail" json:"detail"`

	figures []results.Metric
}

// CheckMetrics returns the check's figures, and whether it failed.
func CheckMetrics(c Check) []results.Metric {
	if c.Status == statusSkip {
		return nil
	}
	var failed int64
	if c.Status == StatusFail {
		failed = 1
	}
	return append(metrics("validate", c.Name, "", count("failed", failed)), c.figures...)
}

func (c *Check) say(format string, args ...any) {
	if c.Detail != "" {
		c.Detail += "\n"
	}
	c.Detail += fmt.Sprintf(format, args...)
}

func (c *Check) fail(format string, args ...any) {
	c.Status = StatusFail
	c.say(format, args...)
}

type validation struct {
	rig
	cards       []gpu.Properties
	bufferBytes uint64
	a, b, sum   gpu.Buffer
}

// Validate checks that dev works, and describes cards, which are all that the machine has. It always
// returns six checks. Wrong data makes a check FAIL; the error is for one that could not finish.
func Validate(ctx context.Context, dev gpu.Device, cards []gpu.Properties) (checks []Check, err error) {
	v := &validation{rig: rig{ctx: ctx, dev: dev}, cards: cards}
	defer v.release(&err)
	for i, step := range []struct {
		name string
		run  func(*Check) error
	}{{"devices", v.devices}, {"allocate", v.allocate}, {"upload", v.upload}, {"kernel", v.add}, {"download", v.download}, {"bandwidth", v.bandwidth}} {
		check := Check{Simulated: dev.Properties().Simulated, Number: i + 1, Name: step.name, Status: statusSkip}
		if err == nil {
			err = stopped(ctx)
		}
		if err == nil {
			check.Status = statusPass
			if err = step.run(&check); errors.Is(err, results.Stopped) && check.Status == statusPass {
				check.Status = statusSkip
			} else if err != nil {
				check.fail("%v", err)
			}
		}
		checks = append(checks, check)
	}
	return checks, err
}

func (v *validation) devices(c *Check) error {
	tested := v.dev.Properties()
	c.say("%d found, testing GPU %d", len(v.cards), tested.Ordinal)
	for _, card := range v.cards {
		c.say("GPU %d: %s, %s", card.Ordinal, card.Name, card.UUID)
		c.say("  compute capability %d.%d, %d SMs at %s", card.Major, card.Minor, card.SMs, told("%.0f MHz", card.SMClockMHz))
		c.say("  %s of memory at %s on %s, peak bandwidth %s", humanize.IBytes(card.TotalBytes),
			told("%.0f MHz", card.MemClockMHz), told("%.0f bits", float64(card.BusWidthBits)), told("%.1f GB/s", card.PeakGBps()))
	}
	if tested.SMs == 0 || tested.TotalBytes == 0 {
		c.fail("the driver reports no SMs or no memory for GPU %d", tested.Ordinal)
	}
	c.figures = metrics("validate", c.Name, "", count("devices", int64(len(v.cards))))
	if peak := tested.PeakGBps(); peak > 0 {
		c.figures = append(c.figures, metrics("validate", c.Name, "", figure{"peak_gbps", results.Some(peak), "GB/s"})...)
	}
	return nil
}

// told formats a property, of which 0 means that the driver does not tell it.
func told(format string, value float64) string {
	if value == 0 {
		return "(unknown)"
	}
	return fmt.Sprintf(format, value)
}

// allocate holds three large buffers at once, and settles the size that bandwidth uses.
func (v *validation) allocate(c *Check) (err error) {
	free, err := v.dev.FreeBytes()
	if err != nil {
		return err
	}
	// The rest is for the vectors, and for what the driver takes as kernels load.
	for v.bufferBytes = fullBufferBytes; v.bufferBytes > vectorBytes && 3*v.bufferBytes > free/5*4; {
		v.bufferBytes /= 2
	}
	large := &rig{ctx: v.ctx, dev: v.dev}
	defer large.release(&err)
	for range 3 {
		if _, err := large.alloc(gpu.OnDevice, v.bufferBytes); err != nil {
			return err
		}
	}
	c.say("3 buffers of %s", humanize.IBytes(v.bufferBytes))
	if v.bufferBytes < fullBufferBytes {
		c.say("scaled down from %s, because only %s is free", humanize.IBytes(fullBufferBytes), humanize.IBytes(free))
	}
	return nil
}

// multiples is the floats 0, k, 2k and so on. They are exact, and so are their sums, and no two are
// alike: a word in the wrong place is a wrong word.
func multiples(k int) func(int) uint32 {
	return func(i int) uint32 { return math.Float32bits(float32(k * i)) }
}

func (v *validation) upload(c *Check) error {
	host, err := v.alloc(gpu.Pageable, vectorBytes)
	if err != nil {
		return err
	}
	c.say("2 vectors of %d floats, read back", host.Words())
	for _, vector := range []struct {
		buffer *gpu.Buffer
		word   func(int) uint32
	}{{&v.a, multiples(1)}, {&v.b, multiples(2)}, {&v.sum, poison}} {
		if *vector.buffer, err = v.alloc(gpu.OnDevice, vectorBytes); err != nil {
			return err
		}
		if err := v.fill(host, vector.word); err != nil {
			return err
		}
		if err := gpu.Do(v.dev, gpu.Copy(*vector.buffer, host)); err != nil {
			return err
		}
	}
	if err := v.expect(c, v.a, multiples(1)); err != nil {
		return err
	}
	return v.expect(c, v.b, multiples(2))
}

func (v *validation) add(c *Check) error {
	step := addStep(v.sum, v.a, v.b)
	c.say("vector add on %d blocks of %d threads", step.Grid[0], step.Block[0])
	return gpu.Do(v.dev, step)
}

func (v *validation) download(c *Check) error {
	host, err := v.alloc(gpu.Pageable, vectorBytes)
	if err != nil {
		return err
	}
	if err := gpu.Do(v.dev, gpu.Copy(host, v.sum)); err != nil {
		return err
	}
	c.say("%d sums compared with the CPU's", host.Words())
	return v.expect(c, host, multiples(3))
}

// expect fails the check, and shows the first mismatches, unless b holds the floats wanted.
func (v *validation) expect(c *Check, b gpu.Buffer, want func(int) uint32) error {
	got, err := v.words(b)
	wrong := 0
	for i, word := range got {
		if word == want(i) {
			continue
		}
		if wrong++; wrong <= shownMismatches {
			c.say("mismatch at [%d]: got %v, expected %v", i, math.Float32frombits(word), math.Float32frombits(want(i)))
		}
	}
	if wrong > 0 {
		c.fail("%d of %d are wrong", wrong, len(got))
	}
	return err
}

// bandwidthTests are the workloads that the last check times, with their launches.
var bandwidthTests = []struct {
	label, workload string
	opts            BenchOptions
}{
	{"kernel, read + write", "scale", BenchOptions{Warmup: 1, Iters: 10}},
	{"upload, pageable", "upload-pageable", BenchOptions{Iters: 1}},
	{"download, pageable", "download-pageable", BenchOptions{Iters: 1}},
	{"upload, pinned", "upload", BenchOptions{Warmup: 1, Iters: 3}},
	{"download, pinned", "download", BenchOptions{Warmup: 1, Iters: 3}},
}

func (v *validation) bandwidth(c *Check) error {
	random, err := pattern.Parse("random", "")
	if err != nil {
		return err
	}
	c.say("%s of random data, verified", humanize.IBytes(v.bufferBytes))
	for _, test := range bandwidthTests {
		w, _ := workload.Lookup(test.workload)
		err := Bench(v.ctx, v.dev, []workload.Workload{w}, random, v.bufferBytes, 1, test.opts, func(row BenchRow) error {
			c.addBandwidth(test.label, row)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Check) addBandwidth(label string, row BenchRow) {
	if row.Status != statusOK {
		c.fail("%-21s wrong words: %v", label, row.Mismatches)
		return
	}
	share := ""
	if row.PeakGBpsPct.Known {
		share = fmt.Sprintf(", %.1f%% of peak", row.PeakGBpsPct.Value)
	}
	c.say("%-21s %7.1f GB/s%s", label, row.GBps.Float64(), share)
	c.figures = append(c.figures, metrics("validate", row.Workload, fmt.Sprintf("bytes=%d", row.Bytes),
		figure{"gbps", row.GBps, "GB/s"}, figure{"peak_gbps_pct", row.PeakGBpsPct, "%"})...)
}
