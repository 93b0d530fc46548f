package pattern

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func transformsOf(t testing.TB, suffixes string) []transform {
	t.Helper()
	var r recipe
	for _, text := range strings.Split(suffixes, "+")[1:] {
		must(t, r.add(text))
	}
	return r.transforms
}

// through applies the transforms that suffixes names to a tensor.
func through(t testing.TB, x tensor.Tensor, suffixes string) tensor.Tensor {
	t.Helper()
	c := chain{transforms: transformsOf(t, suffixes)}
	list, err := c.transformed(tensor.List{x}, 0, len(c.transforms), testSeed)
	must(t, err)
	return list[0]
}

// testdata/make.py wrote the numbers, and what is expected of them.
func TestTransformsAgreeWithNumPyAndPyTorch(t *testing.T) {
	inputs := map[string]tensor.Tensor{}
	for _, x := range mustParse(t, "file:testdata/numbers.safetensors", "").tensors(0, 0) {
		inputs[x.Name] = x
		var every []byte
		for code := uint64(0); x.Type.Bits <= 16 && code>>x.Type.Bits == 0; code++ {
			if !math.IsNaN(x.Type.Value(code)) {
				every = append(every, binary.LittleEndian.AppendUint64(nil, code)[:x.Type.Bits/8]...)
			}
		}
		inputs["every-"+x.Name] = tensor.InMemory(x.Type, every)
	}
	expected, err := os.ReadFile("testdata/expected.txt")
	must(t, err)
	for line := range strings.Lines(string(expected)) {
		fields := strings.Fields(line)
		sum := sha256.Sum256(bytesOf(t, through(t, inputs[fields[0]], fields[1])))
		if fmt.Sprintf("%x", sum[:8]) != fields[2] {
			t.Errorf("%s%s differs", fields[0], fields[1])
		}
	}
}

// The fixtures fit in one batch. This shows that longer data, read in any pieces, gives the same.
func TestTransformsGiveTheSameBytesInAnyPieces(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, source := range []string{"normal:bf16", "normal:fp32", "normal:fp4", "toggle:0.1:12"} {
		for _, suffixes := range []string{
			"", "+cast:fp4", "+quant:int4:33", "+quant:int8:20000", "+prune:0.4", "+prune:2of4", "+delta", "+planes",
			"+sort", "+shuffle", "+quant:int4+xor+delta", "+cast:fp64+planes+xor",
			"+quant:fp8", "+quant:mxfp4", "+quant:nvfp4+cast:bf16", "+quant:fp8:33+quant:mxfp4", "+cast:fp16+round:1",
		} {
			x := through(t, mustParse(t, source, "").tensors(140_004, testSeed)[0], suffixes)
			whole, read := bytesOf(t, x), tensor.List{x}.Open(t.Context())
			for range 30 {
				offset := rng.IntN(len(whole))
				piece := make([]byte, 1+rng.IntN(min(9000, len(whole)-offset)))
				if must(t, read(piece, uint64(offset))); !bytes.Equal(piece, whole[offset:][:len(piece)]) {
					t.Fatalf("%s%s differs in %d bytes at %d", source, suffixes, len(piece), offset)
				}
			}
		}
	}
}

func TestPruningZeroesExactlyItsShareAmongEqualValues(t *testing.T) {
	got := bytesOf(t, through(t, tensor.InMemory(tensor.Int8, bytes.Repeat([]byte{1, 0xFF}, 50_000)), "+prune:0.7"))
	if bytes.Count(got, []byte{0}) != 70_000 || got[69_999] != 0 {
		t.Errorf("%d of 100,000 are zero", bytes.Count(got, []byte{0}))
	}
}

func TestQuantisingIgnoresWhatIsNotFinite(t *testing.T) {
	var words []uint32
	for _, x := range []float64{math.Inf(-1), math.NaN(), 2, -1} {
		words = append(words, math.Float32bits(float32(x)))
	}
	got := bytesOf(t, through(t, tensor.InMemory(tensor.FP32, asBytes(words)), "+quant:int8"))
	if !bytes.Equal(got, []byte{0x81, 0, 127, 0xC0}) {
		t.Errorf("got %x", got)
	}
}

func TestEachTensorIsTransformedInItsOwnType(t *testing.T) {
	const header = `{"a":{"dtype":"F32","shape":[3],"data_offsets":[0,12]},` +
		`"b":{"dtype":"I8","shape":[4],"data_offsets":[12,16]}}`
	const one, minusOne, oneAndBit = 0x3F800000, 0xBF800000, 0x3F800001
	dir := t.TempDir()
	save(t, dir, "m.safetensors", safetensorsFile(header, asBytes([]uint32{oneAndBit, one, minusOne, 0x03FF0101})))
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for suffixes, want := range map[string][]uint32{
			"+xor":                {oneAndBit, 1, 0x80000000, 0xFCFE0001},
			"+sort":               {minusOne, one, oneAndBit, 0x030101FF},
			"+trunc:1":            {one, one, minusOne, 0x03FF0101},
			"+only:b":             {0x03FF0101},
			"+only:b+sort":        {0x030101FF},
			"+on:a+xor+on:b+sort": {oneAndBit, 1, 0x80000000, 0x030101FF},
			"+only:b+sort+sample": {0x030101FF},
		} {
			p := mustParse(t, "file:m.safetensors"+suffixes, dir)
			sameWords(t, suffixes, filled(t, dev, p, 32), slices.Repeat(want, 8/len(want)))
		}
	})
}

func TestBitsPerElementCountsElementsBeforeTransforms(t *testing.T) {
	const numbers = "file:testdata/numbers.safetensors"
	for spec, want := range map[string]float64{
		"zeros": 32, "normal:bf16+prune:2of4": 16, "normal:bf16+quant:int4": 4, "normal:fp8+cast:fp32+planes": 32,
		numbers + "+only:fp32|int8": 20, numbers + "+cast:fp16": 16,
		"file:../tensorfile/testdata/types.gguf+only:Q4_K": 4.5,
		"normal:bf16+quant:mxfp4":                          4.25, "normal:bf16+quant:nvfp4": 4.5, quantised + "+only:fp8-rows*": 8.5,
		quantised + "+only:awq*": 4.625, quantised + "+only:mxfp4*+cast:bf16": 16,
	} {
		near(t, spec, mustParse(t, spec, "").BitsPerElement(1<<30).Float64(), want, 1e-4)
	}
	if got := mustParse(t, numbers+"+raw", "").BitsPerElement(64); got.Known {
		t.Errorf("plain bytes have elements of %v bits", got)
	}
}

func TestTransformsThatDoNotSuitTheDataAreRefused(t *testing.T) {
	const gguf = "file:../tensorfile/testdata/types.gguf"
	for want, specs := range map[string][]string{
		`"Q4_0" holds Q4_0 blocks`:  {gguf + "+cast:fp8", gguf + "+quant:int4", gguf + "+prune:0.5", gguf + "+trunc:1"},
		"holds untyped words":       {gguf + "+raw+prune:2of4"},
		"holds GPTQ or AWQ words":   {quantised + "+only:gptq.*+cast:bf16", quantised + "+only:awq*+sort", quantised + "+only:awq*+xor"},
		"apart from their scales":   {"normal:bf16+quant:fp8+shuffle", quantised + "+only:mx*+prune:0.5", quantised + "+only:int8*+delta"},
		"holds byte planes":         {"normal:bf16+planes+cast:fp8"},
		"no elements that it":       {"int:8+trunc:3"},
		"matches nothing in all 30": {gguf + "+only:q4_0", gguf + "+only:Q4"},
		"is no glob":                {gguf + "+only:[a"},
	} {
		for _, spec := range specs {
			refused(t, spec, "", want)
		}
	}
	_, err := mustParse(t, "normal:fp32+sort+delta", "").Inputs(t.Context(), []uint64{8 << 30}, nil)
	if !strings.Contains(fmt.Sprint(err), "limit of 4 GiB") {
		t.Errorf("sorting 8 GiB on the host gave %v", err)
	}
}

const quantised = "file:../tensorfile/testdata/quantised.safetensors"

func TestQuantisedValuesAreTheirCodesTimesTheirScales(t *testing.T) {
	for _, scheme := range []string{"fp8:33", "mxfp4", "nvfp4"} {
		x := mustParse(t, "sparse:0.9:bf16", "").tensors(2002, testSeed)[0]
		if !bytes.Equal(bytesOf(t, through(t, x, "+quant:"+scheme+"+cast:fp32")), bytesOf(t, through(t, x, "+quant:"+scheme+"+trunc:0+cast:fp32"))) {
			t.Errorf("%s gives other values in one pass than in two", scheme)
		}
	}
}

func TestFP8IsScaledByRow(t *testing.T) {
	x := through(t, tensor.InMemory(tensor.Int8, []byte{1, 2, 7, 14}), "+cast:fp32")
	x.Shape = []uint64{2, 2}
	want := []uint32{0x7E767E76, math.Float32bits(2.0 / 448), math.Float32bits(14.0 / 448)}
	sameWords(t, "two rows", wordsOf(bytesOf(t, through(t, x, "+quant:fp8"))), want)
}

// The errors of normal values are those that PyTorch gives for a million of them.
func TestDeviationsAreOfTheValuesWithTheirScales(t *testing.T) {
	for suffixes, want := range map[string]float64{
		"": 0, "+cast:fp32": 0, "+round:4": 0.0266, "+quant:fp8": 0.0265, "+quant:int8": 0.00647, "+quant:int4+cast:int8": 0.117,
		"+quant:mxfp4": 0.115, "+quant:nvfp4": 0.0951, "+quant:nvfp4+cast:fp32": 0.0951, "+prune:1": 1,
	} {
		d, err := mustParse(t, "normal:bf16"+suffixes, "").Data(1<<18, testSeed)
		must(t, err)
		all, err := d.Deviations(t.Context())
		must(t, err)
		if near(t, suffixes, all[0].Relative(), want, want/50); d.Ruins(all[0]) != (want == 1) {
			t.Errorf("%s is ruined: %v", suffixes, want != 1)
		}
	}
}

func TestPruningReadsItsInputThreeTimesHoweverOftenItIsChained(t *testing.T) {
	x, passes := tensor.InMemory(tensor.Int8, []byte("some numbers")), 0
	open := x.Open
	x.Open = func(ctx context.Context) tensor.Reader {
		passes++
		return open(ctx)
	}
	if bytesOf(t, through(t, x, strings.Repeat("+prune:0.5", 6))); passes != 3 {
		t.Errorf("%d passes", passes)
	}
}

// BenchmarkTransforms gives the rate of the input, which should not fall with its size or with a longer chain.
func BenchmarkTransforms(b *testing.B) {
	for _, mib := range []uint64{4, 128} {
		data := bytes.Repeat(onHost(b, mustParse(b, "normal:bf16", ""), 4<<20, testSeed), int(mib/4))
		for _, suffixes := range []string{
			"+round:4", "+cast:fp16", "+quant:fp8", "+quant:int4", "+quant:mxfp4", "+quant:nvfp4", "+quant:nvfp4+cast:bf16",
			"+prune:2of4", "+prune:0.5", strings.Repeat("+prune:0.5", 6), "+delta", "+xor", "+planes", "+sort", "+shuffle",
			"+cast:fp32+sort", strings.Repeat("+quant:fp8", 6), strings.Repeat("+quant:nvfp4", 6), strings.Repeat("+planes+xor", 3),
		} {
			b.Run(fmt.Sprint(mib, "MiB", suffixes), func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				for b.Loop() {
					bytesOf(b, through(b, tensor.InMemory(tensor.BF16, data), suffixes))
				}
			})
		}
	}
}

func TestLargeNumbersInOtherTensorsDoNotHideLostWeights(t *testing.T) {
	const header = `{"w":{"dtype":"F32","shape":[2],"data_offsets":[0,8]},"norm":{"dtype":"F32","shape":[1],"data_offsets":[8,12]},` +
		`"ids":{"dtype":"I32","shape":[1],"data_offsets":[12,16]}}`
	data := asBytes([]uint32{math.Float32bits(0.3), math.Float32bits(0.4), math.Float32bits(2), 100})
	d, err := mustParse(t, "file:"+save(t, t.TempDir(), "m.safetensors", safetensorsFile(header, data))+"+cast:int8", "").Data(0, 0)
	must(t, err)
	all, err := d.Deviations(t.Context())
	must(t, err)
	var sum tensor.Deviation
	for _, one := range all {
		sum.Add(one)
	}
	if near(t, "the error", sum.Relative(), 0.5/math.Hypot(0.5, 2), 1e-6); !d.Ruins(sum) {
		t.Error("the weights are all 0, and not said to be ruined")
	}
}
