package perf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/campaign"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/stop"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

// BenchOptions are the settings of Bench.
type BenchOptions struct {
	// Warmup launches are not timed; Iters launches are.
	Warmup, Iters int
	// CrossCheck has the CPU check the output as well as the card.
	CrossCheck bool
}

// CheckBench refuses counts that are out of range.
func CheckBench(o BenchOptions) error {
	return errors.Join(checkCount("--warmup", o.Warmup, 0), checkCount("--iters", o.Iters, 1))
}

// The verdicts on timed work.
const (
	statusOK         = "OK"
	statusFail       = "FAIL"
	statusUnverified = "UNVERIFIED"
)

// A BenchRow is the speed of one workload on one pattern. The energy figures come from addEnergy.
type BenchRow struct {
	Simulated bool   `csv:"simulated" json:"simulated"`
	Workload  string `csv:"workload" json:"workload"`
	Pattern   string `csv:"pattern" json:"pattern"`
	Bytes     uint64 `csv:"bytes" json:"bytes"`
	Iters     int    `csv:"iters" json:"iters"`

	MS            results.Float `csv:"ms" json:"ms"`
	GBps          results.Float `csv:"gbps" json:"gbps"`
	PeakGBpsPct   results.Float `csv:"peak_gbps_pct" json:"peak_gbps_pct"`
	GFLOPS        results.Float `csv:"gflops" json:"gflops"`
	PeakGFLOPSPct results.Float `csv:"peak_gflops_pct" json:"peak_gflops_pct"`
	SMMHz         results.Float `csv:"sm_mhz" json:"sm_mhz"`

	PowerW      results.Float `csv:"power_w" json:"power_w"`
	PJPerBit    results.Float `csv:"pj_per_bit" json:"pj_per_bit"`
	PJPerFLOP   results.Float `csv:"pj_per_flop" json:"pj_per_flop"`
	UJPerLaunch results.Float `csv:"uj_per_launch" json:"uj_per_launch"`
	Flags       results.Flags `csv:"flags" json:"flags"`

	Mismatches    results.Int `csv:"mismatches" json:"mismatches"`
	CPUMismatches results.Int `csv:"cpu_mismatches" json:"cpu_mismatches"`
	Status        string      `csv:"status" json:"status"`
}

func (b BenchRow) metrics() []results.Metric {
	return metrics("bench", b.Workload, fmt.Sprintf("pattern=%s bytes=%d", b.Pattern, b.Bytes),
		figure{"ms", b.MS, "ms"}, figure{"gbps", b.GBps, "GB/s"}, figure{"peak_gbps_pct", b.PeakGBpsPct, "%"},
		figure{"gflops", b.GFLOPS, "GFLOPS"}, figure{"peak_gflops_pct", b.PeakGFLOPSPct, "%"}, figure{"sm_mhz", b.SMMHz, "MHz"},
		figure{"power_w", b.PowerW, "W"}, figure{"pj_per_bit", b.PJPerBit, "pJ/bit"},
		figure{"pj_per_flop", b.PJPerFLOP, "pJ/FLOP"}, figure{"uj_per_launch", b.UJPerLaunch, "uJ"},
		figure{"mismatches", results.Some(b.Mismatches.Float64()), "count"},
		figure{"cpu_mismatches", results.Some(b.CPUMismatches.Float64()), "count"})
}

func (b BenchRow) status() string {
	switch {
	case b.Mismatches.Value+b.CPUMismatches.Value > 0:
		return statusFail
	case !b.Mismatches.Known && b.Workload != workload.Launch:
		return statusUnverified
	default:
		return statusOK
	}
}

// Bench times and stores each of a campaign's workloads on each of its patterns and sizes, with the energy that the
// trials give. With an error it still returns the rows that finished.
func (r *Recording) Bench(ctx context.Context, c *campaign.Campaign, opts BenchOptions, trials []results.Trial) (rows []BenchRow, failures error) {
	total := len(c.Sizes) * len(c.Patterns) * len(c.Workloads)
	for _, size := range c.Sizes {
		for _, p := range c.Patterns {
			for _, w := range c.Workloads {
				row, err := timeWorkload(ctx, r.dev, w, campaign.PatternFor(w, p), size, c.Seed, opts)
				if errors.Is(err, results.Unsupported) {
					err = fmt.Errorf("%w; try a smaller --size", err)
				}
				if err != nil {
					return rows, outcome(failures, err)
				}
				row.addEnergy(trials)
				rows = append(rows, row)
				r.logf("[%d/%d] %s on %s: %s", len(rows), total, row.Workload, row.Pattern, row.Status)
				if row.Status == statusFail {
					failures = errors.Join(failures, fmt.Errorf("%s on %s gave wrong output: do not use its figures, and check the card with 'flipwatt validate'", row.Workload, row.Pattern))
				}
				if err := r.store(row.metrics()); err != nil {
					return rows, outcome(failures, err)
				}
			}
		}
	}
	return rows, failures
}

// timeWorkload times a workload on a pattern of size bytes. Wrong output makes the row FAIL, and is not an error.
func timeWorkload(ctx context.Context, dev gpu.Device, w workload.Workload, p pattern.Pattern, size, seed uint64, opts BenchOptions) (BenchRow, error) {
	row := BenchRow{Simulated: dev.Properties().Simulated, Workload: w.Name, Pattern: p.Name(), Bytes: size, Iters: opts.Iters}
	r := &rig{ctx: ctx, dev: dev}
	p, r.err = p.As(w.Type)
	data := r.alloc(gpu.OnDevice, size)
	r.fillPattern(data, p, seed)
	row.measure(r, w, data, p, seed, opts)
	if err := r.release(); err != nil {
		return row, fmt.Errorf("%s: %w", w.Name, err)
	}
	row.Status = row.status()
	return row, nil
}

func (r *rig) fillPattern(dst gpu.Buffer, p pattern.Pattern, seed uint64) {
	brief := &rig{dev: r.dev, err: r.err}
	var scratch gpu.Buffer
	if p.Costly() {
		scratch = brief.alloc(gpu.OnDevice, dst.Bytes)
	}
	brief.do(func() error { return stop.Explain(r.ctx, p.Fill(r.ctx, r.dev, dst, scratch, seed)) })
	r.err = brief.release()
}

func (b *BenchRow) measure(r *rig, w workload.Workload, data gpu.Buffer, p pattern.Pattern, seed uint64, opts BenchOptions) {
	r.do(r.stopped)
	instance := own(r, func() (workload.Instance, error) { return w.Open(r.dev, data.Bytes) })
	if w.Paired { // its second operand borrows the buffer
		r.fillPattern(data, p, workload.SecondSeed(seed))
		r.do(func() error { return instance.LoadSecond(data) })
		r.fillPattern(data, p, seed)
	}
	if r.do(func() error { return instance.Load(data) }); r.err != nil {
		return
	}
	l := &loop{rig: r, Cycle: instance.Cycle(), overBus: w.HostBytes(data.Bytes) > 0}
	b.time(l, opts)
	l.run((len(l.Steps) - l.done%len(l.Steps)) % len(l.Steps)) // on to where the workload can be verified
	if r.err == nil {
		b.Mismatches, r.err = instance.Verify(data)
	}
	if r.err == nil && opts.CrossCheck {
		b.CPUMismatches, r.err = instance.CrossCheck(data)
	}
}

func (b *BenchRow) time(l *loop, opts BenchOptions) {
	l.run(opts.Warmup)
	elapsed, mhz := l.run(opts.Iters)
	card, iters := l.rig.dev.Properties(), float64(opts.Iters)
	b.MS = results.Some(milliseconds(elapsed) / iters)
	if l.Bytes > 0 {
		b.GBps = results.Some(billionsPerSecond(l.Bytes*iters, elapsed))
	}
	// The peaks that are known are those of main memory and of FP32.
	model := l.Steps[0].Model
	if !l.overBus && cmp.Or(model.Level, gpu.MainMemory) == gpu.MainMemory {
		b.PeakGBpsPct = results.Some(100 * b.GBps.Float64() / card.PeakGBps())
	}
	if l.FLOPs == 0 {
		return
	}
	b.GFLOPS = results.Some(billionsPerSecond(l.FLOPs*iters, elapsed))
	if mhz > 0 {
		b.SMMHz = results.Some(mhz)
		if cmp.Or(model.Unit, gpu.FP32) == gpu.FP32 {
			b.PeakGFLOPSPct = results.Some(100 * b.GFLOPS.Float64() / peakGFLOPS(card, mhz))
		}
	}
}

// peakGFLOPS is what the card's FP32 lanes can do at a clock, or 0 for an unknown architecture.
func peakGFLOPS(card gpu.Properties, mhz float64) float64 {
	var lanesPerSM int
	switch capability := 10*card.Major + card.Minor; {
	case card.Major == 3:
		lanesPerSM = 192
	case capability == 60, card.Major == 7, capability == 80:
		lanesPerSM = 64
	case card.Major >= 5 && card.Major <= 12:
		lanesPerSM = 128
	}
	return float64(card.SMs*lanesPerSM) * 2 * mhz / 1000
}

// A loop runs any number of repetitions of a workload, keeping its place in the cycle.
type loop struct {
	rig *rig
	workload.Cycle
	overBus bool
	done    int
}

// run returns the card's time for n repetitions, and its true clock. Work that is queued cannot be called back, so a
// long run is timed in pieces, between which it can be stopped.
func (l *loop) run(n int) (total time.Duration, mhz float64) {
	var cycles float64
	for n > 0 && l.rig.err == nil {
		steps := make([]gpu.Step, min(n, l.pieceReps()))
		for i := range steps {
			steps[i] = l.Steps[(l.done+i)%len(l.Steps)]
		}
		elapsed, mhz := l.rig.clockOnce(l.Mode, steps...)
		total, cycles, n, l.done = total+elapsed, cycles+mhz*elapsed.Seconds(), n-len(steps), l.done+len(steps)
	}
	return total, cycles / total.Seconds()
}

// pieceReps is as many repetitions as a slow card does in about a second.
func (l *loop) pieceReps() int {
	const launchS, flopsPerS = 200e-6, 2e12
	bytesPerS := 100e9
	if l.overBus {
		bytesPerS = 1e9
	}
	return max(1, int(1/(launchS+l.Bytes/bytesPerS+l.FLOPs/flopsPerS)))
}
