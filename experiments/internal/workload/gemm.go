package workload

import (
	"math"
	"math/bits"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

const (
	gemmSamples = 4096
	// gemmLeastSide makes a row a whole number of vectors.
	gemmLeastSide = 8
)

func init() {
	registerGEMM(format{tensor.FP16, 8}, mmaFP16.name, needsModule("cublas"))
	registerGEMM(format{tensor.FP32, 48}, gpu.FP32, needsModule("cublas"))
	registerGEMM(format{tensor.BF16, 48}, mmaBF16.name, func(card gpu.Properties) error {
		if card.Major < 8 {
			return results.Unsupported.Errorf(
				"it needs a card of compute capability 8.0 or later, and this one has %d.%d", card.Major, card.Minor)
		}
		return needsModule("cublas")(card)
	})
}

func registerGEMM(f format, unit gpu.Part, needs func(gpu.Properties) error) {
	register(define(Workload{
		Name:        "gemm-" + f.Name,
		Summary:     "C = A × Bᵀ by cuBLAS, of square " + f.Name + " matrices of the size or just under",
		DeviceBytes: func(size uint64) uint64 { n := f.side(size); return 4 * f.BytesFor(n*n) },
		Paired:      true, TakesPart: true, Type: f.Type, needs: needs,
	}, func(in *instance) error {
		buildGEMM(in, f, unit)
		return nil
	}))
}

// side is that of the largest matrix within the size whose rows are aligned as the fastest kernels want them.
func (f format) side(size uint64) uint64 {
	n, multiple := uint64(math.Sqrt(float64(8*size/uint64(f.Bits)))), uint64(gemmLeastSide)
	if n >= 1024 {
		multiple = 64
	}
	return max(gemmLeastSide, n/multiple*multiple)
}

// alpha scales sums of n products, since fp16 has no room for large ones.
func (f format) alpha(n uint64) float64 {
	if f.Type == tensor.FP16 {
		return math.Ldexp(1, -bits.Len64(n-1))
	}
	return 1
}

// sumTolerance lets each of n additions lose the last bit of a 32-bit float.
func sumTolerance(n uint64) float64 { return float64(n+32) * 0x1p-23 }

func buildGEMM(in *instance, f format, unit gpu.Part) {
	n := f.side(in.size)
	alpha, tolerance := f.alpha(n), sumTolerance(n)
	bytes, rowWords := f.BytesFor(n*n), f.BytesFor(n)/4
	a, b := in.operand(f, bytes), in.secondOperand(f, bytes)
	out, expected := in.alloc(gpu.OnDevice, bytes), in.alloc(gpu.OnDevice, bytes)

	// Go follows the first vector of the result.
	elements := SizeMultiple * 8 / uint64(f.Bits)
	dotAt := func(read reader, column uint64) (d dot) {
		d.add(f, read(a, 0, rowWords), read(b, column*rowWords, rowWords))
		return d
	}
	exact := derivation(func(read reader) []uint32 {
		words := make([]uint32, SizeMultiple/4)
		for i := range elements {
			bit := i * uint64(f.Bits)
			words[bit/32] |= uint32(f.Code(alpha*dotAt(read, i).sum)) << (bit % 32)
		}
		return words
	})
	audited := func(read reader) []uint32 {
		words := read(expected, 0, SizeMultiple/4)
		for i := range elements {
			d := dotAt(read, i)
			rounding := math.Ldexp(math.Abs(alpha*d.sum), -int(f.Mantissa)) + f.Value(1) + underflow
			if !d.isNear(f.element(words, i), alpha, tolerance, rounding) {
				return eachWord(func(word uint32) uint32 { return ^word })(words)
			}
		}
		return words
	}
	product := func(dst gpu.Buffer) gpu.Step {
		return gpu.Step{
			Module: "cublas", Entry: "gemm_" + f.Name, Args: []any{dst, a, b, uint32(n), uint32(n), uint32(n), float32(alpha)},
			Model: gpu.Model{
				Unit: unit, FLOPs: 2 * math.Pow(float64(n), 3), Data: a, Second: b,
				Apply: exact.into(dst),
			},
		}
	}
	in.repeat(product(out))
	in.cycle.Graphable = false
	in.expectDerived(out, audited, expected, product(expected), gpu.Launch("audit", "gemm_audit", gemmSamples,
		gpu.Model{}, expected, a, b, uint32(n), f.Bits, f.Mantissa, float32(alpha), tolerance))
}
