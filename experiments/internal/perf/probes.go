package perf

import (
	"math"
	"slices"
	"time"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// malloc times the first allocation alone, and after that an allocation and its release together.
func (s *suite) malloc() {
	// Host memory takes the same path through Go but never reaches the driver, so the first
	// allocation pays for the driver's cold start and not for Go's.
	s.alloc(gpu.Pageable, 4)
	clock := s.dev.Clock()
	samplesMS := make([]float64, 1+mallocWarmups+mallocSamples)
	for i := 0; i < len(samplesMS) && s.err == nil; i++ {
		start := clock.Now()
		b, err := s.dev.Alloc(gpu.OnDevice, mallocBytes)
		if s.err = err; i == 0 {
			s.line("malloc_first_ms=%.3f", milliseconds(clock.Now()-start))
		}
		if s.err == nil {
			s.err = s.dev.Free(b)
		}
		samplesMS[i] = milliseconds(clock.Now() - start)
	}
	s.spreadLine("malloc_ms", samplesMS[1+mallocWarmups:])
}

func (s *suite) firstLaunch() {
	s.pattern = s.alloc(gpu.OnDevice, 4*patternWords)
	s.patternLaunch = s.prepare(gpu.Queued, patternStep(s.pattern))
	s.line("launch_first_ms=%.3f", milliseconds(s.time(s.patternLaunch, 1)))
	s.patternSum = s.verify(s.pattern, patternWord)
}

func (s *suite) warmLaunches() {
	samplesMS := make([]float64, s.WarmLaunches)
	for i := range samplesMS {
		samplesMS[i] = milliseconds(s.time(s.patternLaunch, 1))
	}
	s.spreadLine("launch_warm", samplesMS)
	s.patternSum = s.verify(s.pattern, patternWord)
}

func (s *suite) throughput() {
	n := s.ThroughputLaunches
	elapsed := s.time(s.patternLaunch, n)
	s.line("throughput n=%d wall_ms=%.3f kps=%.2f", n, milliseconds(elapsed), float64(n)/elapsed.Seconds())
	s.patternSum = s.verify(s.pattern, patternWord)
}

func (s *suite) fma() {
	out := s.alloc(gpu.OnDevice, 4*chainThreads)
	elapsed := s.time(s.prepare(gpu.Queued, timedChain.step(out)), 1)
	s.line("kernel_fma iters=%d ms=%.3f gflops=%.2f", timedChain.steps,
		milliseconds(elapsed), billionsPerSecond(timedChain.flops(out), elapsed))
	s.fmaSum = s.verify(out, timedChain.word())

	// The timed chain reaches a fixed point after a third of its steps, so its result would not show
	// a shortened loop. Adding 1 in each step makes the same code count them.
	counting, block := chain{steps: timedChain.steps, factor: 1, addend: 1}, out.Slice(0, 4*gpu.BlockThreads)
	s.run(counting.step(block))
	s.verify(block, counting.word())
}

// copies sends each size from pageable memory to the card and back. Each has host memory of its own, since touching
// that of the largest can empty the CPU's caches just before the smallest copy is timed.
func (s *suite) copies() {
	onCard := s.alloc(gpu.OnDevice, slices.Max(copySizes))
	for _, size := range copySizes {
		sent, received := s.alloc(gpu.Pageable, size), s.alloc(gpu.Pageable, size)
		// Every word differs from what the smaller sizes left in its place.
		word := func(i int) uint32 { return patternWord(i) + uint32(size) }
		s.fill(sent, word)
		s.copyLine("htod", onCard.Slice(0, size), sent)
		s.copyLine("dtoh", received, onCard.Slice(0, size))
		if wrong, _ := s.countWrong(received, word); wrong > 0 {
			s.badCopies++
		}
	}
}

// copyLine reports the best of a few copies, after one that does not count.
func (s *suite) copyLine(direction string, dst, src gpu.Buffer) {
	batch, best := s.prepare(gpu.Queued, gpu.Copy(dst, src)), time.Duration(math.MaxInt64)
	s.time(batch, 1)
	for range copySamples {
		best = min(best, s.time(batch, 1))
	}
	s.line("copy dir=%s bytes=%d ms=%.4f gbps=%.3f", direction, src.Bytes,
		milliseconds(best), billionsPerSecond(float64(src.Bytes), best))
}

func (s *suite) clock() {
	var cycles []float64
	if !s.NoClock64 {
		cycles = s.countCycles(clockChain, clockBlocks)
	}
	if len(cycles) == 0 {
		s.line("clock64 available=0 min=0 median=0")
	} else {
		s.line("clock64 available=1 min=%.0f median=%.0f", cycles[0], percentile(cycles, 50))
	}
}

// countCycles returns the cycles that a chain takes in each of several blocks, sorted, and without the blocks whose
// counter did not move forward.
func (s *suite) countCycles(c chain, blocks uint64) (cycles []float64) {
	both := s.alloc(gpu.OnDevice, (8+4)*blocks)
	counts, out := both.Slice(0, 8*blocks), both.Slice(8*blocks, 4*blocks)
	launch := s.prepare(gpu.Queued, c.clockStep(out, counts))
	s.fill(both, poison)
	s.time(launch, 1)
	wrong, _ := s.countWrong(out, c.word())
	s.badWords += wrong
	var low uint32
	s.scan(counts, func(i int, word uint32) {
		if n := int64(word)<<32 | int64(low); i%2 == 1 && n > 0 {
			cycles = append(cycles, float64(n))
		}
		low = word
	})
	return sortedCopy(cycles)
}
