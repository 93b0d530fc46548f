package workload

import (
	"cmp"
	"encoding/binary"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/results"
)

// A definition is a workload in Go: given the start of the pattern, it returns the start of the output.
// The simulator runs it in place of the kernel, and CrossCheck holds the kernel to it.
type definition func(pattern []uint32) []uint32

func identity(pattern []uint32) []uint32 { return pattern }

func eachWord(f func(uint32) uint32) definition {
	return func(pattern []uint32) []uint32 {
		out := make([]uint32, len(pattern))
		for i, word := range pattern {
			out[i] = f(word)
		}
		return out
	}
}

// mapping models a kernel that reads src once and writes dst once.
func mapping(dst, src gpu.Buffer, define definition) gpu.Model {
	return gpu.Model{
		Bytes: float64(src.Bytes + dst.Bytes), Data: src,
		Apply: func(m gpu.Memory) { fill(m.Words(dst), define(m.Words(src))) },
	}
}

// fill repeats tile over dst.
func fill(dst, tile []uint32) {
	for len(dst) > 0 && len(tile) > 0 {
		dst = dst[copy(dst, tile):]
	}
}

// differing counts the unequal words as far as both slices go.
func differing(a, b []uint32) (n int64) {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

// An output is a buffer that a cycle writes, and what it must then hold.
type output struct {
	buffer gpu.Buffer
	// It has one of these two.
	define definition
	derive derivation
	// normalize, if set, is applied to what was read back, where processors may rightly differ.
	normalize definition
}

// crossCheckBytes of the pattern are a whole number of every workload's blocks and tiles.
const crossCheckBytes = 4 << 20

func (in *instance) CrossCheck(pattern gpu.Buffer) (results.Int, error) {
	start, err := readWords(in.dev, pattern, min(pattern.Bytes, crossCheckBytes)/4)
	if err != nil || len(in.outputs) == 0 {
		return results.Int{}, err
	}
	var wrong int64
	for _, out := range in.outputs {
		want, err := in.wanted(out, start)
		if err != nil {
			return results.Int{}, err
		}
		got, err := readWords(in.dev, out.buffer, uint64(len(want)))
		if err != nil {
			return results.Int{}, err
		}
		if out.normalize != nil {
			got = out.normalize(got)
		}
		wrong += differing(got, want)
	}
	return results.Some(wrong), nil
}

func (in *instance) wanted(out output, start []uint32) (want []uint32, err error) {
	if out.derive == nil {
		return out.define(start), nil
	}
	want = out.derive(func(b gpu.Buffer, first, n uint64) []uint32 {
		words, readErr := readWords(in.dev, b.Slice(4*first, 4*n), n)
		err = cmp.Or(err, readErr)
		return words
	})
	return want, err
}

func readWords(dev gpu.Device, b gpu.Buffer, n uint64) ([]uint32, error) {
	bytes, words := make([]byte, 4*n), make([]uint32, n)
	if err := dev.Read(bytes, b); err != nil {
		return words, err
	}
	_, err := binary.Decode(bytes, binary.LittleEndian, words)
	return words, err
}
