package workload

import (
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// As in mma.h.
const (
	mmaSteps, mmaTiles = 4, 8
	fragmentWords      = 16
	mmaSums            = 4 * mmaTiles
	groupThreads       = 4 * warpThreads
)

// mmaPasses make each sum one of 256 or 512 products.
const mmaPasses = 4

var (
	mmaFP16 = products(format{tensor.FP16, 16}, always("mma", "mma_fp16"))
	mmaBF16 = products(format{tensor.BF16, 48}, always("mma", "mma_bf16"))
	mmaInt8 = products(format{Type: tensor.Int8}, always("mma", "mma_int8"))
	mmaFP8  = products(format{tensor.FP8, 9}, fp8Kernel)

	hopperFP8 = kernel{"wgmma_fp8", "wgmma_fp8"}
)

func init() {
	for _, u := range []unit{mmaFP16, mmaBF16, mmaInt8, mmaFP8} {
		registerPart(string(u.name), true, u.workload)
	}
}

func products(f format, k func(gpu.Properties) (kernel, error)) unit {
	return unit{
		name: gpu.Part("mma-" + f.Name), format: f, kernel: k,
		summary:     "matrix products of " + f.Name + " on the tensor cores, on two operands that stay on the SM",
		opsPerRound: 2 * mmaSums * f.mmaDepth(), opsPerByte: 8192 / float64(f.Bits),
		bytesPerThread: 4 * (2*fragmentWords + mmaSums + 2), prepare: prepareProducts,
	}
}

// fp8Kernel refuses the cards on which the driver's compiler would multiply fp16 in its place.
func fp8Kernel(card gpu.Properties) (kernel, error) {
	switch {
	case card.Major == 9:
		return hopperFP8, needsModule(hopperFP8.module)(card)
	case card.Major > 9 && card.Major != 12:
		return kernel{}, results.Unsupported.Errorf("it has kernels for compute capability 8.9, 9.0 and 12, and on "+
			"this card's %d.%d they would multiply fp16", card.Major, card.Minor)
	}
	return always("mma_fp8", "mma_fp8")(card)
}

// mmaDepth is the number of products in one sum.
func (f format) mmaDepth() float64 { return float64(mmaPasses * mmaSteps * 256 / f.Bits) }

// mmaTolerance lets every product lose all below the last bit that the sum keeps: for fp8, that is the 13th.
func (f format) mmaTolerance() float64 {
	switch f.Type {
	case tensor.Int8:
		return 0
	case tensor.FP8:
		return f.mmaDepth() * 0x1p-13
	}
	return f.mmaDepth() * 0x1p-22
}

func prepareProducts(in *instance, u unit, k kernel, g grid, rounds uint32) ([]any, gpu.Model) {
	sharing := uint64(warpThreads)
	if k == hopperFP8 {
		sharing = groupThreads
	}
	a := in.operand(u.format, 4*fragmentWords*g.threads())
	b := in.secondOperand(u.format, a.Bytes*warpThreads/sharing)
	sums := in.alloc(gpu.OnDevice, 4*mmaSums*g.threads())
	out, expected := in.alloc(gpu.OnDevice, 4*g.threads()), in.alloc(gpu.OnDevice, 4*g.threads())

	const warpWords = warpThreads * fragmentWords
	dots := func(read reader) []dot { return u.warpDots(read(a, 0, warpWords), read(b, 0, warpWords)) }
	exactSums := derivation(func(read reader) []uint32 { return u.roundedSums(dots(read)) })
	exact := derivation(func(read reader) []uint32 { return u.auditWarp(dots(read), exactSums(read), rounds) })
	audited := derivation(func(read reader) []uint32 {
		return u.auditWarp(dots(read), read(sums, 0, warpThreads*mmaSums), rounds)
	})
	const passes = uint32(mmaPasses)
	in.expectDerived(out, audited, expected,
		g.launch(k.module, k.entry+"_sums", gpu.Model{Apply: exactSums.into(sums)}, sums, a, b, passes),
		g.launch("audit", "mma_expected", gpu.Model{Apply: audited.into(expected)},
			expected, sums, a, b, rounds, passes, uint32(sharing), u.Bits, u.Mantissa, u.mmaTolerance()))
	return []any{out, a, b, rounds, passes}, gpu.Model{Data: a, Second: b, Apply: exact.into(out)}
}

// warpDots gives one pass of a warp, lane by lane. block.h says which lane holds what.
func (f format) warpDots(a, b []uint32) []dot {
	dots := make([]dot, warpThreads*mmaSums)
	for i := range dots {
		lane, tile := i/mmaSums, i%mmaSums/4
		group, lower, column := lane/4, i%4/2, lane%4*2+i%2
		for n := range mmaSteps * 8 {
			step, half, t := n/8, n/4%2, n%4
			x := (4*group+t)*fragmentWords + 4*step + 2*half + lower
			y := (4*column+t)*fragmentWords + (step+tile)%mmaTiles*2 + half
			dots[i].add(f, a[x:x+1], b[y:y+1])
		}
	}
	return dots
}

// sumType is that of the sums of a product.
func (f format) sumType() *tensor.Type {
	if f.Kind == tensor.Float {
		return tensor.FP32
	}
	return tensor.Int32
}

func (f format) roundedSums(dots []dot) []uint32 {
	sums := make([]uint32, len(dots))
	for i, d := range dots {
		sums[i] = uint32(f.sumType().Code(mmaPasses * d.sum))
	}
	return sums
}

// auditWarp is mma_expected of audit.cu.
func (f format) auditWarp(dots []dot, sums []uint32, rounds uint32) []uint32 {
	expected := make([]uint32, warpThreads)
	fill(expected, []uint32{rounds})
	for i, sum := range sums {
		expected[i/mmaSums] += rounds * sum
		if !dots[i].isNear(f.sumType().Value(uint64(sum)), mmaPasses, f.mmaTolerance(), underflow) {
			expected[i/mmaSums]++
		}
	}
	return expected
}
