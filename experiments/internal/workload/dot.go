package workload

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	dotValues = 16 // as in dot.h
	// dotPasses make each sum one of 128 products, which the formats' limits keep finite.
	dotPasses = 8
)

var (
	fp32Unit = dots(gpu.FP32, "FP32 FMAs", format{tensor.FP32, 48}, always("dot", "dot_fp32"), 64)
	fp64Unit = dots("fma-fp64", "FP64 FMAs", format{tensor.FP64, 496}, always("dot", "dot_fp64"), 32)
	fp16Unit = dots("fma-fp16", "FP16 FMAs, two to an instruction,", format{tensor.FP16, 4},
		always("dot_fp16", "dot_fp16"), 128)
	int32Unit = dots("imad", "32-bit integer multiply-adds", format{Type: tensor.Int32}, always("dot", "dot_int32"), 32)
)

func init() {
	for _, u := range []unit{fp32Unit, fp64Unit, fp16Unit, int32Unit} {
		registerPart(string(u.name), u.name != gpu.FP32, u.workload)
	}
}

func dots(name gpu.Part, what string, f format, k func(gpu.Properties) (kernel, error), opsPerByte float64) unit {
	return unit{
		name: name, summary: what + " on two operands that stay in registers", format: f, kernel: k,
		opsPerRound: 2 * dotPasses * dotValues * dotValues * float64(max(1, 32/f.Bits)), opsPerByte: opsPerByte,
		bytesPerThread: 2*4*f.dotWords() + 2*4, prepare: prepareDots,
	}
}

// dotWords is a thread's share of one operand.
func (f format) dotWords() uint64 { return dotValues * uint64(max(1, f.Bits/32)) }

func prepareDots(in *instance, u unit, k kernel, g grid, rounds uint32) ([]any, gpu.Model) {
	words := u.dotWords()
	a, b := in.operand(u.format, 4*words*g.threads()), in.secondOperand(u.format, 4*words*g.threads())
	out, expected := in.alloc(gpu.OnDevice, 4*g.threads()), in.alloc(gpu.OnDevice, 4*g.threads())
	firstThreads := derivation(func(read reader) (results []uint32) {
		for thread := range uint64(4) {
			checksum := u.dotChecksum(read(a, thread*words, words), read(b, thread*words, words))
			results = append(results, rounds*(checksum+1))
		}
		return results
	})
	args := func(dst gpu.Buffer) []any { return []any{dst, a, b, rounds, uint32(dotPasses)} }
	plain := gpu.Model{Apply: firstThreads.into(expected)}
	in.expectDerived(out, firstThreads, expected, g.launch(k.module, k.entry+"_expected", plain, args(expected)...))
	return args(out), gpu.Model{Data: a, Second: b, Apply: firstThreads.into(out)}
}

// dotChecksum is one round of dot.h.
func (f format) dotChecksum(a, b []uint32) (checksum uint32) {
	register := func(words []uint32, i int) uint64 {
		if f.Bits == 64 {
			return uint64(words[2*i]) | uint64(words[2*i+1])<<32
		}
		return uint64(words[i])
	}
	for j := range dotValues {
		var sum uint64
		for n := range dotPasses * dotValues {
			sum = f.multiplyAdd(register(a, n%dotValues), register(b, (j+2*n)%dotValues), sum)
		}
		checksum += uint32(sum) + uint32(sum>>32)
	}
	return checksum
}

// multiplyAdd is a×b + c on the bits of registers.
func (f format) multiplyAdd(a, b, c uint64) uint64 {
	switch f.Type {
	case tensor.FP64:
		return f.Code(math.FMA(f.Value(a), f.Value(b), f.Value(c)))
	case tensor.FP32:
		return uint64(math.Float32bits(fma32(float32(f.Value(a)), float32(f.Value(b)), float32(f.Value(c)))))
	case tensor.FP16: // float64 holds every bit that can decide the rounding
		half := func(shift int) uint64 {
			return f.Code(f.Value(a>>shift&0xffff)*f.Value(b>>shift&0xffff)+f.Value(c>>shift&0xffff)) << shift
		}
		return half(0) | half(16)
	}
	return uint64(uint32(a*b + c))
}
