package pattern

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const testSeed = 42

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustParse(t testing.TB, spec, dir string) chain {
	t.Helper()
	p, err := Parse(spec, dir)
	must(t, err)
	return p.(chain)
}

// defined is the Go definition of a generated pattern with its transforms.
func defined(t testing.TB, spec string, words int, seed uint64) []uint32 {
	t.Helper()
	return wordsOf(onHost(t, mustParse(t, spec, ""), 4*uint64(words), seed))
}

func onHost(t testing.TB, p Pattern, size, seed uint64) []byte {
	t.Helper()
	buffer, err := p.Buffer(size, seed)
	must(t, err)
	return bytesOf(t, buffer)
}

func bytesOf(t testing.TB, x tensor.Tensor) []byte {
	t.Helper()
	data := make([]byte, tensor.List{x}.Bytes())
	must(t, tensor.List{x}.Open(t.Context())(data, 0))
	return data
}

func elementsOf(t testing.TB, spec string, count, seed uint64) []uint64 {
	t.Helper()
	c, codes := mustParse(t, spec, ""), make([]uint64, count)
	buffer, err := c.Buffer(c.element.BytesFor(count), seed)
	must(t, err)
	must(t, buffer.Codes(t.Context())(codes, 0))
	return codes
}

func alloc(t testing.TB, dev gpu.Device, bytes uint64) gpu.Buffer {
	t.Helper()
	b, err := dev.Alloc(gpu.OnDevice, bytes)
	must(t, err)
	return b
}

func download(t testing.TB, dev gpu.Device, b gpu.Buffer) []uint32 {
	t.Helper()
	words := make([]uint32, b.Words())
	must(t, dev.Read(asBytes(words), b))
	return words
}

// filled is what the device makes of a pattern. It checks that nothing is written on either side of the buffers.
func filled(t testing.TB, dev gpu.Device, p Pattern, bytes uint64) []uint32 {
	t.Helper()
	const guardBytes, guard = 256, 0x5C
	var words []uint32
	poison := slices.Repeat([]byte{guard}, int(2*bytes+3*guardBytes))
	must(t, withCopy(dev, poison, func(all gpu.Buffer) error {
		dst, scratch := all.Slice(guardBytes, bytes), all.Slice(bytes+2*guardBytes, bytes)
		if !p.Costly() {
			scratch = gpu.Buffer{}
		}
		must(t, p.Fill(t.Context(), dev, dst, scratch, testSeed))
		for i := range uint64(3) {
			edge := download(t, dev, all.Slice(i*(bytes+guardBytes), guardBytes))
			sameWords(t, p.Name()+", outside its buffers", edge, wordsOf(poison[:guardBytes]))
		}
		words = download(t, dev, dst)
		return nil
	}))
	return words
}

func wordsOf(data []byte) []uint32 {
	words := make([]uint32, len(data)/4)
	copy(asBytes(words), data)
	return words
}

func sameWords(t testing.TB, what string, got, want []uint32) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d words, want %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("%s: word %d of %d is %#08x, want %#08x", what, i, len(want), got[i], want[i])
			return
		}
	}
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.7g, want %.7g ± %.2g", what, got, want, tolerance)
	}
}

// save writes a file to dir and returns its path.
func save(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func npyFile(descr, shape string, data []byte) []byte {
	header := fmt.Sprintf("%-117s\n", fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", descr, shape))
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(append(start, header...), data...)
}

func safetensorsFile(header string, data []byte) []byte {
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), data...)
}

// exampleDir holds the file that the example of file:PATH names, with random 8-byte floats.
func exampleDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, "weights.npy", npyFile("'<f8'", "(4096,)", asBytes(defined(t, "random", 8192, 1))))
	return dir
}
