package workload

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A format is the type of an operand's elements. Any bits can be in a pattern, so a float of 2^limit or more, which
// infinities and NaNs count as, loses the top bit of its exponent. All else is kept, and no sum can overflow.
type format struct {
	*tensor.Type
	limit int // 0 for elements that are taken as they are
}

// taming gives the arguments of make_operand in operand.cu.
func (f format) taming() (bits, limit uint32) {
	switch {
	case f.limit == 0:
		return 0, 0
	case f.Type == tensor.FP8: // it has no infinity, and only its last code is NaN
		return 8, 0x7f
	}
	return f.Bits, uint32(f.Code(math.Ldexp(1, f.limit)) >> (max(f.Bits, 32) - 32))
}

// tame is make_operand on words that start with an element.
func (f format) tame(words []uint32) {
	bits, limit := f.taming()
	if bits == 0 {
		return
	}
	width, stride := min(bits, 32), int(max(1, bits/32))
	for i := stride - 1; i < len(words); i += stride {
		for shift := uint32(0); shift < 32; shift += width {
			if words[i]>>shift&(1<<(width-1)-1) >= limit {
				words[i] &^= 1 << (shift + width - 2)
			}
		}
	}
}

// element is the value of element i of words, for a type of up to 32 bits.
func (f format) element(words []uint32, i uint64) float64 {
	bit := i * uint64(f.Bits)
	return f.Value(uint64(words[bit/32]) >> (bit % 32) & (1<<f.Bits - 1))
}

// operandStep fills dst with the start of the pattern, repeated if it is shorter, and tamed.
func (f format) operandStep(dst, pattern gpu.Buffer) gpu.Step {
	bits, limit := f.taming()
	model := gpu.Model{Bytes: 2 * float64(dst.Bytes), Data: pattern, Apply: func(m gpu.Memory) {
		words, held := m.Words(dst), m.Words(pattern)
		once := words[:copy(words, held)]
		f.tame(once)
		fill(words[len(once):], once)
	}}
	return gpu.Launch("operand", "make_operand", vectors(dst), model,
		dst, pattern, vectors(dst), vectors(pattern), bits, limit)
}

// operand allocates a buffer that Load makes from the pattern.
func (in *instance) operand(f format, bytes uint64) gpu.Buffer {
	b := in.alloc(gpu.OnDevice, bytes)
	in.onLoad(func(pattern gpu.Buffer) gpu.Step {
		if b == in.smaller && in.smallerIsLoaded {
			pattern = b
		}
		return f.operandStep(b, pattern)
	})
	in.operands = append(in.operands, b)
	in.take(b)
	in.outputs = append(in.outputs, output{buffer: b, define: func(pattern []uint32) []uint32 {
		const checkedBytes = 64 << 10 // which the simulator holds of any buffer
		words := make([]uint32, min(bytes, checkedBytes)/4)
		fill(words, pattern)
		f.tame(words)
		return words
	}})
	return b
}

// secondOperand allocates a buffer that LoadSecond makes from its pattern.
func (in *instance) secondOperand(f format, bytes uint64) gpu.Buffer {
	b := in.alloc(gpu.OnDevice, bytes)
	in.secondLoads = append(in.secondLoads, func(pattern gpu.Buffer) gpu.Step { return f.operandStep(b, pattern) })
	in.operands, in.second = append(in.operands, b), b
	return b
}
