package pattern

import (
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	digitBits = 4
	// Each thread writes at 16 places that move along slowly. With this many threads they all stay in
	// the L2 cache, which merges the small writes into whole sectors.
	maxSortThreads = 1 << 15
	// Below this many vectors a thread's counters would cost more than its data.
	minSortChunk = 16
)

func init() {
	registerPlainTransform(Family{"+sort", "put the elements in rising numeric order", "normal:fp32+sort"},
		transform{apply: sorted, run: radixSort, holds: true, gathers: true})
}

// rankFlips gives the bits to flip, in an element whose top bit is 0 and in one where it is 1, so that
// elements compare as unsigned numbers. Floats get IEEE 754's total order: -0 before 0, NaNs at the ends.
func rankFlips(t *tensor.Type) [2]uint64 {
	top := t.TopBit()
	switch t.Kind {
	case tensor.Signed:
		return [2]uint64{top, top}
	case tensor.Float:
		return [2]uint64{top, top | (top - 1)}
	default:
		return [2]uint64{}
	}
}

// radixSort orders by one digit after another, from the lowest. Each pass moves the elements to the
// other buffer; there are two passes per byte, so they end where they began.
func radixSort(dev gpu.Device, j job) error {
	vectors := vectorsIn(j.data)
	threads := divideUp(min(divideUp(vectors, minSortChunk), maxSortThreads), gpu.BlockThreads) * gpu.BlockThreads
	counters := threads << digitBits
	return withTemporary(dev, 8*counters, func(counts gpu.Buffer) error {
		var steps []gpu.Step
		src, dst, flips := j.data, j.scratch, rankFlips(j.element)
		pass := gpu.Model{Bytes: float64(src.Bytes)}
		for shift := uint32(0); shift < j.element.Bits; shift += digitBits {
			args := []any{src, vectors, divideUp(vectors, threads), shift, uint32(flips[0] >> shift),
				uint32(flips[1] >> shift)}
			steps = append(steps,
				gpu.Launch("transform", j.kernel("tally"), threads, pass, append([]any{counts}, args...)...))
			steps = append(steps, scan("sum", counts, counters, 1)...)
			steps = append(steps,
				gpu.Launch("transform", j.kernel("scatter"), threads, pass, append([]any{dst, counts}, args...)...))
			src, dst = dst, src
		}
		steps[len(steps)-1].Model = j.model
		return gpu.Do(dev, steps...)
	})
}
