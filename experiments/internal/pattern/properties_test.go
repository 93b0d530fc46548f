package pattern

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const sampleWords = 1 << 16

// nearShare allows a share of n independent trials five standard deviations.
func nearShare(t *testing.T, what string, got, want float64, n int) {
	t.Helper()
	near(t, what, got, want, 5*math.Sqrt(want*(1-want)/float64(n)))
}

func shareOf[T any](items []T, holds func(T) bool) float64 {
	n := 0
	for _, item := range items {
		if holds(item) {
			n++
		}
	}
	return float64(n) / float64(len(items))
}

func TestWideNormalNumbersHaveTheirSpreadAndAllTheirBits(t *testing.T) {
	for spec, deviation := range map[string]float64{"normal:fp64": 1, "normal:int32": 1 << int32Places} {
		data, err := mustParse(t, spec, "").Buffer(1<<20, 1)
		must(t, err)
		var sum, squares, odd float64
		must(t, data.Scan(t.Context(), func(codes []uint64, _ uint64) {
			for _, code := range codes {
				x := data.Type.Value(code) / deviation
				sum, squares, odd = sum+x, squares+x*x, odd+float64(code&1)
			}
		}))
		n := float64(data.Count)
		near(t, spec+": the mean", sum/n, 0, 0.01)
		near(t, spec+": the variance", squares/n, 1, 0.015)
		near(t, spec+": the share of set last bits", odd/n, 0.5, 0.03)
	}
}

func TestFixedPatterns(t *testing.T) {
	const all = 0xFFFFFFFF
	for spec, want := range map[string][]uint32{
		"zeros": {0, 0}, "ones": {all, all}, "checker": {0xAAAAAAAA, 0xAAAAAAAA},
		"const:0xff": {0xFF, 0xFF}, "const:0x0000000100000002": {2, 1, 2, 1},
		"block:1": {all, 0, all, 0}, "block:3": {all, all, all, 0, 0, 0, all},
		"block:2+invert": {0, 0, all, all}, "block:2+xor": {all, 0, all, 0}, "block:1+sort": {0, 0, all, all},
	} {
		sameWords(t, spec, defined(t, spec, len(want), testSeed), want)
	}
}

// A name and a seed stand for the same bits on every machine and in every version.
func TestSeededPatternsArePinned(t *testing.T) {
	for spec, want := range map[string]uint32{
		"random":          0x453e1cfd,
		"density:0.3":     0xf2215c20,
		"toggle:0.3":      0x430a4d73,
		"sparse:0.5:fp16": 0xb5ae85f1,
		"int:8":           0x885d3acb,
		"normal:fp32":     0x7bd8af4f,
		"normal:int8":     0xc225e657,
		"uniform:fp8":     0xbdc6ddcb,
		"block:8+shuffle": 0x9f36b183,
	} {
		got := crc32.ChecksumIEEE(asBytes(defined(t, spec, 1024, 1)))
		if got != want {
			t.Errorf("%q: %#08x, want %#08x", spec, got, want)
		}
		if got == crc32.ChecksumIEEE(asBytes(defined(t, spec, 1024, 2))) {
			t.Errorf("%s ignores the seed", spec)
		}
	}
	if got := crc32.ChecksumIEEE(asBytes(normalQuantiles()[:])); got != 0xd34f9c30 {
		t.Errorf("the table of quantiles has checksum %#08x", got)
	}
}

func TestBitsAreIndependentWithTheirDensity(t *testing.T) {
	for spec, p := range map[string]float64{
		"random": 0.5, "density:0": 0, "density:0.001": 0.001, "density:1/3": 1. / 3, "density:7/8": 0.875,
		"density:1": 1,
	} {
		words := defined(t, spec, sampleWords, testSeed)
		for bit := range 32 {
			nearShare(t, fmt.Sprint(spec, " bit ", bit), shareOf(words, func(w uint32) bool { return w>>bit&1 == 1 }),
				p, sampleWords)
			nearShare(t, spec+" neighbours",
				shareOf(words, func(w uint32) bool { return bits.RotateLeft32(w, bit)&3 == 3 }), p*p, sampleWords)
		}
		s := plainStats(words)
		nearShare(t, spec+" ones", s.OnesFraction.Value, p, 32*sampleWords)
		for _, toggles := range []float64{s.Toggle4B.Value, s.Toggle32B.Value, s.Toggle64B.Value, s.ToggleFar.Value} {
			nearShare(t, spec+" toggles", toggles, 2*p*(1-p), 16*sampleWords)
		}
	}
}

func TestToggleHasItsRateAtHalfDensity(t *testing.T) {
	for _, p := range []float64{0, 0.05, 0.5, 0.9, 1} {
		for _, distance := range []int{4, 32, 100} {
			spec := fmt.Sprintf("toggle:%v:%d", p, distance)
			data := asBytes(defined(t, spec, sampleWords, testSeed))
			compared := 8 * (len(data) - distance)
			nearShare(t, spec, float64(countToggles(data[distance:], data))/float64(compared), p, compared)
			near(t, spec+" ones", float64(tally{kind: ones}.count(data))/(32*sampleWords), 0.5, 0.008)
		}
	}
	s := plainStats(defined(t, "toggle:0.1", sampleWords, testSeed))
	near(t, "toggles at twice the distance", s.Toggle64B.Value, 2*0.1*0.9, 0.002)
	near(t, "toggles at another distance", s.Toggle4B.Value, 0.5, 0.005)
}

func TestSparseZeroesItsShareOfElements(t *testing.T) {
	for spec, dense := range map[string]string{"sparse:0.7": "random", "sparse:0.7:bf16": "normal:bf16"} {
		got, whole := elementsOf(t, spec, sampleWords, 1), elementsOf(t, dense, sampleWords, 1)
		nearShare(t, spec, shareOf(got, func(e uint64) bool { return e == 0 }), 0.7, len(got))
		for i := range got {
			if got[i] != 0 && got[i] != whole[i] {
				t.Fatalf("%s: element %d is neither zero nor that of %s", spec, i, dense)
			}
		}
	}
}

func valuesOf(t *testing.T, spec string) (values []float64) {
	element := mustParse(t, spec, "").element
	for _, code := range elementsOf(t, spec, sampleWords, testSeed) {
		values = append(values, element.Value(code))
	}
	return values
}

func TestIntegersCoverTheirRangeEvenly(t *testing.T) {
	for spec, span := range map[string][2]float64{"int:1": {-1, 0}, "int:4": {-8, 7}, "uint:3": {0, 7},
		"uniform:int8": {-128, 127}} {
		values := valuesOf(t, spec)
		if got := [2]float64{slices.Min(values), slices.Max(values)}; got != span {
			t.Errorf("%s spans %v, want %v", spec, got, span)
		}
		for want := span[0]; want <= span[1]; want++ {
			nearShare(t, spec, shareOf(values, func(v float64) bool { return v == want }), 1/(span[1]-span[0]+1),
				len(values))
		}
	}
}

func TestNumbersHaveTheirDistribution(t *testing.T) {
	for _, f := range formats {
		if f.Bits == 4 {
			continue
		}
		values, scale := valuesOf(t, "normal:"+f.Name), 1.0
		if f.Name == "int8" {
			scale = 32
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		near(t, f.Name+" mean", mean/scale, 0, 0.02)
		near(t, f.Name+" deviation", deviation/scale, 1, 0.015)
		near(t, f.Name+" excess kurtosis", stat.ExKurtosis(values, nil), 0, 0.1)
		near(t, f.Name+" serial correlation", stat.Correlation(values[1:], values[:len(values)-1], nil), 0, 0.02)
		if f.Kind == tensor.Float {
			values = valuesOf(t, "uniform:"+f.Name)
			mean, deviation = stat.MeanStdDev(values, nil)
			near(t, "uniform "+f.Name+" mean", mean, 0, 0.012)
			near(t, "uniform "+f.Name+" deviation", deviation, math.Sqrt(1./3), 0.006)
			near(t, "uniform "+f.Name+" maximum", slices.Max(values), 0.9995, 0.00051)
		}
	}
}

func TestFourBitNumbersHaveTheirDistribution(t *testing.T) {
	below := distuv.UnitNormal.CDF
	for spec, shares := range map[string]map[float64]float64{
		"normal:int4":     {0: 2*below(0.25) - 1, -3: below(1.75) - below(1.25), 7: below(-3.25), -8: 0},
		"normal:fp4":      {0: 2*below(0.25) - 1, -2: below(2.5) - below(1.75), 3: below(3.5) - below(2.5)},
		"uniform:fp4":     {0: 0.25, 0.5: 0.25, -1: 0.125},
		"uniform:int4":    {-8: 1. / 16, 7: 1. / 16},
		"sparse:0.5:int4": {0: below(0.25)},
	} {
		values := valuesOf(t, spec)
		for value, want := range shares {
			got := shareOf(values, func(v float64) bool { return v == value })
			nearShare(t, fmt.Sprint(spec, " at ", value), got, want, len(values))
		}
		near(t, spec+" across words", stat.Correlation(values[4:], values[:len(values)-4], nil), 0, 0.02)
	}
}

func TestNormalQuantilesAreExactIntoTheTails(t *testing.T) {
	for i := range uint64(20_000) {
		r := max(draw(i, 1)>>(i%32), 1<<32)
		want := -distuv.UnitNormal.Quantile(math.Ldexp(float64(r), -65))
		near(t, fmt.Sprint("the magnitude for ", r), math.Ldexp(float64(normalQuantiles().magnitude(r)), -places), want,
			1e-5)
	}
}

func TestFloatsAreRoundedToNearestEven(t *testing.T) {
	for _, f := range formats[:5] {
		for i := range uint64(20_000) {
			// Few significant bits make for ties, and small values for subnormal numbers.
			magnitude := (draw(i, 1)>>(63-i%30) | 1) << (draw(i, 2) % 30)
			exact, code := math.Ldexp(float64(magnitude), -places), uint64(encodeFloat(magnitude, f.Bits, f.Mantissa))
			miss := func(code uint64) float64 { return math.Abs(f.Value(code) - exact) }
			for _, other := range []uint64{code + 1, max(code, 1) - 1} {
				if other != code && (miss(other) < miss(code) || miss(other) == miss(code) && code%2 == 1) {
					t.Fatalf("%s rounds %v to %#x rather than %#x", f.Name, exact, code, other)
				}
			}
			if f.Name == "fp32" && uint32(code) != math.Float32bits(float32(exact)) {
				t.Fatalf("%v became %#x, unlike in hardware", exact, code)
			}
		}
	}
}

func TestLowMantissaBitsAreLively(t *testing.T) {
	for _, spec := range []string{"normal:fp32", "uniform:fp32"} {
		words := defined(t, spec, sampleWords, testSeed)
		for bit := range 16 {
			nearShare(t, fmt.Sprint(spec, " bit ", bit), shareOf(words, func(w uint32) bool { return w>>bit&1 == 1 }),
				0.5, sampleWords)
		}
	}
}

func TestSortOrdersByValueAndKeepsTheElements(t *testing.T) {
	for _, spec := range []string{
		"normal:fp32", "normal:bf16", "normal:fp8", "normal:fp4", "normal:int8", "normal:int4", "int:20", "random",
	} {
		if !slices.Equal(valuesOf(t, spec+"+sort"), slices.Sorted(slices.Values(valuesOf(t, spec)))) {
			t.Errorf("%s+sort is not its values in order", spec)
		}
	}
}

func TestShuffleIsAPermutationThatMixes(t *testing.T) {
	for _, count := range []uint64{2, 3, 4, 100, 4096, 4097} {
		seen := map[uint64]bool{}
		places := make([]uint64, count)
		shuffler(count, 7)(places, 0)
		for _, to := range places {
			if to < count {
				seen[to] = true
			}
		}
		near(t, "the number of places", float64(len(seen)), float64(count), 0)
	}
	for _, spec := range []string{"block:1+shuffle", "block:256+shuffle", "block:1+sort+shuffle"} {
		s := plainStats(defined(t, spec, sampleWords, testSeed))
		near(t, spec+" ones", s.OnesFraction.Value, 0.5, 0)
		nearShare(t, spec+" at 4 bytes", s.Toggle4B.Value, 0.5, sampleWords)
		nearShare(t, spec+" at 32 bytes", s.Toggle32B.Value, 0.5, sampleWords)
	}
}
