package pattern

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

// twoTypes is a folder with m.safetensors: 1 KiB of bf16, and then 1 KiB of fp32.
func twoTypes(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, "m.safetensors", safetensorsFile(`{"a":{"dtype":"BF16","shape":[512],"data_offsets":[0,1024]},`+
		`"b":{"dtype":"F32","shape":[256],"data_offsets":[1024,2048]}}`, make([]byte, 2048)))
	return dir
}

func TestAWorkloadGetsNumbersOfItsOwnType(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "w.npy", npyFile("'<f4'", "(4,)", asBytes([]uint32{0x3F800000, 0xBF000000, 0, 0x3E800000}))) // 1, -1/2, 0, 1/4
	save(t, dir, "untyped.npy", npyFile("'|V2'", "(2,)", []byte{1, 2, 3, 4}))
	for _, c := range []struct {
		spec string
		as   *tensor.Type
		want uint32
	}{
		{"file:w.npy", tensor.BF16, 0xBF003F80}, {"file:w.npy", tensor.FP16, 0xB8003C00}, {"file:w.npy", nil, 0x3F800000},
		{"file:w.npy", tensor.Int8, 0x2000C07F}, {"file:w.npy", tensor.FP8, 0x6E00F67E}, {"file:w.npy", tensor.Int32, 0x7FFFFFFF},
		{"file:w.npy+quant:fp8", tensor.FP8, 0x6E00F67E}, {"file:w.npy+quant:fp8", tensor.BF16, 0xBF003F80},
		{"file:w.npy+quant:int4", tensor.Int8, 0x0200FC07}, {"file:w.npy+raw", tensor.BF16, 0x4D554E93},
		{"file:untyped.npy", tensor.BF16, 0x04030201}, {"checker", tensor.FP64, 0xAAAAAAAA},
	} {
		original := mustParse(t, c.spec, dir)
		p, err := original.As(c.as)
		must(t, err)
		words := wordsOf(onHost(t, p, 4096, 0))
		if words[0] != c.want || p.Name() != original.Name() || c.as == tensor.FP8 && words[1] != c.want {
			t.Errorf("%+v gives %s, with %#x", c, p.Name(), words[:2])
		}
	}
	normal, err := mustParse(t, "normal:fp32", "").As(tensor.BF16)
	must(t, err)
	sameWords(t, "normal values", wordsOf(onHost(t, normal, 4096, 1)), defined(t, "normal:fp32+cast:bf16", 1024, 1))
	for _, spec := range []string{"file:../tensorfile/testdata/types.gguf+only:Q8_0", "normal:bf16+planes", quantised} {
		if _, err := mustParse(t, spec, "").As(tensor.Int8); !errors.Is(err, results.BadInput) {
			t.Errorf("%s as int8 gives %v", spec, err)
		}
	}
}

func TestStartIsTypicalIfItHoldsTheDataOrIsLikeTheRest(t *testing.T) {
	dir := twoTypes(t)
	for spec, want := range map[string][2]bool{
		"normal:bf16+shuffle": {true, true}, "file:m.safetensors+sort": {false, true}, "normal:bf16+sort": {},
		"normal:bf16+planes": {}, "block:256": {false, true}, "block:3": {true, true}, "block:300": {},
	} {
		if p := mustParse(t, spec, dir); [2]bool{p.StartIsTypical(1024), p.StartIsTypical(2048)} != want {
			t.Errorf("%s must give %v", spec, want)
		}
	}
}

func TestPartOfAModelIsNotPassedOffAsTheWhole(t *testing.T) {
	dir, array := t.TempDir(), npyFile("'<f4'", "(4,)", make([]byte, 16))
	save(t, dir, "twice.npy", slices.Concat(array, array))
	save(t, dir, "m-00002-of-00002.npy", array)
	save(t, dir, "m-00001-of-00001.npy", array)
	for path, want := range map[string]string{
		"twice.npy": "only the first of the arrays", "m-00002-of-00002.npy": "only one of 2 shards",
		"m-00001-of-00001.npy": "",
	} {
		data, err := mustParse(t, "file:"+path, dir).Data(4096, 0)
		must(t, err)
		if _, got, _ := strings.Cut(data.Summary, " ("); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%s: %s", path, data.Summary)
		}
	}
}
