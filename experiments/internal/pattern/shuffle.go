package pattern

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlainTransform(Family{"+shuffle", "put the elements in random order", "block:8+shuffle"}, transform{
		apply:    shuffleOnHost,
		run:      func(dev gpu.Device, j job) error { return j.gather(dev, "shuffle", j.key) },
		reorders: true,
	})
}

func shuffleOnHost(t tensor.Tensor, key uint64) (tensor.Tensor, error) {
	return t.Derive(t.Type, 1, func(ctx context.Context) (tensor.Codes, error) {
		// The 8 bytes to spare let every element be read as a uint64, whose upper bits do not count.
		held := make([]byte, t.Bytes+8)
		return func(dst []uint64, first uint64) error {
			for i := range dst {
				bit := shuffled(first+uint64(i), t.Count, key) * uint64(t.Type.Bits)
				dst[i] = binary.LittleEndian.Uint64(held[bit/8:]) >> (bit % 8)
			}
			return ctx.Err()
		}, t.Open(ctx)(held[:t.Bytes], 0)
	}), needRoom(t)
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
