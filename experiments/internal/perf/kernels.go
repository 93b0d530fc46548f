package perf

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// A chain is the recurrence x = x × factor + addend from x = 0, in float32 with one rounding per step.
type chain struct {
	steps          uint32
	factor, addend float32
}

// word returns the bits of the chain's result, worked out on the CPU, for any index.
func (c chain) word() func(int) uint32 {
	var x float32
	for range c.steps {
		x = fma32(x, c.factor, c.addend)
	}
	return func(int) uint32 { return math.Float32bits(x) }
}

// fma32 is a×b+c rounded once. Rounding the float64 sum to nearest and then to float32 would round
// twice, so an inexact sum is first moved to its odd neighbour, which is never a tie in float32.
func fma32(a, b, c float32) float32 {
	product, addend := float64(a)*float64(b), float64(c)
	sum := product + addend
	addendPart := sum - product
	lost := (product - (sum - addendPart)) + (addend - addendPart)
	if lost != 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}

func setWords(words []uint32, word func(i int) uint32) {
	for i := range words {
		words[i] = word(i)
	}
}

// step runs the chain once for each word of out, which holds whole blocks.
func (c chain) step(out gpu.Buffer) gpu.Step {
	model := gpu.Model{
		FLOPs: c.flops(out),
		Apply: func(m gpu.Memory) { setWords(m.Words(out), c.word()) },
	}
	return gpu.Launch("perf", "perf_chain", out.Words(), model, out, c.steps, c.factor, c.addend)
}

func (c chain) flops(out gpu.Buffer) float64 { return 2 * float64(c.steps) * float64(out.Words()) }

// modelFMACycles is the latency of an FMA on the simulator.
const modelFMACycles = 4

// clockStep runs the chain once for each word of out, each in a block of its own, and puts the
// cycles that each took into 8 bytes of cycles.
func (c chain) clockStep(out, cycles gpu.Buffer) gpu.Step {
	model := gpu.Model{
		FLOPs: c.flops(out),
		Apply: func(m gpu.Memory) {
			setWords(m.Words(out), c.word())
			setWords(m.Words(cycles), func(i int) uint32 { return uint32(1-i%2) * modelFMACycles * c.steps })
		},
	}
	step := gpu.Launch("perf", "perf_clock", 1, model, out, cycles, c.steps, c.factor, c.addend)
	step.Grid[0], step.Block[0] = uint32(out.Words()), 32
	return step
}

func patternWord(i int) uint32 { return uint32(i)*2654435761 ^ 0x9e3779b9 }

// patternStep writes patternWord to out, which holds whole blocks.
func patternStep(out gpu.Buffer) gpu.Step {
	model := gpu.Model{
		Bytes: float64(out.Bytes),
		Apply: func(m gpu.Memory) { setWords(m.Words(out), patternWord) },
	}
	return gpu.Launch("perf", "perf_pattern", out.Words(), model, out)
}
