// Package tensor describes arrays of numbers that are read, or computed, a piece at a time. Files, transforms and
// buffers are built from each other this way, so that none has to fit in the host's memory.
package tensor

import (
	"context"
	"io"
	"slices"
)

// A Tensor is an array. It holds no data and no open file.
type Tensor struct {
	Name  string
	Type  *Type
	Bytes uint64
	// Count is the number of elements of Type. The last may be cut short, and then ends in zeros.
	Count uint64
	// Shape has the lengths in the order stored, the fastest last. It is empty if they are unknown.
	Shape []uint64
	// Transposed says that this is a matrix stored column by column, so that Shape starts with the columns.
	Transposed bool
	// Original is what the tensor was before any transform. Its Elements are 0 if they cannot be counted.
	Original Size
	// Scales are stored beside quantised weights, and are no weights themselves: scales, zero points and the like.
	Scales List
	// Scale, if set, starts a pass that multiplies the numbers in dst by their scales.
	Scale func(ctx context.Context) Values
	// Direct, if set, gives the same as Values at less cost. What changes the tensor clears it.
	Direct func(ctx context.Context) Values
	// Open starts a pass over the data, which fails once ctx has ended.
	Open func(ctx context.Context) Reader
}

// A Size is an amount of data. Its Elements are those that a user counts, such as the weights in quantised blocks.
type Size struct{ Elements, Bytes uint64 }

// A Reader fills p with the bytes at an offset, all of which lie inside the data. It belongs to one goroutine, and
// is fastest when the offsets rise.
type Reader func(p []byte, offset uint64) error

// New returns a tensor that no transform has changed.
func New(name string, t *Type, bytes uint64, open func(context.Context) Reader) Tensor {
	count := (8*bytes + uint64(t.Bits) - 1) / uint64(t.Bits)
	return Tensor{Name: name, Type: t, Bytes: bytes, Count: count, Original: Size{count, bytes}, Open: open}
}

// Columns is the length of the last dimension.
func (t Tensor) Columns() uint64 {
	if len(t.Shape) == 0 {
		return t.Count
	}
	return t.Shape[len(t.Shape)-1]
}

// Unscaled returns the codes alone, as the numbers that they are without their scales.
func (t Tensor) Unscaled() Tensor {
	t.Scales, t.Scale, t.Direct = nil, nil, nil
	return t
}

// InMemory returns a tensor that reads data.
func InMemory(t *Type, data []byte) Tensor {
	return New("", t, uint64(len(data)), func(context.Context) Reader {
		return func(p []byte, offset uint64) error {
			copy(p, data[offset:])
			return nil
		}
	})
}

// windowBytes is how far a Rewinding reader reads ahead, and at least how far it remembers.
const windowBytes = 1 << 20

// Rewinding makes a Reader of a stream of the given length. To go back further than a transform looks, it starts
// the stream again.
func Rewinding(bytes uint64, start func() (io.Reader, error)) Reader {
	var stream io.Reader
	var held []byte
	var heldAt uint64
	return func(p []byte, offset uint64) (err error) {
		if stream == nil || offset < heldAt {
			if stream, err = start(); err != nil {
				return err
			}
			held, heldAt = held[:0], 0
		}
		for len(p) > 0 {
			end := heldAt + uint64(len(held))
			if offset < end {
				n := copy(p, held[offset-heldAt:])
				p, offset = p[n:], offset+uint64(n)
				continue
			}
			kept, more := copy(held, held[max(0, len(held)-windowBytes):]), int(min(windowBytes, bytes-end))
			held, heldAt = slices.Grow(held[:kept], more)[:kept+more], end-uint64(kept)
			if _, err := io.ReadFull(stream, held[kept:]); err != nil {
				stream = nil
				return err
			}
		}
		return nil
	}
}

// Resized returns a slice of n items with any contents, in the memory of s if that is enough.
func Resized[T any](s []T, n uint64) []T { return slices.Grow(s[:0], int(n))[:n] }
