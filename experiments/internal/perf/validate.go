package perf

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/machine"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// The verdicts on a check, with statusFail. A check is skipped after one that broke.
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

// metrics are whether the check failed, and its figures.
func (c Check) metrics() []results.Metric {
	if c.Status == statusSkip {
		return nil
	}
	var failed int64
	if c.Status == statusFail {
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
	c.Status = statusFail
	c.say(format, args...)
}

type validation struct {
	rig
	cards       []machine.Card
	bufferBytes uint64
	a, b, sum   gpu.Buffer
}

// Validate runs the checks on a card and stores them. It fails unless all of them pass.
func Validate(ctx context.Context, target Target, version string) (checks []Check, err error) {
	err = Record(target, "validate", version, func(r *Recording) (err error) {
		cards := []machine.Card{r.card} // a simulated card is alone on its machine
		if !r.card.Properties.Simulated {
			if cards, err = machine.Select("all"); err != nil {
				return err
			}
		}
		checks, err = runChecks(ctx, r.dev, cards)
		failed := 0
		for _, check := range checks {
			err = errors.Join(err, r.store(check.metrics()))
			if check.Status == statusFail {
				failed++
			}
		}
		if failed > 0 && (err == nil || errors.Is(err, results.Stopped)) {
			err = fmt.Errorf("%d of %d checks failed: do not measure on this card, and tell whoever runs the machine", failed, len(checks))
		}
		return err
	})
	return checks, err
}

// runChecks checks that dev works, and describes cards, which are all that the machine has. It always
// returns six checks. Wrong data makes a check FAIL; the error is for one that could not finish.
func runChecks(ctx context.Context, dev gpu.Device, cards []machine.Card) (checks []Check, err error) {
	v := &validation{rig: rig{ctx: ctx, dev: dev}, cards: cards}
	for i, step := range []struct {
		name string
		run  func(*Check)
	}{{"devices", v.devices}, {"allocate", v.allocate}, {"upload", v.upload}, {"kernel", v.add}, {"download", v.download}, {"bandwidth", v.bandwidth}} {
		check := Check{Simulated: dev.Properties().Simulated, Number: i + 1, Name: step.name, Status: statusSkip}
		if v.do(v.stopped); v.err == nil {
			check.Status = statusPass
			if step.run(&check); errors.Is(v.err, results.Stopped) && check.Status == statusPass {
				check.Status = statusSkip
			} else if v.err != nil {
				check.fail("%v", v.err)
			}
		}
		checks = append(checks, check)
	}
	return checks, v.release()
}

func (v *validation) devices(c *Check) {
	tested := v.dev.Properties()
	c.say("%d found, testing GPU %d", len(v.cards), tested.Ordinal)
	for _, listed := range v.cards {
		card := listed.Properties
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
}

// told formats a property, of which 0 means that the driver does not tell it.
func told(format string, value float64) string {
	if value == 0 {
		return "(unknown)"
	}
	return fmt.Sprintf(format, value)
}

// allocate holds three large buffers at once, and settles the size that bandwidth uses.
func (v *validation) allocate(c *Check) {
	free, err := v.dev.FreeBytes()
	// The rest is for the vectors, and for what the driver takes as kernels load.
	for v.bufferBytes = fullBufferBytes; v.bufferBytes > vectorBytes && 3*v.bufferBytes > free/5*4; {
		v.bufferBytes /= 2
	}
	large := &rig{dev: v.dev, err: err}
	for range 3 {
		large.alloc(gpu.OnDevice, v.bufferBytes)
	}
	if v.err = large.release(); v.err != nil {
		return
	}
	c.say("3 buffers of %s", humanize.IBytes(v.bufferBytes))
	if v.bufferBytes < fullBufferBytes {
		c.say("scaled down from %s, because only %s is free", humanize.IBytes(fullBufferBytes), humanize.IBytes(free))
	}
}

// multiples is the floats 0, k, 2k and so on. They are exact, and so are their sums, and no two are
// alike: a word in the wrong place is a wrong word.
func multiples(k int) func(int) uint32 {
	return func(i int) uint32 { return math.Float32bits(float32(k * i)) }
}

func (v *validation) upload(c *Check) {
	host := v.alloc(gpu.Pageable, vectorBytes)
	c.say("2 vectors of %d floats, read back", host.Words())
	send := func(word func(int) uint32) gpu.Buffer {
		vector := v.alloc(gpu.OnDevice, vectorBytes)
		v.fill(host, word)
		v.run(gpu.Copy(vector, host))
		return vector
	}
	v.a, v.b, v.sum = send(multiples(1)), send(multiples(2)), send(poison)
	v.expect(c, v.a, multiples(1))
	v.expect(c, v.b, multiples(2))
}

func (v *validation) add(c *Check) {
	step := addStep(v.sum, v.a, v.b)
	c.say("vector add on %d blocks of %d threads", step.Grid[0], step.Block[0])
	v.run(step)
}

func (v *validation) download(c *Check) {
	host := v.alloc(gpu.Pageable, vectorBytes)
	if v.run(gpu.Copy(host, v.sum)); v.err == nil {
		c.say("%d sums compared with the CPU's", host.Words())
	}
	v.expect(c, host, multiples(3))
}

// expect fails the check, and shows the first mismatches, unless b holds the floats wanted.
func (v *validation) expect(c *Check, b gpu.Buffer, want func(int) uint32) {
	wrong := 0
	v.scan(b, func(i int, word uint32) {
		if word == want(i) {
			return
		}
		if wrong++; wrong <= shownMismatches {
			c.say("mismatch at [%d]: got %v, expected %v", i, math.Float32frombits(word), math.Float32frombits(want(i)))
		}
	})
	if wrong > 0 {
		c.fail("%d of %d are wrong", wrong, b.Words())
	}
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

func (v *validation) bandwidth(c *Check) {
	var random pattern.Pattern
	random, v.err = pattern.Parse("random", "")
	c.say("%s of random data, verified", humanize.IBytes(v.bufferBytes))
	for i := 0; i < len(bandwidthTests) && v.err == nil; i++ {
		test := bandwidthTests[i]
		w, _ := workload.Lookup(test.workload)
		var row BenchRow
		if row, v.err = timeWorkload(v.ctx, v.dev, w, random, v.bufferBytes, 1, test.opts); v.err == nil {
			c.addBandwidth(test.label, row)
		}
	}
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
