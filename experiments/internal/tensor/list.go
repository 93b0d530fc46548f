package tensor

import (
	"context"
	"slices"
)

// A List is tensors laid end to end, without padding. None of them is empty.
type List []Tensor

// Bytes is the length of the whole.
func (l List) Bytes() (total uint64) {
	for _, t := range l {
		total += t.Bytes
	}
	return total
}

// Original is what the whole was before any transform.
func (l List) Original() (total Size) {
	for _, t := range l {
		total.Elements += t.Original.Elements
		total.Bytes += t.Original.Bytes
	}
	return total
}

// Ends gives the offset at which each tensor ends.
func (l List) Ends() []uint64 {
	ends, end := make([]uint64, len(l)), uint64(0)
	for i, t := range l {
		end += t.Bytes
		ends[i] = end
	}
	return ends
}

// Open starts a pass over the whole. It has one tensor open at a time.
func (l List) Open(ctx context.Context) Reader {
	ends, open := l.Ends(), -1
	var read Reader
	return func(p []byte, offset uint64) error {
		for len(p) > 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			i, _ := slices.BinarySearch(ends, offset+1)
			if i != open {
				open, read = i, l[i].Open(ctx)
			}
			n := min(uint64(len(p)), ends[i]-offset)
			if err := read(p[:n], offset-(ends[i]-l[i].Bytes)); err != nil {
				return err
			}
			p, offset = p[n:], offset+n
		}
		return nil
	}
}
