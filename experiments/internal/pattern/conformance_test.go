package pattern

import (
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/gputest"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// generated lists the example of every family and transform that the device computes, and the corners of their
// parameters.
func generated(t testing.TB) []string {
	specs := []string{
		"block:1", "block:3", "block:1099511627776", "const:0x0123456789ABCDEF",
		"density:0", "density:1", "density:1/3", "density:0.001",
		"toggle:0", "toggle:1", "toggle:0.1:4", "toggle:1/3:12", "toggle:0.5:4096",
		"int:1", "int:32", "uint:32", "sparse:0", "sparse:1", "normal:bf16+quant:int8+sort", "normal:fp4+sort",
		"normal:fp64", "normal:int32", "normal:fp64+sort",
	}
	for _, f := range formats {
		specs = append(specs, "normal:"+f.Name, "uniform:"+f.Name, "sparse:0.5:"+f.Name)
	}
	dir := exampleDir(t)
	for _, f := range Families() {
		if _, ok := mustParse(t, f.Example, dir).source.(generator); ok {
			specs = append(specs, f.Example)
		}
	}
	return specs
}

// onEachDevice tests the kernels, and then their models.
func onEachDevice(t *testing.T, test func(*testing.T, gpu.Device)) {
	t.Run("kernels", func(t *testing.T) { test(t, gputest.Open(t)) })
	t.Run("simulator", func(t *testing.T) { test(t, sim.New(sim.Options{})) })
}

// testSizes end inside a block of threads and a group of the scan, and exactly on both.
var testSizes = []uint64{16, 48, 16 << 10, 70_000}

func TestFillMatchesDefinition(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for _, spec := range generated(t) {
			for _, size := range testSizes {
				sameWords(t, spec, filled(t, dev, mustParse(t, spec, ""), size),
					defined(t, spec, int(size/4), testSeed))
			}
		}
	})
}

func TestTransformsMatchDefinitionForEveryElementType(t *testing.T) {
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for _, element := range []*tensor.Type{
			tensor.Uint8, tensor.Int8, tensor.Int16, tensor.FP16, tensor.Uint32, tensor.FP32, tensor.Int64, tensor.FP64,
		} {
			noise := random // with NaNs and infinities among its floats
			noise.element = element
			for _, suffixes := range []string{"+sort+xor+shuffle+invert+shuffle", "+invert", "+shuffle", "+sort", "+xor"} {
				c, err := newChain(noise, transformsOf(t, suffixes), false)
				must(t, err)
				for _, size := range []uint64{16, 70_000} {
					sameWords(t, element.Name+suffixes, filled(t, dev, c, size), wordsOf(onHost(t, c, size, testSeed)))
				}
			}
		}
	})
}

func TestFillRefusesBuffersItCannotUse(t *testing.T) {
	dev := sim.New(sim.Options{})
	b := alloc(t, dev, 64)
	if mustParse(t, "ones", "").Fill(t.Context(), dev, b.Slice(0, 20), b, 0) == nil {
		t.Error("filled 20 bytes")
	}
	if mustParse(t, "ones+xor", "").Fill(t.Context(), dev, b, gpu.Buffer{}, 0) == nil {
		t.Error("transformed without scratch memory")
	}
}

func TestFillAndCountFreeWhatTheyAllocate(t *testing.T) {
	dev := sim.New(sim.Options{})
	dst, scratch := alloc(t, dev, 1024), alloc(t, dev, 1024)
	before, _ := dev.FreeBytes()
	must(t, mustParse(t, "normal:fp16+sort", "").Fill(t.Context(), dev, dst, scratch, 0))
	_, err := Count(dev, dst)
	must(t, err)
	if after, _ := dev.FreeBytes(); after != before {
		t.Errorf("%d bytes were not freed", before-after)
	}
}

// BenchmarkSimulator times what a simulated trial spends on its pattern.
func BenchmarkSimulator(b *testing.B) {
	dev := sim.New(sim.Options{})
	dst := alloc(b, dev, 1<<30)
	for _, spec := range []string{"zeros", "block:8", "random", "density:0.25", "density:0.3", "toggle:0.3",
		"normal:fp32", "normal:fp8", "sparse:0.5:fp8"} {
		p := mustParse(b, spec, "")
		b.Run(spec, func(b *testing.B) {
			for b.Loop() {
				must(b, p.Fill(b.Context(), dev, dst, gpu.Buffer{}, testSeed))
			}
		})
	}
	b.Run("Count", func(b *testing.B) {
		for b.Loop() {
			_, err := Count(dev, dst)
			must(b, err)
		}
	})
}
