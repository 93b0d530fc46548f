package workload

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	// As in fma.cu, which explains the recurrence.
	fmaTurns          = 32
	fmaFactor float32 = 0x1.62e43p-1

	fmasPerRound = 8 * fmaTurns
	// fmasPerByte of the size make a launch.
	fmasPerByte = 32
	// A thread reads two vectors, and has one each for its result and the expected one.
	fmaBytesPerThread = 4 * SizeMultiple
	fmaMaxThreads     = 1 << 19
	// Go follows only the first threads, since it would take minutes to do a launch's work.
	fmaDefinedThreads = 16
)

func init() {
	register(define(Workload{
		Name:        "fma",
		Type:        tensor.FP32,
		Summary:     "32 FP32 FMAs per byte of the size, in registers on every SM, starting from 32 bytes of the pattern per thread",
		TakesPart:   true,
		DeviceBytes: func(uint64) uint64 { return fmaMaxThreads * fmaBytesPerThread },
	}, buildFMA))
}

func buildFMA(in *instance) error {
	threads := min(residentThreads(in.dev), fmaMaxThreads)
	rounds := uint32(max(1, in.size*fmasPerByte/(threads*fmasPerRound)))
	src, out := in.input(min(in.size, 2*SizeMultiple*threads)), in.alloc(gpu.OnDevice, SizeMultiple*threads)
	define := func(pattern []uint32) []uint32 { return fmaResults(pattern, rounds) }
	step := func(entry string, dst, from gpu.Buffer) gpu.Step {
		model := mapping(dst, from, define)
		// The few bytes that it moves stay in the cache; a bandwidth or an energy per bit would mislead.
		model.Bytes, model.FLOPs = 0, 2*fmasPerRound*float64(rounds)*float64(threads)
		return gpu.Launch("fma", entry, threads, model, dst, from, uint32(vectors(src)), rounds)
	}
	in.repeat(step("fma_turn", out, src))
	in.expectResult(out, define, func(dst, pattern gpu.Buffer) gpu.Step { return step("fma_expected", dst, pattern) })
	return nil
}

func fmaResults(pattern []uint32, rounds uint32) []uint32 {
	out := make([]uint32, 4*fmaDefinedThreads)
	for i := range out {
		first := i/4*8 + i%4
		x, y := operand(pattern[first%len(pattern)]), operand(pattern[(first+4)%len(pattern)])
		for range uint64(rounds) * fmaTurns {
			x, y = turn(x, y)
		}
		out[i] = math.Float32bits(x) + 3*math.Float32bits(y) + rounds
	}
	return out
}

// operand is that of words.h.
func operand(word uint32) float32 {
	if word == 0 {
		return 0
	}
	return math.Float32frombits(word&0x807fffff | 0x3e800000)
}

func turn(x, y float32) (float32, float32) {
	x = fma32(y, fmaFactor, x)
	return x, fma32(x, -fmaFactor, y)
}

// fma32 is a×b + c with one rounding. The product is exact in float64, but the sum is not, and rounding
// it twice can miss; so an inexact sum is first moved to the neighbour whose last bit is odd.
func fma32(a, b, c float32) float32 {
	product, addend := float64(a)*float64(b), float64(c)
	sum := product + addend
	part := sum - product
	lost := (product - (sum - part)) + (addend - part)
	if lost != 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return float32(sum)
}
