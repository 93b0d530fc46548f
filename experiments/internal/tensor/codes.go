package tensor

import (
	"context"
	"encoding/binary"
)

// batchElements is how many elements a transform works on at a time: few enough to stay in the processor's cache.
const batchElements = 1 << 14

// Codes fills dst with the codes of the elements from first on.
type Codes func(dst []uint64, first uint64) error

// Codes starts a pass over the elements.
func (t Tensor) Codes(ctx context.Context) Codes {
	read := t.Open(ctx)
	var data []byte
	return func(dst []uint64, first uint64) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		from, to := first*uint64(t.Type.Bits)/8, t.Type.BytesFor(first+uint64(len(dst)))
		data = Resized(data, to-from)
		stored := min(to, t.Bytes) - from
		clear(data[stored:])
		err := read(data[:stored], from)
		unpack(dst, data, t.Type.Bits, first)
		return err
	}
}

// Scan calls visit with all the codes, a batch at a time and in order.
func (t Tensor) Scan(ctx context.Context, visit func(codes []uint64, first uint64)) error {
	in, batch := t.Codes(ctx), make([]uint64, min(t.Count, batchElements))
	for first := uint64(0); first < t.Count; first += batchElements {
		batch = batch[:min(batchElements, t.Count-first)]
		if err := in(batch, first); err != nil {
			return err
		}
		visit(batch, first)
	}
	return nil
}

// Derive returns a tensor with as many elements as t, of type to. For each pass, start gives the function that
// computes them. That is asked for whole groups of elements only, of which the tensor's last may be short.
// Bits of its codes beyond the type's are ignored.
func (t Tensor) Derive(to *Type, group uint64, start func(context.Context) (Codes, error)) Tensor {
	if to.Bits < 8 && group%2 == 1 {
		group *= 2
	}
	bits, batch := uint64(to.Bits), max(1, batchElements/group)*group
	t.Type, t.Bytes, t.Direct = to, to.BytesFor(t.Count), nil
	t.Open = func(ctx context.Context) Reader {
		compute, startErr := start(ctx)
		var codes []uint64
		var data []byte
		return func(p []byte, offset uint64) error {
			for len(p) > 0 && startErr == nil {
				first := 8 * offset / bits / group * group
				end := (8*(offset+uint64(len(p))) + group*bits - 1) / (group * bits) * group
				codes = Resized(codes, min(batch, end-first, t.Count-first))
				if err := compute(codes, first); err != nil {
					return err
				}
				data = Resized(data, to.BytesFor(uint64(len(codes))))
				pack(data, codes, to.Bits)
				n := copy(p, data[offset-first*bits/8:])
				p, offset = p[n:], offset+uint64(n)
			}
			return startErr
		}
	}
	return t
}

// Map returns a tensor of type to in which each code of t is replaced by what convert makes of it.
func (t Tensor) Map(to *Type, convert func(code uint64) uint64) Tensor {
	return t.Derive(to, 1, func(ctx context.Context) (Codes, error) {
		var table []uint64
		if t.Type.Bits <= tableBits && t.Count > 2<<t.Type.Bits {
			table = make([]uint64, 1<<t.Type.Bits)
			for code := range table {
				table[code] = convert(uint64(code))
			}
		}
		in := t.Codes(ctx)
		return func(dst []uint64, first uint64) error {
			err := in(dst, first)
			for i, code := range dst {
				if table != nil {
					dst[i] = table[code]
				} else {
					dst[i] = convert(code)
				}
			}
			return err
		}, nil
	})
}

// unpack reads elements from data, which starts with the byte that holds element first.
func unpack(dst []uint64, data []byte, bits uint32, first uint64) {
	switch bits {
	case 4:
		for i := range dst {
			at := uint64(i) + first%2
			dst[i] = uint64(data[at/2] >> (at % 2 * 4) & 0xF)
		}
	case 8:
		for i := range dst {
			dst[i] = uint64(data[i])
		}
	case 16:
		for i := range dst {
			dst[i] = uint64(binary.LittleEndian.Uint16(data[2*i : 2*i+2]))
		}
	case 32:
		for i := range dst {
			dst[i] = uint64(binary.LittleEndian.Uint32(data[4*i : 4*i+4]))
		}
	default:
		for i := range dst {
			dst[i] = binary.LittleEndian.Uint64(data[8*i : 8*i+8])
		}
	}
}

func pack(data []byte, codes []uint64, bits uint32) {
	switch bits {
	case 4:
		data[len(data)-1] = byte(codes[len(codes)-1] & 0xF) // stays if the count is odd
		for i := range len(codes) / 2 {
			data[i] = byte(codes[2*i]&0xF | codes[2*i+1]<<4)
		}
	case 8:
		for i, code := range codes {
			data[i] = byte(code)
		}
	case 16:
		for i, code := range codes {
			binary.LittleEndian.PutUint16(data[2*i:2*i+2], uint16(code))
		}
	case 32:
		for i, code := range codes {
			binary.LittleEndian.PutUint32(data[4*i:4*i+4], uint32(code))
		}
	default:
		for i, code := range codes {
			binary.LittleEndian.PutUint64(data[8*i:8*i+8], code)
		}
	}
}
