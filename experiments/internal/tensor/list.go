package tensor

import (
	"context"
	"slices"
)

// A List is tensors laid end to end, without padding. None of them is empty.
type List []Tensor

// Bytes is the length of the whole, scales included.
func (l List) Bytes() (total uint64) {
	for _, t := range l {
		total += t.Bytes + t.Scales.Bytes()
	}
	return total
}

// Names are those of the tensors, without their scales.
func (l List) Names() (names []string) {
	for _, t := range l {
		names = append(names, t.Name)
	}
	return names
}

// Original is what the whole was before any transform. Its Elements are 0 if those of any tensor are unknown.
func (l List) Original() (total Size) {
	for _, t := range l {
		total.Elements += t.Original.Elements
		total.Bytes += t.Original.Bytes
	}
	if slices.ContainsFunc(l, func(t Tensor) bool { return t.Original.Elements == 0 }) {
		total.Elements = 0
	}
	return total
}

// Open starts a pass over the whole, in which each tensor's scales follow it. It has one tensor open at a time.
func (l List) Open(ctx context.Context) Reader {
	var stored List
	for _, t := range l {
		stored = append(append(stored, t), t.Scales...)
	}
	ends, end, open := make([]uint64, len(stored)), uint64(0), -1
	for i, t := range stored {
		end += t.Bytes
		ends[i] = end
	}
	var read Reader
	return func(p []byte, offset uint64) error {
		for len(p) > 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
			i, _ := slices.BinarySearch(ends, offset+1)
			if i != open {
				open, read = i, stored[i].Open(ctx)
			}
			n := min(uint64(len(p)), ends[i]-offset)
			if err := read(p[:n], offset-(ends[i]-stored[i].Bytes)); err != nil {
				return err
			}
			p, offset = p[n:], offset+n
		}
		return nil
	}
}
