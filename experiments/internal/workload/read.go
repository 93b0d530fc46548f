package workload

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

// readLoads is the number of vectors that each thread sums, as in read.cu.
const readLoads = 16

func init() {
	register(define(Workload{
		Name:        "read",
		Summary:     "read the buffer and write a 4-byte sum for every 256 bytes",
		DeviceBytes: func(size uint64) uint64 { return size + 2*4*readThreads(size) },
	}, func(in *instance) error {
		src, sums := in.input(in.size), in.alloc(gpu.OnDevice, 4*readThreads(in.size))
		in.repeat(readStep("read_sum", sums, src))
		in.expectResult(sums, readSums, func(dst, pattern gpu.Buffer) gpu.Step { return readStep("read_expected", dst, pattern) })
		return nil
	}))
}

func readThreads(size uint64) uint64 {
	return ceilDiv(size, gpu.BlockThreads*readLoads*SizeMultiple) * gpu.BlockThreads
}

func ceilDiv(a, b uint64) uint64 { return a/b + min(a%b, 1) }

func readStep(entry string, sums, src gpu.Buffer) gpu.Step {
	return gpu.Launch("read", entry, sums.Words(), mapping(sums, src, readSums), sums, src, vectors(src))
}

func readSums(pattern []uint32) []uint32 {
	sums := make([]uint32, readThreads(4*uint64(len(pattern))))
	for i, word := range pattern {
		vector := i / 4
		block := vector / (gpu.BlockThreads * readLoads)
		sums[block*gpu.BlockThreads+vector%gpu.BlockThreads] += word
	}
	return sums
}
