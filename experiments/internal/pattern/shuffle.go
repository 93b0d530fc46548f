package pattern

import (
	"math/bits"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

func init() {
	registerTransform(transform{
		Family: Family{"+shuffle", "put the elements in random order", "block:8+shuffle"},
		define: func(elements []uint64, _ dtype, key uint64) {
			original := slices.Clone(elements)
			for i := range elements {
				elements[i] = original[shuffled(uint64(i), uint64(len(elements)), key)]
			}
		},
		run: func(dev gpu.Device, j job) error { return j.gather(dev, "shuffle", j.key) },
	})
}

// shuffled maps the numbers below count onto themselves, so each thread can find its element alone.
// Four Feistel rounds permute the numbers of as many bits, and are repeated until the result is in range.
func shuffled(i, count, key uint64) uint64 {
	width := bits.Len64(count - 1)
	lowBits := width / 2
	lowMask, highMask := uint64(1)<<lowBits-1, uint64(1)<<(width-lowBits)-1
	for {
		low, high := i&lowMask, i>>lowBits
		for round := uint64(0); round < 4; round += 2 {
			high ^= draw(round<<32|low, key) & highMask
			low ^= draw((round+1)<<32|high, key) & lowMask
		}
		if i = high<<lowBits | low; i < count {
			return i
		}
	}
}
