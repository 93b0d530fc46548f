package perf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
	"github.com/flipwatt/flipwatt/results/foreign"
)

// The defaults of Options.
const (
	DefaultWarmLaunches       = 50
	DefaultThroughputLaunches = 100
)

// The fixed work behind the PERF lines. Changing any of it makes old logs incomparable.
const (
	mallocBytes   = 256 << 10
	mallocWarmups = 8
	mallocSamples = 50
	patternWords  = 32768
	copySamples   = 3
	clockBlocks   = 48
)

var (
	chainThreads uint64 = 8192
	copySizes           = []uint64{4 << 10, 256 << 10, 4 << 20, 16 << 20}
	timedChain          = chain{steps: 250_000, factor: 0.9999, addend: 1e-6}
	clockChain          = chain{steps: 10_000, factor: 0.9999, addend: 1e-6}
)

// Options are the settings of Run. The zero value gives the defaults.
type Options struct {
	// WarmLaunches are timed one by one, ThroughputLaunches as one burst.
	WarmLaunches, ThroughputLaunches int
	NoClock64                        bool
}

// Perf stores one pass through the suite in a run directory of its own.
func Perf(ctx context.Context, target Target, opts Options, version string, w io.Writer) error {
	if err := errors.Join(checkCount("--n-warm", opts.WarmLaunches, 0), checkCount("--n-thru", opts.ThroughputLaunches, 0)); err != nil {
		return err
	}
	var log Log
	err := Record(target, "perf", version, func(r *Recording) (err error) {
		log, err = Run(ctx, r.dev, r.init, opts, w)
		return errors.Join(err, log.Store(r.Writer))
	})
	if err != nil && len(log.Lines) == 0 && !errors.Is(err, results.BadInput) {
		writeFailure(w, err)
	}
	return err
}

// A Log is the lines of one pass through the suite, as far as it came.
type Log struct{ Lines []byte }

// Store puts the log in place of any earlier one, under w's last session; an empty log changes nothing.
// The lines come last, so that a kill in between leads to the suite being run again.
func (l Log) Store(w *results.Writer) error {
	if len(l.Lines) == 0 {
		return nil
	}
	log, err := foreign.ParsePerfLog(l.Lines, results.PerfLogFile)
	if err == nil {
		err = w.ReplaceMetrics(stamped(w.Manifest, log.Metrics))
	}
	if err != nil {
		return err
	}
	return foreign.StorePerfLog(w, l.Lines)
}

// Run measures the PERF lines, echoes each to w as it comes, and fails unless the last of them is
// PERF STATUS OK. init is the time that opening dev took; nothing may have run on it since, or the
// first-call figures are not cold. With the default options it takes a fraction of a second.
func Run(ctx context.Context, dev gpu.Device, init time.Duration, opts Options, w io.Writer) (Log, error) {
	opts.WarmLaunches = cmp.Or(opts.WarmLaunches, DefaultWarmLaunches)
	opts.ThroughputLaunches = cmp.Or(opts.ThroughputLaunches, DefaultThroughputLaunches)
	var lines bytes.Buffer
	s := &suite{rig: rig{ctx: ctx, dev: dev}, Options: opts, w: io.MultiWriter(&lines, w)}

	s.header(init)
	s.malloc()
	s.firstLaunch()
	s.warmLaunches()
	s.fma()
	s.throughput()
	s.copies()
	s.clock()
	err := s.verdict()
	return Log{lines.Bytes()}, cmp.Or(err, s.release())
}

// writeFailure ends a PERF log that err cut short.
func writeFailure(w io.Writer, err error) {
	fmt.Fprintf(w, "PERF ERROR %s\nPERF STATUS FAIL\n", strings.Join(strings.Fields(err.Error()), " "))
}

// A suite is one pass through the PERF lines.
type suite struct {
	rig
	Options
	w        io.Writer
	writeErr error

	pattern       gpu.Buffer
	patternLaunch gpu.Batch

	// The checksums are the last words that the card computed.
	fmaSum, patternSum  uint32
	badWords, badCopies int
}

func (s *suite) line(format string, args ...any) {
	if s.err == nil {
		_, err := fmt.Fprintf(s.w, "PERF "+format+"\n", args...)
		s.writeErr = cmp.Or(s.writeErr, err)
	}
}

func (s *suite) spreadLine(word string, samplesMS []float64) {
	sorted := sortedCopy(samplesMS)
	s.line("%s n=%d mean=%.3f p50=%.3f p95=%.3f", word, len(sorted),
		stat.Mean(sorted, nil), percentile(sorted, 50), percentile(sorted, 95))
}

func (s *suite) header(init time.Duration) {
	card := s.dev.Properties()
	sizes := make([]string, len(copySizes))
	for i, size := range copySizes {
		sizes[i] = strconv.FormatUint(size, 10)
	}
	s.line("device=%s cc=%d.%d sm=%d", card.Name, card.Major, card.Minor, card.SMs)
	s.line("init_ms=%.3f", milliseconds(init))
	s.line("run_cfg n_warm=%d n_malloc=%d n_thru=%d sizes=%s", s.WarmLaunches, mallocSamples, s.ThroughputLaunches, strings.Join(sizes, ","))
}

// verdict writes the last lines.
func (s *suite) verdict() (err error) {
	if s.badWords+s.badCopies > 0 {
		err = fmt.Errorf("verification failed (wrong words from kernels: %d, copy sizes with wrong data: %d): "+
			"do not use these figures, and check the card with 'flipwatt validate'", s.badWords, s.badCopies)
	}
	s.line("checksum fma=%.9g pattern=%d copy_bad=%d bad=%d", float64(math.Float32frombits(s.fmaSum)), s.patternSum, s.badCopies, s.badWords)
	switch {
	case s.err != nil:
		err = outcome(err, s.err)
		writeFailure(s.w, err)
	case err != nil:
		s.line("STATUS FAIL")
	default:
		s.line("STATUS OK")
	}
	return cmp.Or(err, s.writeErr)
}

// verify counts the wrong words in a kernel's output and returns the last word. It poisons the
// output, so that a later launch that does nothing cannot pass.
func (s *suite) verify(out gpu.Buffer, want func(int) uint32) uint32 {
	wrong, last := s.countWrong(out, want)
	s.badWords += wrong
	s.fill(out, poison)
	return last
}
