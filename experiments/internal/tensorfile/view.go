package tensorfile

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// A view is the part of a storage that a PyTorch tensor covers, in the order stored: runs of equal length, at every
// combination of its steps. So a transposed tensor is one run, and what is broadcast counts once.
type view struct {
	// All are in bytes. span reaches from start to the end of the last run.
	start, span, run uint64
	steps            []step // with rising strides
	// turned says that it is a matrix stored column by column, whose shape then starts with the columns.
	shape  []uint64
	turned bool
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
	v = view{start: times(offset, itemBytes), span: itemBytes, run: itemBytes}
	v.turned = len(lengths) == 2 && len(steps) == 2 && steps[0].stride < steps[1].stride
	for _, length := range lengths {
		v.shape = append(v.shape, times(length, 1))
	}
	if v.turned {
		slices.Reverse(v.shape)
	}
	slices.SortFunc(steps, func(a, b step) int { return cmp.Compare(a.stride, b.stride) })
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

// beside reports that two views take different columns of one matrix, as the parts of a fused weight do.
func (v view) beside(w view) bool {
	if len(v.steps) != 1 || len(w.steps) != 1 || v.steps[0].stride != w.steps[0].stride {
		return false
	}
	stride := v.steps[0].stride
	apart := (w.start%stride + stride - v.start%stride) % stride
	return v.run <= apart && apart+w.run <= stride
}

// mergeOverlaps leaves one of the entries that share bytes of a storage: the largest, widened to cover the others.
func mergeOverlaps(entries []entry) []entry {
	byStorage := map[*storage][]*entry{}
	for i := range entries {
		if e := &entries[i]; e.in != nil {
			byStorage[e.in] = append(byStorage[e.in], e)
		}
	}
	for _, views := range byStorage {
		slices.SortStableFunc(views, func(a, b *entry) int { return cmp.Compare(a.view.start, b.view.start) })
		var open []*entry // those that reach as far as the next one starts
		for _, e := range views {
			open = slices.DeleteFunc(open, func(o *entry) bool {
				return o.Bytes == 0 || o.view.start+o.view.span <= e.view.start
			})
			for _, o := range open {
				if !o.view.beside(e.view) {
					e = merge(o, e)
				}
			}
			if !slices.Contains(open, e) {
				open = append(open, e)
			}
		}
	}
	return slices.DeleteFunc(entries, entry.isEmpty)
}

// merge empties the smaller entry and returns the other.
func merge(a, b *entry) *entry {
	if b.Bytes > a.Bytes {
		a, b = b, a
	}
	start := min(a.view.start, b.view.start)
	span := max(a.view.start+a.view.span, b.view.start+b.view.span) - start
	same := a.view.start == b.view.start && a.view.run == b.view.run && slices.Equal(a.view.steps, b.view.steps)
	if composite := a.Scales != nil || b.Scales != nil || a.Type.Packed || b.Type.Packed; composite && !same {
		a.err = fmt.Errorf("%q and %q share a part of their quantised or sparse data: choose one with +only:GLOB", a.Name, b.Name)
	} else if !same && span != a.Bytes {
		a.view = view{start: start, span: span, run: span}
		a.Tensor = tensor.New(a.Name, a.Type, span, a.view.over(a.in.open))
	}
	b.Bytes = 0
	return a
}
