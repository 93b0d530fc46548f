package workload

import (
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// writeStores is the number of vectors that each thread stores, as in write.cu.
const writeStores = 8

func init() {
	register(define(Workload{
		Name:        "write",
		Summary:     "fill the buffer by repeating one MiB of the pattern, which stays in the cache",
		TakesPart:   true,
		DeviceBytes: func(size uint64) uint64 { return size + tileBytes(size) },
	}, buildWrite))
}

// tileBytes is the largest power of two that is within both the size and 1 MiB.
func tileBytes(size uint64) uint64 { return 1 << bits.Len64(min(size, 1<<20)/2) }

func buildWrite(in *instance) error {
	tile, dst := in.input(tileBytes(in.size)), in.alloc(gpu.OnDevice, in.size)
	tileVectors := tileBytes(in.size) / SizeMultiple
	model := mapping(dst, tile, identity)
	model.Bytes = float64(in.size)
	threads := ceilDiv(vectors(dst), writeStores*tileVectors) * tileVectors
	in.repeat(gpu.Launch("write", "write_tile", threads, model, dst, tile, vectors(dst), tileVectors))
	in.onLoad(func(gpu.Buffer) gpu.Step { return poisonInverse(dst, tile) })
	in.onVerify(func(gpu.Buffer) gpu.Step { return compare(in.wrong, dst, tile) })
	in.outputs = []output{{buffer: dst, define: func(pattern []uint32) []uint32 {
		out := make([]uint32, len(pattern))
		fill(out, pattern[:tile.Words()])
		return out
	}}}
	return nil
}
