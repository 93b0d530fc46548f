package tensorfile

import (
	"cmp"
	"context"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A view is the part of a storage that a PyTorch tensor covers, in the order stored: runs of equal length, at every
// combination of its steps. So a transposed tensor is one run, and what is broadcast counts once.
type view struct {
	// All are in bytes. span reaches from start to the end of the last run.
	start, span, run uint64
	steps            []step // with rising strides
}

type step struct{ count, stride uint64 }

func newView(itemBytes uint64, offset any, lengths, strides []any) (v view, err error) {
	// times reads a number from the pickle and multiplies it.
	times := func(value any, factor uint64) uint64 {
		n, whole := value.(int64)
		result, overflow := product(uint64(n), factor)
		if !whole || n < 0 || overflow != nil {
			err = errPickle
		}
		return result
	}
	if len(lengths) != len(strides) || len(lengths) > maxDepth {
		return v, errPickle
	}
	var steps []step
	for i := range lengths {
		switch s := (step{times(lengths[i], 1), times(strides[i], itemBytes)}); {
		case s.count == 0:
			return view{}, err
		case s.count > 1 && s.stride > 0:
			steps = append(steps, s)
		}
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.stride, b.stride) })
	v = view{start: times(offset, itemBytes), span: itemBytes, run: itemBytes}
	for _, s := range steps {
		overlapping := s.stride < v.span
		v.span += times(int64(s.count-1), s.stride)
		if overlapping || (v.steps == nil && s.stride == v.run) {
			v.run, v.steps = v.span, nil
		} else {
			v.steps = append(v.steps, s)
		}
	}
	return v, err
}

func (v view) bytes() uint64 {
	total := v.run
	for _, s := range v.steps {
		total *= s.count
	}
	return total
}

// over is a tensor's Open for the view, given that of its storage.
func (v view) over(storage opener) opener {
	return func(ctx context.Context) tensor.Reader {
		read := storage(ctx)
		return func(p []byte, offset uint64) error {
			for len(p) > 0 {
				at, index := v.start+offset%v.run, offset/v.run
				for _, s := range v.steps {
					at, index = at+index%s.count*s.stride, index/s.count
				}
				n := min(uint64(len(p)), v.run-offset%v.run)
				if err := read(p[:n], at); err != nil {
					return err
				}
				p, offset = p[n:], offset+n
			}
			return nil
		}
	}
}
