package pattern

import (
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlainTransform(Family{"+shuffle", "put the elements in random order", "block:8+shuffle"}, transform{
		apply: func(t tensor.Tensor, key uint64) (tensor.Tensor, error) {
			return t.Reordered(func() func([]uint64, uint64) { return shuffler(t.Count, key) }), needLoose(t, true)
		},
		run:   func(dev gpu.Device, j job) error { return j.gather(dev, "shuffle", j.key) },
		holds: true,
	})
}

// shuffler maps the numbers below count onto themselves, in a way that lets each thread find its element alone.
// Four Feistel rounds permute the numbers of as many bits, and are repeated until the result is in range.
func shuffler(count, key uint64) func(places []uint64, first uint64) {
	width := bits.Len64(count - 1)
	halves := [2]int{width / 2, width - width/2} // low and high
	var rounds [4][]uint32
	for r := range rounds {
		rounds[r] = make([]uint32, 1<<halves[r%2])
		for half := range rounds[r] {
			rounds[r][half] = uint32(draw(uint64(r)<<32|uint64(half), key) & (1<<halves[1-r%2] - 1))
		}
	}
	lowBits := uint(halves[0]) & 63
	var pending []int32
	return func(places []uint64, first uint64) {
		pending = tensor.Resized(pending, uint64(len(places)))
		for i := range places {
			places[i], pending[i] = first+uint64(i), int32(i)
		}
		for len(pending) > 0 {
			left := 0
			for _, i := range pending {
				low, high := uint32(places[i]&(1<<lowBits-1)), uint32(places[i]>>lowBits)
				high ^= rounds[0][low]
				low ^= rounds[1][high]
				high ^= rounds[2][low]
				low ^= rounds[3][high]
				places[i], pending[left] = uint64(high)<<lowBits|uint64(low), i
				left += int(above(places[i], count-1))
			}
			pending = pending[:left]
		}
	}
}
