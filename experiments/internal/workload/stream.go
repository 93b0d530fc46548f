package workload

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	scaleFactor float32 = 3
	// Arithmetic never yields a signalling NaN, so it is wrong whatever the pattern.
	signallingNaN uint32 = 0x7fa0dead
	// NVIDIA's cards give this for every NaN, where a CPU keeps the payload.
	canonicalNaN uint32 = 0x7fffffff
	quietNaNBits uint32 = 0x7fc00000
)

func init() {
	register(define(Workload{
		Name: "scale", Summary: "b = 3 × a, with the pattern in a as 32-bit floats", DeviceBytes: times(2),
		Type: tensor.FP32,
	}, func(in *instance) error {
		a, b := in.input(in.size), in.multiple(scaleFactor)
		model := mapping(b, a, scaled(scaleFactor))
		model.FLOPs = float64(a.Words())
		in.repeat(gpu.Launch("stream", "scale", vectors(a), model, b, a, vectors(a), scaleFactor))
		return nil
	}))
	register(define(Workload{
		Name: "add", Summary: "c = a + b, with the pattern in both a and b as 32-bit floats", DeviceBytes: times(3),
		Type: tensor.FP32,
	}, func(in *instance) error {
		a, b, c := in.input(in.size), in.input(in.size), in.multiple(2) // x + x is exactly 2x
		model := mapping(c, a, scaled(2))
		model.Bytes, model.FLOPs = 3*float64(in.size), float64(a.Words())
		in.repeat(gpu.Launch("stream", "add", vectors(a), model, c, a, b, vectors(a)))
		return nil
	}))
}

// multiple allocates an output in which the cycle must leave the pattern's floats times a factor.
func (in *instance) multiple(factor float32) gpu.Buffer {
	out := in.alloc(gpu.OnDevice, in.size)
	in.onLoad(func(gpu.Buffer) gpu.Step { return poisonConstant(out, signallingNaN) })
	in.onVerify(func(pattern gpu.Buffer) gpu.Step {
		model := comparison(in.wrong, out, pattern, scaled(factor))
		return gpu.Launch("verify", "compare_scaled", vectors(out), model, in.wrong, out, pattern, vectors(out), factor)
	})
	in.outputs = append(in.outputs, output{buffer: out, define: scaled(factor), normalize: eachWord(canonical)})
	return out
}

func scaled(factor float32) definition {
	return eachWord(func(word uint32) uint32 { return canonical(math.Float32bits(math.Float32frombits(word) * factor)) })
}

func canonical(word uint32) uint32 {
	if word&quietNaNBits == quietNaNBits {
		return canonicalNaN
	}
	return word
}
