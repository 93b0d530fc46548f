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

// word returns the bits of the chain's result, worked out on the CPU, for any index. For this
// package's chains each step is exact in float64, as a test shows, so it too rounds only once.
func (c chain) word() func(int) uint32 {
	var x float32
	for range c.steps {
		x = float32(float64(x)*float64(c.factor) + float64(c.addend))
	}
	return func(int) uint32 { return math.Float32bits(x) }
}

func setWords(words []uint32, word func(i int) uint32) {
	for i := range words {
		words[i] = word(i)
	}
}

// step runs the chain once for each word of out, which holds whole blocks.
func (c chain) step(out gpu.Buffer) gpu.Step {
	model := gpu.Model{
		FLOPs: c.modelFLOPs(),
		Apply: func(m gpu.Memory) { setWords(m.Words(out), c.word()) },
	}
	return gpu.Launch("perf", "perf_chain", out.Words(), model, out, c.steps, c.factor, c.addend)
}

func (c chain) flops(out gpu.Buffer) float64 { return 2 * float64(c.steps) * float64(out.Words()) }

// On the simulator an FMA has a latency of modelFMACycles. It knows rates and no latencies, so a
// chain is priced as the operations that the whole chip would do meanwhile.
const (
	modelFMACycles     = 4
	modelFLOPsPerCycle = 31_300
)

func (c chain) modelFLOPs() float64 { return float64(c.steps) * modelFMACycles * modelFLOPsPerCycle }

// clockStep runs the chain once for each word of out, each in a block of its own, and puts the
// cycles that each took into 8 bytes of cycles.
func (c chain) clockStep(out, cycles gpu.Buffer) gpu.Step {
	model := gpu.Model{
		FLOPs: c.modelFLOPs(),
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

// addStep writes a + b to sum. All three hold whole blocks of floats.
func addStep(sum, a, b gpu.Buffer) gpu.Step {
	model := gpu.Model{
		Bytes: 3 * float64(sum.Bytes), FLOPs: float64(sum.Words()), Data: a,
		Apply: func(m gpu.Memory) {
			left, right := m.Words(a), m.Words(b)
			setWords(m.Words(sum), func(i int) uint32 {
				return math.Float32bits(math.Float32frombits(left[i]) + math.Float32frombits(right[i]))
			})
		},
	}
	return gpu.Launch("validate", "validate_add", sum.Words(), model, sum, a, b)
}

// marked is what an empty kernel stores, if it is given somewhere to store it.
func marked(int) uint32 { return 1 }

// emptyStep launches 64 blocks of 64 threads that do nothing if mark is the zero Buffer, and
// otherwise write marked to it.
func emptyStep(systemScope bool, mark gpu.Buffer) gpu.Step {
	step := gpu.Step{
		Module: "dispatch", Entry: "dispatch_empty", Args: []any{mark},
		Grid: [3]uint32{64, 1, 1}, Block: [3]uint32{64, 1, 1},
		Model: gpu.Model{Apply: func(m gpu.Memory) { setWords(m.Words(mark), marked) }},
	}
	if systemScope {
		step.Entry = "dispatch_fenced"
	}
	return step
}
