package pattern

import (
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// twoTypes is a folder with m.safetensors: 1 KiB of bf16, and then 1 KiB of fp32.
func twoTypes(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, "m.safetensors", safetensorsFile(`{"a":{"dtype":"BF16","shape":[512],"data_offsets":[0,1024]},`+
		`"b":{"dtype":"F32","shape":[256],"data_offsets":[1024,2048]}}`, make([]byte, 2048)))
	return dir
}

func TestUnlikeNamesTheTypesThatAWorkloadWouldMisread(t *testing.T) {
	dir := twoTypes(t)
	save(t, dir, "untyped.npy", npyFile("'|V2'", "(8,)", make([]byte, 16)))
	gguf := mustParse(t, "file:../tensorfile/testdata/types.gguf+only:Q8_0", "")
	if got := gguf.Unlike(tensor.Int8, 4096, 4096); !slices.Equal(got, []string{"Q8_0 blocks"}) {
		t.Errorf("quantised blocks as int8: %q", got)
	}
	for _, c := range []struct {
		spec       string
		as         *tensor.Type
		takenBytes uint64
		want       string
	}{
		{"file:m.safetensors", tensor.BF16, 4096, "fp32"},
		{"file:m.safetensors", tensor.BF16, 1024, ""},
		{"file:m.safetensors", tensor.FP16, 4096, "bf16 fp32"},
		{"file:m.safetensors+cast:fp16+sort", tensor.FP16, 4096, ""},
		{"file:m.safetensors+raw", tensor.FP16, 4096, ""},
		{"file:untyped.npy", tensor.BF16, 4096, ""},
		{"file:untyped.npy", tensor.FP8, 4096, "NumPy's V2"},
		{"normal:bf16+quant:int8", tensor.Int8, 4096, ""},
		{"normal:bf16+quant:int4", tensor.Int8, 4096, "int4"},
		{"int:8", tensor.FP32, 4096, "int32"},
		{"random", tensor.FP64, 4096, ""},
		{"const:0x3FF0000000000000", tensor.FP64, 4096, ""},
	} {
		if got := strings.Join(mustParse(t, c.spec, dir).Unlike(c.as, 4096, c.takenBytes), " "); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestStartIsFairIfItHoldsTheDataOrIsLikeTheRest(t *testing.T) {
	dir := twoTypes(t)
	for spec, leastFairBytes := range map[string]uint64{
		"normal:bf16+shuffle": 16, "file:m.safetensors": 1844, "file:m.safetensors+sort": 1844,
		"file:m.safetensors+only:a+sort": 3687, "normal:bf16+sort": 3687, "normal:bf16+planes": 3687,
	} {
		p := mustParse(t, spec, dir)
		if !p.StartIsFair(4096, leastFairBytes) || leastFairBytes > 16 && p.StartIsFair(4096, leastFairBytes-1) {
			t.Errorf("%s must be fair from %d of 4096 bytes on", spec, leastFairBytes)
		}
	}
}

func TestElementsAreCountedInTheBytesTaken(t *testing.T) {
	p := mustParse(t, "file:m.safetensors", twoTypes(t))
	for takenBytes, want := range map[uint64]float64{512: 16, 1536: 19.2, 3072: 19.2, 4096: 64.0 / 3} {
		near(t, "bits", p.BitsPerElement(4096, takenBytes).Float64(), want, 1e-9)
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
