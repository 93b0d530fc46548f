package perf

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// malloc times the first allocation alone, and after that an allocation and its release together.
func (s *suite) malloc() error {
	// Host memory takes the same path through Go but never reaches the driver, so the first
	// allocation pays for the driver's cold start and not for Go's.
	if _, err := s.alloc(gpu.Pageable, 4); err != nil {
		return err
	}
	clock := s.dev.Clock()
	samplesMS := make([]float64, 1+mallocWarmups+mallocSamples)
	for i := range samplesMS {
		start := clock.Now()
		b, err := s.dev.Alloc(gpu.OnDevice, mallocBytes)
		if err != nil {
			return err
		}
		if i == 0 {
			s.line("malloc_first_ms=%.3f", milliseconds(clock.Now()-start))
		}
		if err := s.dev.Free(b); err != nil {
			return err
		}
		samplesMS[i] = milliseconds(clock.Now() - start)
	}
	s.spreadLine("malloc_ms", samplesMS[1+mallocWarmups:])
	return nil
}

func (s *suite) firstLaunch() (err error) {
	if s.pattern, err = s.alloc(gpu.OnDevice, 4*patternWords); err != nil {
		return err
	}
	if s.patternLaunch, err = s.prepare(gpu.Queued, patternStep(s.pattern)); err != nil {
		return err
	}
	elapsed, err := s.time(s.patternLaunch, 1)
	if err != nil {
		return err
	}
	s.line("launch_first_ms=%.3f", milliseconds(elapsed))
	return s.verifyPattern()
}

func (s *suite) warmLaunches() error {
	samplesMS := make([]float64, s.WarmLaunches)
	for i := range samplesMS {
		elapsed, err := s.time(s.patternLaunch, 1)
		if err != nil {
			return err
		}
		samplesMS[i] = milliseconds(elapsed)
	}
	s.spreadLine("launch_warm", samplesMS)
	return s.verifyPattern()
}

func (s *suite) throughput() error {
	elapsed, err := s.time(s.patternLaunch, s.ThroughputLaunches)
	if err != nil {
		return err
	}
	s.line("throughput n=%d wall_ms=%.3f kps=%.2f", s.ThroughputLaunches,
		milliseconds(elapsed), float64(s.ThroughputLaunches)/elapsed.Seconds())
	return s.verifyPattern()
}

func (s *suite) verifyPattern() (err error) {
	s.patternSum, err = s.verify(s.pattern, patternWord)
	return err
}

func (s *suite) fma() error {
	out, err := s.alloc(gpu.OnDevice, 4*chainThreads)
	if err != nil {
		return err
	}
	batch, err := s.prepare(gpu.Queued, timedChain.step(out))
	if err != nil {
		return err
	}
	elapsed, err := s.time(batch, 1)
	if err != nil {
		return err
	}
	s.line("kernel_fma iters=%d ms=%.3f gflops=%.2f", timedChain.steps,
		milliseconds(elapsed), billionsPerSecond(timedChain.flops(out), elapsed))
	if s.fmaSum, err = s.verify(out, timedChain.word()); err != nil {
		return err
	}

	// The timed chain reaches a fixed point after a third of its steps, so its result would not show
	// a shortened loop. Adding 1 in each step makes the same code count them.
	counting, block := chain{steps: timedChain.steps, factor: 1, addend: 1}, out.Slice(0, 4*gpu.BlockThreads)
	if err := gpu.Do(s.dev, counting.step(block)); err != nil {
		return err
	}
	_, err = s.verify(block, counting.word())
	return err
}

// copies sends each size from pageable memory to the card and back.
func (s *suite) copies() error {
	onCard, err := s.alloc(gpu.OnDevice, slices.Max(copySizes))
	if err != nil {
		return err
	}
	for _, size := range copySizes {
		if err := s.roundTrip(onCard.Slice(0, size)); err != nil {
			return err
		}
	}
	return nil
}

// roundTrip takes host memory of its own size. Touching that of the largest can empty the CPU's
// caches just before the smallest copy is timed.
func (s *suite) roundTrip(onCard gpu.Buffer) error {
	sent, err := s.alloc(gpu.Pageable, onCard.Bytes)
	if err != nil {
		return err
	}
	received, err := s.alloc(gpu.Pageable, onCard.Bytes)
	if err != nil {
		return err
	}
	// Every word differs from what the smaller sizes left in its place.
	word := func(i int) uint32 { return patternWord(i) + uint32(sent.Bytes) }
	if err := s.fill(sent, word); err != nil {
		return err
	}
	if err := s.copyLine("htod", onCard, sent); err != nil {
		return err
	}
	if err := s.copyLine("dtoh", received, onCard); err != nil {
		return err
	}
	intact := true
	err = s.scan(received, func(i int, got uint32) { intact = intact && got == word(i) })
	if !intact {
		s.badCopies++
	}
	return err
}

// copyLine reports the best of a few copies, after one that does not count.
func (s *suite) copyLine(direction string, dst, src gpu.Buffer) error {
	batch, err := s.prepare(gpu.Queued, gpu.Copy(dst, src))
	if err != nil {
		return err
	}
	best := time.Duration(math.MaxInt64)
	for i := range 1 + copySamples {
		elapsed, err := s.time(batch, 1)
		if err != nil {
			return err
		}
		if i > 0 {
			best = min(best, elapsed)
		}
	}
	s.line("copy dir=%s bytes=%d ms=%.4f gbps=%.3f", direction, src.Bytes,
		milliseconds(best), billionsPerSecond(float64(src.Bytes), best))
	return nil
}

func (s *suite) clock() (err error) {
	var cycles []float64
	if !s.NoClock64 {
		if cycles, err = s.countCycles(clockChain, clockBlocks); err != nil {
			return err
		}
	}
	if len(cycles) == 0 {
		s.line("clock64 available=0 min=0 median=0")
	} else {
		s.line("clock64 available=1 min=%.0f median=%.0f", cycles[0], percentile(cycles, 50))
	}
	return nil
}

// countCycles returns the cycles that a chain takes in each of several blocks, sorted, and without the blocks whose
// counter did not move forward.
func (s *suite) countCycles(c chain, blocks uint64) (cycles []float64, err error) {
	both, err := s.alloc(gpu.OnDevice, (8+4)*blocks)
	if err != nil {
		return nil, err
	}
	counts, out := both.Slice(0, 8*blocks), both.Slice(8*blocks, 4*blocks)
	launch, err := s.prepare(gpu.Queued, c.clockStep(out, counts))
	if err = cmp.Or(err, s.fill(both, poison)); err != nil {
		return nil, err
	}
	if _, err := s.time(launch, 1); err != nil {
		return nil, err
	}
	got, err := s.words(out)
	if err != nil {
		return nil, err
	}
	s.badWords += countWrong(got, c.word())
	halves, err := s.words(counts)
	for half := range slices.Chunk(halves, 2) {
		if n := int64(half[1])<<32 | int64(half[0]); n > 0 {
			cycles = append(cycles, float64(n))
		}
	}
	return sortedCopy(cycles), err
}
