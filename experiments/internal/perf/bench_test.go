package perf

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/workload"
	"github.com/flipwatt/flipwatt/results"
)

func benchRows(ctx context.Context, t *testing.T, dev gpu.Device, size uint64, opts BenchOptions, workloads ...workload.Workload) (rows []BenchRow, err error) {
	t.Helper()
	random, err := pattern.Parse("random", "")
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads {
		row, err := timeWorkload(ctx, dev, w, random, size, 1, opts)
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// scripted is a workload of three steps that says what it is told to.
type scripted struct {
	workload.Instance // for what bench does not call
	bytes, flops      float64
	onCard, onCPU     results.Int
	onStep            func()
	ran, misplaced    int
}

func (s *scripted) Cycle() workload.Cycle {
	cycle := workload.Cycle{Bytes: s.bytes, FLOPs: s.flops}
	for place := range 3 {
		cycle.Steps = append(cycle.Steps, gpu.Launch("test", "test", 1, gpu.Model{Bytes: s.bytes, FLOPs: s.flops, Apply: func(gpu.Memory) {
			if s.ran%3 != place {
				s.misplaced++
			}
			if s.ran++; s.onStep != nil {
				s.onStep()
			}
		}}))
	}
	return cycle
}

func (s *scripted) Load(gpu.Buffer) error                      { return nil }
func (s *scripted) Verify(gpu.Buffer) (results.Int, error)     { return s.onCard, nil }
func (s *scripted) CrossCheck(gpu.Buffer) (results.Int, error) { return s.onCPU, nil }
func (s *scripted) Close() error                               { return nil }

func (s *scripted) workload() workload.Workload {
	return workload.Workload{
		Name: "scripted", HostBytes: func(uint64) uint64 { return 0 },
		Open: func(gpu.Device, uint64) (workload.Instance, error) { return s, nil },
	}
}

func (s *scripted) row(t *testing.T, opts BenchOptions) BenchRow {
	t.Helper()
	rows, err := benchRows(context.Background(), t, checkNoLeak(t, sim.New(sim.Options{})), 16, opts, s.workload())
	if err != nil {
		t.Fatal(err)
	}
	return rows[0]
}

func checkNear(t *testing.T, name string, got results.Float, want float64) {
	t.Helper()
	if !(math.Abs(got.Float64()/want-1) < 1e-3) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestBenchTimesExactlyTheLaunchesAskedFor(t *testing.T) {
	// The simulator moves 3020 GB/s. 100 launches of this size are timed in several pieces.
	for _, c := range []struct{ warmup, iters, ran int }{{0, 1, 3}, {5, 20, 27}, {1, 2, 3}, {0, 100, 102}} {
		s := &scripted{bytes: 3.02e9}
		row := s.row(t, BenchOptions{Warmup: c.warmup, Iters: c.iters})
		if s.ran != c.ran || s.misplaced > 0 {
			t.Errorf("%+v: %d launches, %d out of order", c, s.ran, s.misplaced)
		}
		checkNear(t, "ms", row.MS, 1)
		checkNear(t, "GB/s", row.GBps, 3020)
		checkNear(t, "share", row.PeakGBpsPct, 100*3020/3352.32)
		if row.GFLOPS.Known || row.PeakGFLOPSPct.Known || row.SMMHz.Known {
			t.Errorf("figures of arithmetic in %+v", row)
		}
	}
}

func TestShareOfPeakFLOPSUsesTheMeasuredClock(t *testing.T) {
	row := (&scripted{flops: 62e9}).row(t, BenchOptions{Iters: 3})
	checkNear(t, "GFLOPS", row.GFLOPS, 62000)
	checkNear(t, "MHz", row.SMMHz, 1980)
	checkNear(t, "share", row.PeakGFLOPSPct, 100*62000/66908.16)
	if row.GBps.Known || row.PeakGBpsPct.Known {
		t.Errorf("figures of bandwidth in %+v", row)
	}
}

func TestPeakGFLOPSMatchesDatasheets(t *testing.T) {
	for name, c := range map[string]struct {
		major, minor, sms int
		mhz, tflops       float64
	}{
		"half a K80": {3, 7, 13, 875, 4.37}, "P100": {6, 0, 56, 1480, 10.6}, "GTX 1080": {6, 1, 20, 1733, 8.9}, "V100": {7, 0, 80, 1530, 15.7},
		"T4": {7, 5, 40, 1590, 8.1}, "A100": {8, 0, 108, 1410, 19.5}, "RTX 4090": {8, 9, 128, 2520, 82.6}, "H100": {9, 0, 132, 1980, 66.9},
		"unknown": {99, 0, 100, 1000, 0},
	} {
		if got := peakGFLOPS(gpu.Properties{Major: c.major, Minor: c.minor, SMs: c.sms}, c.mhz) / 1000; math.Abs(got-c.tflops) > 0.05 {
			t.Errorf("%s: %v TFLOPS, want %v", name, got, c.tflops)
		}
	}
}

func TestBenchStatusHearsBothChecks(t *testing.T) {
	none, some := results.Some[int64](0), results.Some[int64](2)
	for _, c := range []struct {
		onCard, onCPU results.Int
		crossCheck    bool
		want          string
	}{
		{none, none, true, statusOK}, {some, none, false, statusFail}, {none, some, true, statusFail},
		{none, some, false, statusOK}, {results.Int{}, results.Int{}, true, statusUnverified},
	} {
		work := &scripted{flops: 62e9, onCard: c.onCard, onCPU: c.onCPU}
		if row := work.row(t, BenchOptions{Iters: 1, CrossCheck: c.crossCheck}); row.Status != c.want {
			t.Errorf("%+v: %s", c, row.Status)
		}
	}
}

func TestPlantedCorruptionFailsBench(t *testing.T) {
	const size = 64 << 10
	for _, w := range workload.All() {
		t.Run(w.Name, func(t *testing.T) {
			// Only the timed work is corrupted: it is what runs between Load and Verify, beside the clock probe.
			var timing bool
			card := checkNoLeak(t, sim.New(sim.Options{Corrupt: func(s gpu.Step) bool { return timing && s.Entry != "perf_clock" }}))
			open := w.Open
			w.Open = func(dev gpu.Device, size uint64) (workload.Instance, error) {
				instance, err := open(dev, size)
				return watched{instance, &timing}, err
			}
			want := statusFail
			if w.Name == "launch" {
				want = statusOK // it has no output to corrupt
			}
			rows, err := benchRows(context.Background(), t, card, size, BenchOptions{Iters: 1}, w)
			if err != nil || rows[0].Status != want {
				t.Errorf("error %v and %+v", err, rows)
			}
		})
	}
}

type watched struct {
	workload.Instance
	timing *bool
}

func (w watched) Load(pattern gpu.Buffer) error {
	defer func() { *w.timing = true }()
	return w.Instance.Load(pattern)
}

func (w watched) Verify(pattern gpu.Buffer) (results.Int, error) {
	*w.timing = false
	return w.Instance.Verify(pattern)
}

func TestBenchGivesTheClockOfItsOwnWork(t *testing.T) {
	products, _ := workload.Lookup("mma-bf16")
	unlimited := sim.New(sim.Options{PowerLimitW: 2000}) // at 700 W, random data would hold the clock back
	rows, err := benchRows(context.Background(), t, unlimited, 1<<20, BenchOptions{Iters: 20}, products)
	if err != nil || math.Abs(rows[0].SMMHz.Float64()-1860) > 2 {
		t.Errorf("%+v, %v", rows, err)
	}
}

func TestLongBenchStopsSoon(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	card := checkNoLeak(t, sim.New(sim.Options{}))
	_, err := benchRows(ctx, t, card, 16, BenchOptions{Iters: maxCount}, (&scripted{bytes: 2 << 30, onStep: cancel}).workload())
	if !errors.Is(err, results.Stopped) || card.Now() > time.Second {
		t.Errorf("error %v after %v of simulated time", err, card.Now())
	}
}

func TestEnergyComesFromTheSoundTrialsOfTheSameWork(t *testing.T) {
	trial := func(workload, pattern string, bytes int64, watts float64, flags ...string) results.Trial {
		return results.Trial{
			Workload: workload, Pattern: pattern, Bytes: results.Some(bytes), Flags: flags,
			PowerW: results.Some(watts), PJPerBit: results.Some(watts / 10), UJPerLaunch: results.Some(watts * 10),
		}
	}
	row := BenchRow{Workload: "copy", Pattern: "ones", Bytes: 16}
	row.addEnergy([]results.Trial{
		trial("copy", "ones", 16, 100), trial("copy", "ones", 16, 300, results.FlagThrottled),
		trial("copy", "ones", 16, math.NaN(), results.FlagSensorFault, results.FlagThrottled),
		trial("copy", "ones", 16, 900, results.FlagAbandoned, results.FlagOutsideBand), trial("copy", "ones", 16, 900, results.FlagMismatch),
		trial("add", "ones", 16, 900), trial("copy", "zeros", 16, 900), trial("copy", "ones", 32, 900),
	})
	checkNear(t, "W", row.PowerW, 200)
	checkNear(t, "pJ/bit", row.PJPerBit, 20)
	checkNear(t, "µJ", row.UJPerLaunch, 2000)
	if flags, _ := row.Flags.MarshalCSV(); row.PJPerFLOP.Known || flags != "mismatch|sensor_fault|throttled" {
		t.Errorf("%+v", row)
	}
}
