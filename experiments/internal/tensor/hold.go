package tensor

import (
	"context"
	"encoding/binary"
	"sync"
	"weak"

	"github.com/dustin/go-humanize"

	"github.com/flipwatt/flipwatt/results"
)

// CheckRoom fails if the process may not take so many more bytes to hold t, where Go's runtime would crash.
func (t Tensor) CheckRoom(bytes uint64) error {
	if hasRoom(bytes) {
		return nil
	}
	return results.BadInput.Errorf("reordering %q takes %s of memory, which is more than this process may have: "+
		"raise its limit, or leave that tensor out with +only:GLOB", t.Name, humanize.IBytes(bytes))
}

// Reordered returns t with its elements in another order, which a pass holds them in memory for. start gives the
// function that says where in t the elements from first on are.
func (t Tensor) Reordered(start func() (places func(dst []uint64, first uint64))) Tensor {
	return t.Derive(t.Type, 1, func(ctx context.Context) (Codes, error) {
		if err := t.CheckRoom(t.Bytes); err != nil {
			return nil, err
		}
		// The 8 bytes to spare let every element be read as a uint64, whose upper bits do not count.
		held, places, bits := make([]byte, t.Bytes+8), start(), uint64(t.Type.Bits)
		return func(dst []uint64, first uint64) error {
			places(dst, first)
			for i, place := range dst { // apart from finding the places, so that many cache misses overlap
				dst[i] = binary.LittleEndian.Uint64(held[place*bits/8:]) >> (place * bits % 8)
			}
			return ctx.Err()
		}, t.Open(ctx)(held[:t.Bytes], 0)
	})
}

// RowByRow undoes Transposed.
func (t Tensor) RowByRow() Tensor {
	if !t.Transposed {
		return t
	}
	columns, rows := t.Shape[0], t.Shape[1]
	t.Shape, t.Transposed = []uint64{rows, columns}, false
	return t.Reordered(func() func([]uint64, uint64) {
		return func(dst []uint64, first uint64) {
			for i := range uint64(len(dst)) {
				dst[i] = (first+i)%columns*rows + (first+i)/columns
			}
		}
	})
}

// Kept returns t with its data in memory while any pass over it is open, unless it is too large for that.
func (t Tensor) Kept() Tensor {
	const mostBytes = 256 << 20
	if t.Bytes > mostBytes {
		return t
	}
	var lock sync.Mutex
	var kept weak.Pointer[[]byte]
	open := t.Open
	t.Open = func(ctx context.Context) Reader {
		lock.Lock()
		defer lock.Unlock()
		data := kept.Value()
		if data == nil {
			read := open(ctx)
			data = new(make([]byte, t.Bytes))
			if err := read(*data, 0); err != nil {
				return func([]byte, uint64) error { return err }
			}
			kept = weak.Make(data)
		}
		return func(p []byte, offset uint64) error {
			copy(p, (*data)[offset:])
			return nil
		}
	}
	return t
}
