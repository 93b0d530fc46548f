package workload

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

func vectors(b gpu.Buffer) uint64 { return b.Bytes / SizeMultiple }

// tileMask maps the vectors of b to those of its right contents. If they are fewer, they are a tile
// that repeats, and a power of two.
func tileMask(b, right gpu.Buffer) uint64 {
	if right.Bytes < b.Bytes {
		return vectors(right) - 1
	}
	return math.MaxUint64
}

// compare adds to wrong the words of got that differ from want.
func compare(wrong, got, want gpu.Buffer) gpu.Step {
	model := comparison(wrong, got, want, identity)
	return gpu.Launch("verify", "compare", vectors(got), model, wrong, got, want, vectors(got), tileMask(got, want))
}

// comparison models a kernel that counts the words of got that differ from define(src), repeated.
func comparison(wrong, got, src gpu.Buffer, define definition) gpu.Model {
	return gpu.Model{Bytes: 2 * float64(got.Bytes), Data: got, Apply: func(m gpu.Memory) {
		words, want := m.Words(got), define(m.Words(src))
		for ; len(words) > 0 && len(want) > 0; words = words[min(len(words), len(want)):] {
			m.Words(wrong)[0] += uint32(differing(words, want))
		}
	}}
}

// poisonInverse makes every word of dst differ from right.
func poisonInverse(dst, right gpu.Buffer) gpu.Step {
	model := mapping(dst, right, eachWord(func(word uint32) uint32 { return ^word }))
	return gpu.Launch("verify", "poison_inverse", vectors(dst), model, dst, right, vectors(dst), tileMask(dst, right))
}

func poisonConstant(dst gpu.Buffer, word uint32) gpu.Step {
	model := gpu.Model{Bytes: float64(dst.Bytes), Apply: func(m gpu.Memory) { fill(m.Words(dst), []uint32{word}) }}
	return gpu.Launch("verify", "poison_constant", vectors(dst), model, dst, vectors(dst), word)
}
