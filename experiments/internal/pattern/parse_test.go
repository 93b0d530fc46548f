package pattern

import (
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/flipwatt/flipwatt/results"
)

func TestSpellingsShareOneName(t *testing.T) {
	for want, spellings := range map[string][]string{
		"zeros":                    {"ZEROS", " Zeros "},
		"block:8":                  {"Block:008"},
		"const:0x000000FF":         {"const:0xff", "CONST:0X00FF"},
		"const:0x0000000000000001": {"const:0x000000001"},
		"density:0.25": {"density:25%", "density:1/4", "density:.250", "density:010/040",
			"density:2.5E-1"},
		"density:0.007":                    {"density:0.7%", "density:7/1000"},
		"density:1":                        {"density:100%", "density:1.0"},
		"toggle:0.5":                       {"toggle:50%:32"},
		"toggle:0:4":                       {"toggle:0.0:04"},
		"sparse:0.5:bf16":                  {"sparse:1/2:BFloat16"},
		"normal:e5m2+quant:int4":           {"normal:float8_e5m2+Quant:INT4:128"},
		"normal:fp32+prune:0.5+prune:2of4": {"normal:fp32+prune:50%+prune:2:4"},
		"normal:fp16+sort+xor":             {"Normal:FP16+Sort+XOR", "normal:float16 + sort + xor"},
	} {
		for _, spelling := range append(spellings, want) {
			if got := mustParse(t, spelling, "").Name(); got != want {
				t.Errorf("%q is named %q, want %q", spelling, got, want)
			}
		}
	}
}

func TestEveryListedExampleIsCanonical(t *testing.T) {
	dir := exampleDir(t)
	for _, f := range Families() {
		if got := mustParse(t, f.Example, dir).Name(); got != f.Example || f.Summary == "" ||
			!strings.Contains(got, f.name()) {
			t.Errorf("%+v parses to %s", f, got)
		}
	}
}

func refused(t *testing.T, spec, dir, want string) {
	t.Helper()
	if _, err := Parse(spec, dir); !errors.Is(err, results.BadInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("%q gave %v, want bad input with %q", spec, err, want)
	}
}

func TestBadNamesAreExplained(t *testing.T) {
	for want, specs := range map[string][]string{
		"start with a pattern's name": {"", "+sort", ":8"},
		"did you mean zeros?":         {"zero", "zeroes"},
		"did you mean random?":        {"radnom", "rand", "radnom+sort"},
		"did you mean checker?":       {"checkerboard"},
		"did you mean sort?":          {"random+srot", "random+sorted+xor", "file:a.npy+srot"},
		"did you mean quant?": {"normal:bf16+qaunt:int4", "file:a.npy+quantize:int4+xor",
			"file:parse.go+qunt:int8"},
		`unknown transform "compress"`:       {"file:parse.go+compress", "file:parse.go+compress+sort"},
		"write it as +cast:DTYPE":            {"random+cast", "file:parse.go+cast:"},
		"the choices are int8, int4":         {"normal:fp32+quant:nf3"},
		"always has groups of 32":            {"normal:fp32+quant:mxfp4:16"},
		"none follows":                       {"file:parse.go+on:p*", "file:parse.go+on:a+on:p*+xor"},
		"+on:a matches nothing":              {"file:parse.go+on:a+xor"},
		"GROUP must be":                      {"normal:fp32+quant:int4:0", "normal:fp32+quant:int4:65537"},
		"need file:PATH":                     {"random+only:a", "random+raw", "random+sample", "random+on:*+xor"},
		"write file:model.gguf":              {"model.gguf"},
		"did you mean fp16?":                 {"normal:f16", "sparse:0.5:fp166"},
		`"plaid"; the choices are block`:     {"plaid"},
		"unknown transform":                  {"random+", "random+compress"},
		"takes no parameters":                {"zeros:1", "random:", "random+delta:1"},
		"write it as block:N, such as block": {"block", "block:"},
		"N must be a whole number": {"block:0", "block:-1", "block:1.5", "block:8:8",
			"block:99999999999999999999"},
		"BITS must be":       {"int:0", "uint:33", "normal:fp32+trunc:53"},
		"hexadecimal digits": {"const:255", "const:0x", "const:0xG", "const:0x00000000000000001"},
		"the share P must be": {"density:25", "density:-0.1", "density:NaN", "density:1/0",
			"density:101%", "toggle:x", "sparse:2:fp16"},
		"multiple of 4": {"toggle:0.5:0", "toggle:0.5:6", "toggle:0.5:"},
	} {
		for _, spec := range specs {
			refused(t, spec, "", want)
		}
	}
}

func TestAnyTextIsRefusedOrGetsANameThatParsesToItself(t *testing.T) {
	texts := rapid.StringMatching(`(density|toggle|sparse|block|const|int|Normal|ones)` +
		`(:(0?\.?[0-9]{1,3}(%|/[0-9]{1,3}|e-[0-9]{1,2})?|0x[0-9a-f]{0,17}|fp8)){0,2}` +
		`(\+(sort|XOR|x|cast:fp4|prune:1/3|trunc:2|planes)){0,2}`)
	for seed := range 3000 {
		spec := texts.Example(seed)
		p, err := Parse(spec, "")
		if err != nil {
			refused(t, spec, "", spec)
		} else if again := mustParse(t, p.Name(), "").Name(); again != p.Name() {
			t.Errorf("%q is named %q, and that %q", spec, p.Name(), again)
		}
	}
}
