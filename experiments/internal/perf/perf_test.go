package perf

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

//go:embed testdata/perf_workload-h100.log
var originalLog string

var measuredField = regexp.MustCompile(`\b(\w*ms|mean|p50|p95|gflops|kps|gbps|min|median|sm|cc)=\d+(\.\d+)?`)

// shape blanks out the device and each measured number, and keeps the number of decimals.
func shape(log string) string {
	log = regexp.MustCompile(`device=.* cc=`).ReplaceAllString(log, "device= cc=")
	return measuredField.ReplaceAllStringFunc(log, func(field string) string {
		key, value, _ := strings.Cut(field, "=")
		_, decimals, _ := strings.Cut(value, ".")
		return key + "=N." + strings.Repeat("n", len(decimals))
	})
}

// checkAgainstOriginal requires the original's lines, order, number formats and checksums.
func checkAgainstOriginal(t *testing.T, dev gpu.Device) string {
	t.Helper()
	var log strings.Builder
	found, err := Run(t.Context(), dev, time.Second, Options{}, &log)
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	parsed, err := foreign.ParsePerfLog(found.Lines, "log")
	original, _ := foreign.ParsePerfLog([]byte(originalLog), "original")
	if err != nil || string(found.Lines) != log.String() || len(parsed.Metrics) != len(original.Metrics) {
		t.Errorf("Run returned\n%swith %v, %v", found.Lines, parsed.Metrics, err)
	}
	if got, want := shape(log.String()), shape(originalLog); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	return log.String()
}

// checkNoLeak fails the test if the card's memory is not all free at its end.
func checkNoLeak(t *testing.T, card *sim.Card) *sim.Card {
	t.Cleanup(func() {
		if free, _ := card.FreeBytes(); free != card.Properties().TotalBytes {
			t.Errorf("%d bytes are still allocated", card.Properties().TotalBytes-free)
		}
	})
	return card
}

func TestLinesMatchTheOriginal(t *testing.T) {
	log := checkAgainstOriginal(t, checkNoLeak(t, sim.New(sim.Options{})))
	if !strings.Contains(log, "simulated") || !strings.Contains(log, "PERF init_ms=1000.000\n") {
		t.Errorf("no label or a wrong init time:\n%s", log)
	}
}

func TestOptionsShowInTheLines(t *testing.T) {
	var log strings.Builder
	if _, err := Run(t.Context(), sim.New(sim.Options{}), 0, Options{WarmLaunches: 300, ThroughputLaunches: 7, NoClock64: true}, &log); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"n_warm=300 n_malloc=50 n_thru=7 ", "launch_warm n=300 ", "throughput n=7 ", "clock64 available=0 min=0 median=0\n"} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("no %q in\n%s", want, &log)
		}
	}
}

// nth picks the nth run, from 1, of a kernel.
func nth(entry string, n int) func(gpu.Step) bool {
	return func(s gpu.Step) bool {
		if s.Entry != entry {
			return false
		}
		n--
		return n == 0
	}
}

func copying(dst gpu.Space, bytes uint64) func(gpu.Step) bool {
	return func(s gpu.Step) bool { return s.Entry == "" && s.Dst.Space == dst && s.Dst.Bytes == bytes }
}

func TestPlantedCorruptionFailsRun(t *testing.T) {
	type plant struct {
		name, counts string
		corrupt      func(gpu.Step) bool
	}
	plants := []plant{
		{"first launch", "copy_bad=0 bad=1", nth("perf_pattern", 1)},
		{"warm launch", "copy_bad=0 bad=1", nth("perf_pattern", 1+DefaultWarmLaunches)},
		{"throughput", "copy_bad=0 bad=1", nth("perf_pattern", 2+DefaultWarmLaunches)},
		{"timed chain", "copy_bad=0 bad=1", nth("perf_chain", 1)},
		{"counting chain", "copy_bad=0 bad=1", nth("perf_chain", 2)},
		{"clock probe", "copy_bad=0 bad=1", nth("perf_clock", 1)},
		{"upload", "copy_bad=1 bad=0", copying(gpu.OnDevice, copySizes[1])},
	}
	for _, size := range copySizes {
		plants = append(plants, plant{"download", "copy_bad=1 bad=0", copying(gpu.Pageable, size)})
	}
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			var log strings.Builder
			_, err := Run(t.Context(), sim.New(sim.Options{Corrupt: p.corrupt}), 0, Options{}, &log)
			if err == nil || !strings.HasSuffix(log.String(), p.counts+"\nPERF STATUS FAIL\n") {
				t.Errorf("error %v after\n%s", err, &log)
			}
		})
	}
}

// editing is a device that changes each step before it prepares it.
type editing struct {
	gpu.Device
	edit func(gpu.Step) gpu.Step
}

func (e editing) Prepare(mode gpu.Mode, steps ...gpu.Step) (gpu.Batch, error) {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i] = e.edit(steps[i])
	}
	return e.Device.Prepare(mode, steps...)
}

func TestShortenedLoopFailsThoughItsChecksumHolds(t *testing.T) {
	halved := editing{sim.New(sim.Options{}), func(s gpu.Step) gpu.Step {
		if s.Entry != "perf_chain" {
			return s
		}
		return chain{s.Args[1].(uint32) / 2, s.Args[2].(float32), s.Args[3].(float32)}.step(s.Args[0].(gpu.Buffer))
	}}
	var log strings.Builder
	if _, err := Run(t.Context(), halved, 0, Options{}, &log); err == nil || !strings.Contains(log.String(), "fma=0.00999368541 ") {
		t.Errorf("error %v after\n%s", err, &log)
	}
}

func TestBrokenRunEndsInErrorAndFail(t *testing.T) {
	var log strings.Builder
	_, err := Run(t.Context(), sim.New(sim.Options{VanishAt: 6 * time.Millisecond}), 0, Options{}, &log)
	if err == nil || !strings.HasSuffix(log.String(), "PERF ERROR "+err.Error()+"\nPERF STATUS FAIL\n") {
		t.Errorf("error %v after\n%s", err, &log)
	}
}

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func TestRunStops(t *testing.T) {
	if _, err := Run(cancelled(), checkNoLeak(t, sim.New(sim.Options{})), 0, Options{}, io.Discard); !errors.Is(err, results.Stopped) {
		t.Errorf("got %v", err)
	}
}

func TestPercentileTakesTheNearestRank(t *testing.T) {
	samples := make([]float64, 50)
	for i := range samples {
		samples[i] = float64(i)
	}
	for pct, want := range map[float64]float64{0: 0, 50: 25, 95: 47, 99: 49, 100: 49} {
		if got := percentile(samples, pct); got != want {
			t.Errorf("p%v is %v, want %v", pct, got, want)
		}
	}
}

func TestChainsRoundOncePerStep(t *testing.T) {
	for _, c := range []chain{timedChain, clockChain} {
		var x float32
		exact, factor, addend := new(big.Float).SetPrec(200), big.NewFloat(float64(c.factor)), big.NewFloat(float64(c.addend))
		for step := range c.steps {
			exact.Add(exact.Mul(exact.SetFloat64(float64(x)), factor), addend)
			if exact.MinPrec() > 53 {
				t.Fatalf("%+v: step %d does not fit a float64", c, step)
			}
			x, _ = exact.Float32()
		}
		if got := math.Float32frombits(c.word()(0)); got != x {
			t.Errorf("%+v gives %v, want %v", c, got, x)
		}
	}
}
