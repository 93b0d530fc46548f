package perf

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

const (
	// AllDispatchTests is the mask of every test.
	AllDispatchTests = 0x3ff
	maxBurst         = 10_000
	anyOrderStreams  = 4
	dispatchWarmups  = 20
	// A long graph has this many launches whatever the burst, and is timed longGraphThinning times less often.
	longGraphLaunches = 1000
	longGraphThinning = 100
)

// DispatchOptions are the settings of Dispatch.
type DispatchOptions struct {
	// Count bursts are timed, each of Burst launches and one wait.
	Count, Burst int
	// Tests is a mask of the bits in dispatchTests.
	Tests int
	// QueueWait makes the active waits wait for the stream, not for an event.
	QueueWait bool
	// AnyOrder spreads a burst over several streams.
	AnyOrder bool
	// SystemScope launches a kernel that fences at system scope.
	SystemScope bool
	// CodeObjectPath is PTX or a cubin with the kernels of cuda/kernels/dispatch.cu.
	CodeObjectPath string
	codeObject     []byte
	// Gnuplot also writes each test's samples to TEST.dat.
	Gnuplot bool
}

// resolve refuses values that are out of range, and reads the code object.
func (o *DispatchOptions) resolve() (err error) {
	switch {
	case o.Burst < 1 || o.Burst > maxBurst:
		return results.BadInput.Errorf("--burst_count is %d: use a number from 1 to %d", o.Burst, maxBurst)
	case o.Tests < 1 || o.Tests > AllDispatchTests:
		return results.BadInput.Errorf("--tests is %#x: use a mask from 0x1 to %#x; --help lists the bits", o.Tests, AllDispatchTests)
	case o.CodeObjectPath != "":
		const remedy = "give the dispatch.ptx of an earlier run, or a cubin made from it"
		if o.codeObject, err = results.ReadWhole(o.CodeObjectPath, remedy); err != nil {
			return fmt.Errorf("--code_object: %w", err)
		} else if len(o.codeObject) == 0 {
			return results.BadInput.Errorf("--code_object: %s is empty; %s", o.CodeObjectPath, remedy)
		}
	}
	return checkCount("--dispatch_count", o.Count, 1)
}

// dispatchTests are in the order of their bits. The first six are the original's.
var dispatchTests = []dispatchTest{
	{name: "high-level-active", path: buildEachTime},
	{name: "high-level-blocked", path: buildEachTime, blocked: true},
	{name: "raw-active", path: prebuilt},
	{name: "raw-blocked", path: prebuilt, blocked: true},
	{name: "code-object-completion", path: prebuiltWithEvents, fromFile: true},
	{name: "code-object-no-completion", path: prebuilt, fromFile: true},
	{name: "graph-active", path: graph},
	{name: "graph-blocked", path: graph, blocked: true},
	{name: "graph-long", path: graph, longStreams: 1},
	{name: "graph-wide", path: graph, longStreams: anyOrderStreams},
}

// A DispatchRow is the time from the first launch of a burst to the end of the wait for it, on the
// host's clock. The statistics leave out the outliers.
type DispatchRow struct {
	Simulated    bool          `csv:"simulated" json:"simulated"`
	Test         string        `csv:"test" json:"test"`
	Burst        int           `csv:"burst" json:"burst"`
	Streams      int           `csv:"streams" json:"streams"`
	Wait         string        `csv:"wait" json:"wait"`
	Scope        string        `csv:"scope" json:"scope"`
	N            int           `csv:"n" json:"n"`
	Outliers     int           `csv:"outliers" json:"outliers"`
	MeanUS       results.Float `csv:"mean_us" json:"mean_us"`
	P50US        results.Float `csv:"p50_us" json:"p50_us"`
	P95US        results.Float `csv:"p95_us" json:"p95_us"`
	P99US        results.Float `csv:"p99_us" json:"p99_us"`
	LaunchesPerS results.Float `csv:"launches_per_s" json:"launches_per_s"`
	// Unmarked counts the launches of a further, untimed burst that left no mark.
	Unmarked int    `csv:"unmarked" json:"unmarked"`
	Status   string `csv:"status" json:"status"`
}

// A dispatchSample is one timed burst.
type dispatchSample struct {
	Seconds float64
	Outlier bool
}

// params tells the row from others of the same test.
func (d DispatchRow) params() string {
	return fmt.Sprintf("burst=%d streams=%d wait=%s scope=%s", d.Burst, d.Streams, d.Wait, d.Scope)
}

func (d DispatchRow) metrics() []results.Metric {
	return metrics("dispatch", d.Test, d.params(), count("n", int64(d.N)), count("outliers", int64(d.Outliers)),
		figure{"mean", d.MeanUS, "us"}, figure{"p50", d.P50US, "us"}, figure{"p95", d.P95US, "us"}, figure{"p99", d.P99US, "us"},
		figure{"rate", d.LaunchesPerS, "launches/s"}, count("unmarked", int64(d.Unmarked)))
}

// Dispatch times the launch of empty kernels, and stores the results. With an error it still returns the tests that finished.
func Dispatch(ctx context.Context, target Target, opts DispatchOptions, version string) (rows []DispatchRow, err error) {
	if err := opts.resolve(); err != nil {
		return nil, err
	}
	err = Record(target, "dispatch", version, func(r *Recording) (failures error) {
		if opts.CodeObjectPath == "" {
			const name = "dispatch.ptx"
			opts.CodeObjectPath, opts.codeObject = filepath.Join(r.Out, name), cuda.DispatchPTX
			if err := r.AppendFile(name, opts.codeObject); err != nil {
				return err
			}
		}
		err := timeTests(ctx, r.dev, opts, func(row DispatchRow, samples []dispatchSample) error {
			if rows = append(rows, row); row.Status == statusFail {
				failures = errors.Join(failures, fmt.Errorf("%s: %d of %d launches left no mark; do not use its figures",
					row.Test, row.Unmarked, row.Burst))
			}
			err := errors.Join(r.store(row.metrics()), r.storeSamples(row, samples, len(rows) == 1))
			if err == nil && opts.Gnuplot {
				err = r.storeGnuplot(row, samples)
			}
			return err
		})
		return outcome(failures, err)
	})
	return rows, err
}

// timeTests times the selected tests, and hands each to done as it is ready. A launch that does not
// arrive makes a row FAIL, and is not an error.
func timeTests(ctx context.Context, dev gpu.Device, opts DispatchOptions, done func(DispatchRow, []dispatchSample) error) error {
	for i, test := range dispatchTests {
		if opts.Tests&(1<<i) == 0 {
			continue
		}
		plan := test.plan(opts)
		row := plan.row(dev.Properties())
		r := &rig{ctx: ctx, dev: dev}
		seconds := r.timeBursts(plan)
		if row.Unmarked = r.countUnmarked(plan); row.Unmarked > 0 {
			row.Status = statusFail
		}
		if err := r.release(); err != nil {
			return fmt.Errorf("%s: %w", test.name, err)
		}
		samples := row.summarize(seconds)
		if err := done(row, samples); err != nil {
			return err
		}
	}
	return nil
}

func (p burstPlan) row(card gpu.Properties) DispatchRow {
	row := DispatchRow{
		Simulated: card.Simulated, Test: p.name, Burst: p.Burst, Streams: p.streams,
		Wait: "event", Scope: "device", N: p.Count, Status: statusOK,
	}
	if p.QueueWait {
		row.Wait = "queue"
	}
	if p.SystemScope {
		row.Scope = "system"
	}
	return row
}

func (r *rig) timeBursts(plan burstPlan) []float64 {
	empty, clock := r.newBurst(plan, gpu.Buffer{}), r.dev.Clock()
	seconds := make([]float64, dispatchWarmups+plan.Count)
	for i := 0; i < len(seconds) && r.err == nil; i++ {
		start := clock.Now()
		r.err = empty.run()
		seconds[i] = (clock.Now() - start).Seconds()
		r.do(r.stopped)
	}
	return seconds[dispatchWarmups:]
}

// countUnmarked sends a burst down the same path, in which each launch marks a word of its own.
func (r *rig) countUnmarked(plan burstPlan) int {
	marks := r.alloc(gpu.OnDevice, 4*uint64(plan.Burst))
	r.fill(marks, poison)
	r.do(r.dev.Sync) // the burst's streams are not ordered after the fill
	r.do(r.newBurst(plan, marks).run)
	unmarked, _ := r.countWrong(marks, marked)
	return unmarked
}

// summarize makes one Tukey pass and fills in the statistics of what is left.
func (d *DispatchRow) summarize(seconds []float64) []dispatchSample {
	low, high := tukeyFences(sortedCopy(seconds))
	samples := make([]dispatchSample, len(seconds))
	var keptUS []float64
	for i, s := range seconds {
		if samples[i] = (dispatchSample{s, s < low || s > high}); !samples[i].Outlier {
			keptUS = append(keptUS, s/time.Microsecond.Seconds())
		}
	}
	keptUS = sortedCopy(keptUS)
	d.Outliers = len(seconds) - len(keptUS)
	d.MeanUS = results.Some(stat.Mean(keptUS, nil))
	d.P50US, d.P95US, d.P99US = results.Some(percentile(keptUS, 50)), results.Some(percentile(keptUS, 95)), results.Some(percentile(keptUS, 99))
	d.LaunchesPerS = results.Some(1e6 * float64(d.Burst) / d.MeanUS.Value)
	return samples
}
