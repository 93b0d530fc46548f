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
	"strings"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/sim"
	"github.com/flipwatt/flipwatt/results"
)

const twoTensors = `{"__metadata__":{"format":"pt"},"w":{"dtype":"BF16","shape":[40],"data_offsets":[20,100]},` +
	`"bias":{"dtype":"F32","shape":[5],"data_offsets":[0,20]}}   `

func TestFilesAreTiledOrCutWithoutTheirHeaders(t *testing.T) {
	dir, noise := t.TempDir(), asBytes(defined(t, "random", (chunkBytes+1000)/4, 1))
	onEachDevice(t, func(t *testing.T, dev gpu.Device) {
		for _, c := range []struct {
			name          string
			content, data []byte
			dtype         dtype
		}{
			{"one", noise[:1], noise[:1], plainWords},
			{"Odd + odd.bin", noise[:1001], noise[:1001], plainWords},
			{"a.NPY", npyFile("'<f2'", "(5, 10)", noise[:100]), noise[:100], dtype{2, signMagnitude}},
			{"scalar.npy", npyFile("'<c8'", "()", noise[:8]), noise[:8], dtype{4, signMagnitude}},
			{"long.npy", npyFile("'|i1'", fmt.Sprintf("(%d,)", len(noise)), noise), noise, dtype{1, twosComplement}},
			{"a.safetensors", safetensorsFile(twoTensors, noise[:100]), noise[:100], dtype{2, signMagnitude}},
		} {
			save(t, dir, c.name, c.content)
			p := mustParse(t, "FILE:"+c.name, dir)
			if p.Name() != "file:"+c.name || p.element() != c.dtype {
				t.Errorf("%s became %s of %s", c.name, p.Name(), p.element())
			}
			for _, size := range []int{16, (len(c.data) + 50_000) / 16 * 16} {
				want := bytes.Repeat(c.data, size/len(c.data)+1)[:size]
				sameWords(t, c.name, filled(t, dev, p, uint64(size)), wordsOf(want))
			}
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
	sameWords(t, p.Name(), filled(t, sim.New(sim.Options{}), p, 16), []uint32{0xFFFDFFFC, 0xFFFFFFFE, 0x00010000, 0x00030002})
}

func TestInputsHashTheWholeFileAndSayHowItFits(t *testing.T) {
	dir, content := t.TempDir(), npyFile("'<f4'", "(256,)", make([]byte, 1024))
	save(t, dir, "a.npy", content)
	got, err := mustParse(t, "file:./a.npy+sort", dir).Inputs(t.Context(), []uint64{512, 1024, 2560})
	must(t, err)
	want := results.Input{
		Path: "./a.npy", Bytes: 1152, SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		Use: "1.0 KiB of .npy data, taken as 32-bit floats; cut to the first 512 B; used whole at 1.0 KiB; tiled 2.5 times to 2.5 KiB",
	}
	if len(got) != 1 || got[0] != want {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestBadFilesAreExplainedAtOnce(t *testing.T) {
	dir, data := t.TempDir(), make([]byte, 100)
	refused(t, "file:missing+1.bin", dir, "there is no file "+filepath.Join(dir, "missing+1.bin"))
	refused(t, "file:.", dir, "not a regular file")
	for _, c := range []struct {
		name    string
		content []byte
		want    string
	}{
		{"a.bin", nil, "is empty"},
		{"a.npy", []byte("1,2,3,4,5,6,7\n"), "not a whole .npy file"},
		{"a.npy", npyFile("'<f4'", "(26,)", data), "cut short"},
		{"a.npy", npyFile("'<f4'", "(0, 3)", nil), "empty array"},
		{"a.npy", npyFile("'<f4'", "(4294967296, 4294967296)", data), "impossible shape"},
		{"a.npy", npyFile("'|O'", "(2,)", data), "dtype object"},
		{"a.npy", npyFile("'<U3'", "(2,)", data), "save plain numbers"},
		{"a.npy", npyFile("[('x', '<f4')]", "(2,)", data), "save plain numbers"},
		{"a.npy", npyFile("'>f4'", "(2,)", data), "astype('<f4')"},
		{"a.safetensors", []byte("version https://git-lfs"), "not a whole .safetensors file"},
		{"a.safetensors", safetensorsFile(twoTensors, data[:99]), "cut short"},
		{"a.safetensors", safetensorsFile("{}", nil), "empty array"},
		{"a.safetensors", safetensorsFile(strings.Replace(twoTensors, "[0,20]", "[0,16]", 1), data), "gap at byte 16"},
	} {
		save(t, dir, c.name, c.content)
		refused(t, "file:"+c.name, dir, c.want)
	}
}

func TestFilesCutAnywhereAreRefused(t *testing.T) {
	dir, data := t.TempDir(), make([]byte, 100)
	for name, content := range map[string][]byte{"a.npy": npyFile("'<f4'", "(25,)", data), "a.safetensors": safetensorsFile(twoTensors, data)} {
		for length := range content {
			save(t, dir, name, content[:length])
			refused(t, "file:"+name, dir, name)
		}
	}
}

func TestAFileThatChangesIsNoticed(t *testing.T) {
	dev := sim.New(sim.Options{})
	dst := alloc(t, dev, 16)
	for name, content := range map[string]string{"rewritten": "abcdefgX", "grown": "abcdefghi", "shrunk": "abc", "removed": ""} {
		path := save(t, t.TempDir(), "a.bin", []byte("abcdefgh"))
		before, err := os.Stat(path)
		must(t, err)
		p := mustParse(t, "file:"+path, "")
		_, err = p.Inputs(t.Context(), nil)
		must(t, err)
		must(t, os.WriteFile(path, []byte(content), 0o600))
		must(t, os.Chtimes(path, before.ModTime(), before.ModTime())) // so that the time gives nothing away
		if content == "" {
			must(t, os.Remove(path))
		}
		if err := p.Fill(t.Context(), dev, dst, dst, 0); !errors.Is(err, results.BadInput) || !strings.Contains(err.Error(), path) {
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
	dst := alloc(t, dev, uint64(size))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := p.Inputs(t.Context(), nil)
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
	for _, p := range []Pattern{large, chain{source: custom{"mine", func(_, _ uint64) uint32 { return 0 }}}} {
		ctx, cancel := context.WithCancel(t.Context())
		dev := &cancelling{cancel: cancel}
		if err := p.Fill(ctx, dev, gpu.Buffer{Bytes: 64 << 20}, gpu.Buffer{}, 0); !errors.Is(err, context.Canceled) || dev.uploads != 1 {
			t.Errorf("%s gave %v after %d uploads", p.Name(), err, dev.uploads)
		}
		if _, err := large.Inputs(ctx, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("hashing gave %v", err)
		}
	}
}
