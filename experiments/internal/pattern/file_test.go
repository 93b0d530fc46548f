package pattern

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/results"
)

const twoTensors = `{"__metadata__":{"format":"pt"},"w":{"dtype":"BF16","shape":[40],"data_offsets":[20,100]},` +
	`"bias":{"dtype":"F32","shape":[5],"data_offsets":[0,20]}}   `

func TestFilesAreTiledWithoutTheirHeaders(t *testing.T) {
	dir, noise := t.TempDir(), asBytes(defined(t, "random", (chunkBytes+1000)/4, 1))
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for _, c := range []struct {
			name          string
			content, data []byte
			element       string
		}{
			{"one", noise[:1], noise[:1], "untyped words"},
			{"Odd + odd.bin", noise[:1001], noise[:1001], "untyped words"},
			{"a.NPY", npyFile("'<f2'", "(5, 10)", noise[:100]), noise[:100], "fp16"},
			{"scalar.npy", npyFile("'<c8'", "()", noise[:8]), noise[:8], "fp32"},
			{"long.npy", npyFile("'|i1'", fmt.Sprintf("(%d,)", len(noise)), noise), noise, "int8"},
			{"a.safetensors", safetensorsFile(twoTensors, noise[:100]), noise[:100], "fp32"},
		} {
			save(t, dir, c.name, c.content)
			p := mustParse(t, "FILE:"+c.name, dir)
			if p.Name() != "file:"+c.name || p.element.Name != c.element {
				t.Errorf("%s became %s of %s", c.name, p.Name(), p.element)
			}
			size := (len(c.data) + 50_000) / 16 * 16
			got, want := filled(t, dev, p, uint64(size)), bytes.Repeat(c.data, size/len(c.data)+1)[:size]
			if size < manyCopies*len(c.data) { // the last copy is a sample
				want = slices.Concat(c.data, onHost(t, p, uint64(size-len(c.data)), 0))
			}
			sameWords(t, c.name, got, wordsOf(want))
		}
	})
}

func TestFloat8WithoutNegativeZeroSortsAsFloats(t *testing.T) {
	for _, name := range []string{"F8_E4M3FNUZ", "F8_E5M2FNUZ"} {
		header := `{"w":{"dtype":"` + name + `","shape":[16],"data_offsets":[0,16]}}`
		data := bytes.Repeat([]byte{0x40, 0xC0, 0x00, 0xC8}, 4) // 1, -1, 0 and a number below -1
		p := mustParse(t, "file:"+save(t, t.TempDir(), "a.safetensors", safetensorsFile(header, data))+"+sort", "")
		sameWords(t, name, filled(t, sim.New(sim.Options{}), p, 16), []uint32{0xC8C8C8C8, 0xC0C0C0C0, 0, 0x40404040})
	}
}

// savedByNumPy is numpy.save of numpy.arange(-4, 4, dtype='int16').reshape(2, 4).
//
//go:embed testdata/range.npy
var savedByNumPy []byte

func TestFileThatNumPyWrote(t *testing.T) {
	p := mustParse(t, "file:"+save(t, t.TempDir(), "a.npy", savedByNumPy)+"+invert+sort", "elsewhere")
	sameWords(t, p.Name(), filled(t, sim.New(sim.Options{}), p, 16),
		[]uint32{0xFFFDFFFC, 0xFFFFFFFE, 0x00010000, 0x00030002})
}

func TestInputsHashTheWholeFileAndSayHowItFits(t *testing.T) {
	dir, content := t.TempDir(), npyFile("'<f4'", "(256,)", make([]byte, 1024))
	save(t, dir, "a.npy", content)
	got, err := mustParse(t, "file:./a.npy+sort", dir).Inputs(t.Context(), []uint64{512, 1024, 2560}, nil)
	must(t, err)
	want := results.Input{
		Path: "./a.npy", Bytes: 1152, SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		Use: `with +sort, 1.0 KiB of fp32 in the tensor "a", from .npy, each reordered on its own; sampled evenly, in pieces ` +
			"of 256 B, to 512 B, 50% of it; used whole at 1.0 KiB; tiled 2.5 times to 2.5 KiB, the last time as an even sample",
	}
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestInputsSayWhichTensorsWentIn(t *testing.T) {
	for suffixes, want := range map[string]string{
		"": `all 12 tensors ("int64", "fp64", …, "int8"), from safetensors; sampled evenly, in pieces of 256 B, to 4.0 KiB, 44.5%`,
		"+only:*16+quant:int4": `with +only:*16+quant:int4, 1.5 KiB of bf16, fp16, int16 in 3 of 12 tensors ` +
			`("bf16", "fp16", "int16"), from safetensors, made into 396 B of int4; tiled 10.343 times to 4.0 KiB`,
		"+raw": "KiB of plain bytes; sampled",
	} {
		got, err := mustParse(t, "file:testdata/numbers.safetensors"+suffixes, "").Inputs(t.Context(), []uint64{4096}, nil)
		if must(t, err); !strings.Contains(got[0].Use, want) {
			t.Errorf("got  %s\nwant %s", got[0].Use, want)
		}
	}
}

func TestSampleIsEvenAndKeepsElementsWhole(t *testing.T) {
	const words, size, pieceWords = 1<<20 + 3, 600<<10 + 16, pageBytes / 4
	counter := make([]uint32, words)
	for i := range counter {
		counter[i] = uint32(i)
	}
	p := mustParse(t, "file:"+save(t, t.TempDir(), "a.bin", asBytes(counter)), "")
	got := filled(t, sim.New(sim.Options{}), p, size)
	for i, word := range got {
		if i > 0 && (word <= got[i-1] || i%pieceWords != 0 && word != got[i-1]+1) || int(word)%8 != i%8 {
			t.Fatalf("word %d of the sample is word %d of the file, after %d", i, word, got[max(i, 1)-1])
		}
		near(t, "a word's place", float64(word)/words, float64(i)/float64(len(got)), float64(pageBytes)/size)
	}
}

func TestPathsMayHoldPlusSigns(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "a", []byte("1111"))
	save(t, dir, "a+delta", []byte("2222"))
	save(t, dir, "a+invert", []byte("3333"))
	for spec, want := range map[string]uint32{
		"a+delta": 0x32323232, "a+delta+invert": ^uint32(0x32323232), "a+invert": ^uint32(0x31313131),
		"a+raw": 0x31313131,
	} {
		sameWords(t, spec, wordsOf(onHost(t, mustParse(t, "file:"+spec, dir), 4, 0)), []uint32{want})
	}
	refused(t, "file:missing+1.bin+quant:int4", dir, "there is no file "+filepath.Join(dir, "missing+1.bin"))
	if got := mustParse(t, "file:a+sample+xor+only:a+RAW", dir).Name(); got != "file:a+raw+only:a+xor+sample" {
		t.Errorf("the name is %s", got)
	}
}

func TestAFileThatChangesIsNoticed(t *testing.T) {
	dev := sim.New(sim.Options{})
	dst := alloc(t, dev, 16)
	for name, content := range map[string]string{"rewritten": "abcdefgX", "grown": "abcdefghi", "shrunk": "abc",
		"removed": ""} {
		path := save(t, t.TempDir(), "a.bin", []byte("abcdefgh"))
		before, err := os.Stat(path)
		must(t, err)
		p := mustParse(t, "file:"+path, "")
		_, err = p.Inputs(t.Context(), nil, nil)
		must(t, err)
		must(t, os.WriteFile(path, []byte(content), 0o600))
		must(t, os.Chtimes(path, before.ModTime(), before.ModTime())) // so that the time gives nothing away
		if content == "" {
			must(t, os.Remove(path))
		}
		if err := p.Fill(t.Context(), dev, dst, dst, 0); !errors.Is(err, results.BadInput) ||
			!strings.Contains(err.Error(), path) {
			t.Errorf("a %s file gave %v", name, err)
		}
	}
}

// holeFile parses a file of zeros that takes no room on disk.
func holeFile(t testing.TB, size int64) Pattern {
	path := save(t, t.TempDir(), "large.bin", nil)
	must(t, os.Truncate(path, size))
	return mustParse(t, "file:"+path, "")
}

// streamed hashes and uploads a file, and returns all the host memory that this allocated.
func streamed(t testing.TB, size int64) (allocatedMiB float64) {
	p, dev := holeFile(t, size), sim.New(sim.Options{})
	dst := alloc(t, dev, simulatedWholeBytes)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := p.Inputs(t.Context(), nil, nil)
	must(t, err)
	must(t, p.Fill(t.Context(), dev, dst, dst, 0))
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc-before.TotalAlloc) / (1 << 20)
}

func TestFilesAreStreamed(t *testing.T) {
	if got := streamed(t, 64<<20); got > 16 {
		t.Errorf("a file of 64 MiB took %.0f MiB", got)
	}
}

func BenchmarkFileOf10GiB(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(streamed(b, 10<<30), "MiB-allocated")
	}
}

// cancelling cancels a context at the first upload.
type cancelling struct {
	gpu.Device
	cancel  func()
	uploads int
}

func (c *cancelling) Write(gpu.Buffer, []byte) error {
	c.uploads++
	c.cancel()
	return nil
}

func TestCancellingStopsBetweenChunks(t *testing.T) {
	large := holeFile(t, 64<<20)
	for _, p := range []Pattern{large, mustParse(t, "normal:fp4", "")} {
		ctx, cancel := context.WithCancel(t.Context())
		dev := &cancelling{Device: sim.New(sim.Options{}), cancel: cancel}
		if err := p.Fill(ctx, dev, gpu.Buffer{Bytes: 16 << 20}, gpu.Buffer{}, 0); !errors.Is(err, context.Canceled) ||
			dev.uploads != 1 {
			t.Errorf("%s gave %v after %d uploads", p.Name(), err, dev.uploads)
		}
		if _, err := large.Inputs(ctx, nil, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("hashing gave %v", err)
		}
	}
}

func TestDataThatEarlierFormatsMadeOtherwiseDoesNotPassForTheSame(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "a"), make([]byte, 2048), 0o600))
	files, err := filepath.Abs("../tensorfile/testdata")
	must(t, err)
	const mixed, large = "/../../pattern/testdata/numbers.safetensors", 1 << 30
	for _, c := range []struct {
		name    string
		version int
		use     Use
		want    string
	}{
		{"file:" + files + "/types.gguf", 1, Use{Size: large}, "now written +raw"},
		{"file:" + files + "/types.gguf+raw", 1, Use{Size: large}, ""},
		{"file:" + files + "/types.gguf", 2, Use{Size: large}, ""},
		{"file:" + files + mixed + "+xor", 1, Use{Size: large}, "in one type"},
		{"file:" + files + mixed, 1, Use{Size: large}, ""},
		{"file:" + files + "/quantised.safetensors", 2, Use{Size: large}, "logical weights"},
		{"file:a", 2, Use{Size: 512}, "now sampled evenly"},
		{"file:a", 3, Use{Size: 512}, ""},
		{"file:a+sample", 2, Use{Size: 512}, ""},
		{"file:a", 2, Use{Size: 3072}, "now sampled evenly"},
		{"file:a", 2, Use{Size: 147 << 10}, ""},
		{"file:a+sort", 2, Use{Size: 4096}, "on its own"},
		{"file:a+sort", 2, Use{Size: 2048}, ""},
		{"file:a", 2, Use{Size: 2048, Part: true}, "only its start"},
		{"random+sort", 2, Use{Size: large, Part: true}, "only its start"},
		{"normal:bf16", 2, Use{Size: large, Type: tensor.FP16, Part: true}, "read its bits as fp16"},
		{"normal:fp16", 2, Use{Size: large, Type: tensor.FP16, Part: true}, ""},
		{"random", 1, Use{Size: large, Type: tensor.FP16, Part: true}, ""},
	} {
		if got := mustParse(t, c.name, dir).Revision(c.version, c.use); (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
