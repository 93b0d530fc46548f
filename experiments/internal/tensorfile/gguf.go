package tensorfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const ggufMagic = "GGUF"

// A ggufType stores so many weights in a block of so many bytes.
type ggufType struct {
	element        *tensor.Type
	weights, bytes uint64
}

func ggufNumbers(t *tensor.Type) ggufType { return ggufType{t, 1, t.BytesFor(1)} }

func ggufBlocks(name string, weights, bytes uint64) ggufType {
	return ggufType{tensor.NewPacked(name + " blocks"), weights, bytes}
}

var ggufTypes = map[uint64]ggufType{
	0: ggufNumbers(tensor.FP32), 1: ggufNumbers(tensor.FP16), 28: ggufNumbers(tensor.FP64),
	30: ggufNumbers(tensor.BF16),
	24: ggufNumbers(tensor.Int8), 25: ggufNumbers(tensor.Int16), 26: ggufNumbers(tensor.Int32),
	27: ggufNumbers(tensor.Int64),

	2: ggufBlocks("Q4_0", 32, 18), 3: ggufBlocks("Q4_1", 32, 20), 6: ggufBlocks("Q5_0", 32, 22),
	7: ggufBlocks("Q5_1", 32, 24), 8: ggufBlocks("Q8_0", 32, 34), 9: ggufBlocks("Q8_1", 32, 40), 10: ggufBlocks("Q2_K", 256, 84),
	11: ggufBlocks("Q3_K", 256, 110), 12: ggufBlocks("Q4_K", 256, 144), 13: ggufBlocks("Q5_K", 256, 176),
	14: ggufBlocks("Q6_K", 256, 210), 15: ggufBlocks("Q8_K", 256, 292), 16: ggufBlocks("IQ2_XXS", 256, 66),
	17: ggufBlocks("IQ2_XS", 256, 74), 18: ggufBlocks("IQ3_XXS", 256, 98), 19: ggufBlocks("IQ1_S", 256, 50),
	20: ggufBlocks("IQ4_NL", 32, 18), 21: ggufBlocks("IQ3_S", 256, 110), 22: ggufBlocks("IQ2_S", 256, 82),
	23: ggufBlocks("IQ4_XS", 256, 136), 29: ggufBlocks("IQ1_M", 256, 56), 34: ggufBlocks("TQ1_0", 256, 54),
	35: ggufBlocks("TQ2_0", 256, 66), 39: ggufBlocks("MXFP4", 32, 17), 40: ggufBlocks("NVFP4", 64, 36),
	41: ggufBlocks("Q1_0", 128, 18), 42: ggufBlocks("Q2_0", 64, 18),
}

// The types of metadata. ggufValueBytes has the size of the others.
const (
	ggufUint32 = 4
	ggufString = 8
	ggufArray  = 9
)

var ggufValueBytes = map[uint64]uint64{0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}

var errGGUFHeader = errors.New("its header is damaged; " + fetchAgain)

type ggufTensor struct {
	name                  string
	shape                 []uint64
	weights, kind, offset uint64
}

// readGGUF takes quantised blocks as they are stored, scales and all, without the padding between tensors.
func readGGUF(f *stableFile) (entries []entry, err error) {
	h := &ggufHeader{r: f.stream()}
	listed, alignment := h.read()
	if h.err != nil {
		return nil, h.err
	}
	start := (h.bytes + alignment - 1) / alignment * alignment
	slices.SortStableFunc(listed, func(a, b ggufTensor) int { return cmp.Compare(a.offset, b.offset) })
	var end uint64
	for _, g := range listed {
		kind, known := ggufTypes[g.kind]
		switch {
		case !known:
			return nil, fmt.Errorf("tensor %q has GGML type %d, which flipwatt does not know", g.name, g.kind)
		case g.weights%kind.weights != 0 || g.offset < end || start+g.offset < start:
			return nil, errGGUFHeader
		}
		bytes := g.weights / kind.weights * kind.bytes
		if err := within(g.name, start+g.offset, bytes, f.size()); err != nil {
			return nil, err
		}
		t := tensor.New(g.name, kind.element, bytes, f.section(start+g.offset, bytes))
		t.Shape, t.Original.Elements = g.shape, g.weights
		entries, end = append(entries, entry{Tensor: t}), g.offset+bytes
	}
	return entries, nil
}

// A ggufHeader is being read. After its first error, all that it reads is zero.
type ggufHeader struct {
	r     *bufio.Reader
	bytes uint64
	err   error

	expertsPerToken uint64
}

func (h *ggufHeader) read() (listed []ggufTensor, alignment uint64) {
	if h.text(uint64(len(ggufMagic))) != ggufMagic {
		h.fail(errors.New("it does not start with GGUF; " + fetchAgain))
	}
	switch version := h.number(4); {
	case version&0xFFFF == 0:
		h.fail(errors.New("it is big-endian and GPUs are not; convert it with gguf-convert-endian"))
	case version != 2 && version != 3:
		h.fail(fmt.Errorf("it has format version %d, and flipwatt knows 2 and 3", version))
	}
	tensors, pairs, alignment := h.number(8), h.number(8), uint64(32)
	if tensors > maxTensors {
		h.fail(errTooManyTensors)
	}
	for ; pairs > 0 && h.err == nil; pairs-- {
		switch key, kind := h.text(h.number(8)), h.number(4); {
		case kind == ggufUint32 && key == "general.alignment":
			alignment = h.number(4)
		case kind == ggufUint32 && strings.HasSuffix(key, ".expert_used_count"):
			h.expertsPerToken = h.number(4)
		default:
			h.skipValues(kind, 1, 0)
		}
	}
	if alignment == 0 {
		h.fail(errGGUFHeader)
	}
	for ; tensors > 0 && h.err == nil; tensors-- {
		name, dimensions := h.text(h.number(8)), h.number(4)
		if dimensions > maxDepth {
			h.fail(errGGUFHeader)
		}
		shape := make([]uint64, min(dimensions, maxDepth))
		for i := range slices.Backward(shape) {
			shape[i] = h.number(8)
		}
		weights, err := product(shape...)
		h.fail(err)
		listed = append(listed, ggufTensor{name, shape, weights, h.number(4), h.number(8)})
	}
	return listed, alignment
}

func (h *ggufHeader) skipValues(kind, count uint64, depth int) {
	switch bytes, fixed := ggufValueBytes[kind]; {
	case fixed:
		h.skip(min(count, maxHeaderBytes) * bytes)
	case kind != ggufString && kind != ggufArray:
		h.fail(errGGUFHeader)
	case depth > maxDepth:
		h.fail(errTooDeep)
	default:
		for ; count > 0 && h.err == nil; count-- {
			if kind == ggufString {
				h.skip(h.number(8))
			} else {
				h.skipValues(h.number(4), h.number(8), depth+1)
			}
		}
	}
}

func (h *ggufHeader) fail(err error) { h.err = cmp.Or(h.err, err) }

// admit counts bytes that are about to be read, and reports whether to read them.
func (h *ggufHeader) admit(bytes uint64) bool {
	if h.bytes += min(bytes, maxHeaderBytes); h.bytes > maxHeaderBytes {
		h.fail(errLongHeader)
	}
	return h.err == nil
}

func (h *ggufHeader) skip(bytes uint64) {
	if h.admit(bytes) {
		_, h.err = h.r.Discard(int(bytes))
	}
}

func (h *ggufHeader) text(bytes uint64) string {
	if !h.admit(bytes) {
		return ""
	}
	text := make([]byte, bytes)
	_, h.err = io.ReadFull(h.r, text)
	return string(text)
}

func (h *ggufHeader) number(bytes uint64) uint64 {
	var wide [8]byte
	copy(wide[:], h.text(bytes))
	return binary.LittleEndian.Uint64(wide[:])
}
