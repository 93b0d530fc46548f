package pattern

import (
	"encoding/binary"
	"fmt"
)

// A dtype is the type of a pattern's elements, as far as transforms need to know it.
type dtype struct {
	bytes uint32
	order order
}

// An order is how an element's bits encode its rank.
type order string

const (
	unsigned       order = "unsigned integers"
	twosComplement order = "signed integers"
	signMagnitude  order = "floats"
)

// plainWords is the type of patterns that are bits rather than numbers.
var plainWords = dtype{4, unsigned}

func (t dtype) String() string { return fmt.Sprintf("%d-bit %s", t.bits(), t.order) }

func (t dtype) bits() uint32 { return 8 * t.bytes }

// kernel is the name of a kernel's variant for elements of this size.
func (t dtype) kernel(name string) string { return fmt.Sprintf("%s_%d", name, t.bytes) }

// unpack copies the elements out of words.
func (t dtype) unpack(words []uint32) []uint64 {
	data, size := asBytes(words), int(t.bytes)
	elements := make([]uint64, len(data)/size)
	for i := range elements {
		var wide [8]byte
		copy(wide[:size], data[i*size:])
		elements[i] = binary.LittleEndian.Uint64(wide[:])
	}
	return elements
}

// pack copies the elements into words.
func (t dtype) pack(words []uint32, elements []uint64) {
	data, size := asBytes(words), int(t.bytes)
	for i, element := range elements {
		var wide [8]byte
		binary.LittleEndian.PutUint64(wide[:], element)
		copy(data[i*size:], wide[:size])
	}
}
