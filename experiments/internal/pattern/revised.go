package pattern

import (
	"slices"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
	"github.com/flipwatt/flipwatt/experiments/internal/tensorfile"
)

// A Use is how a workload takes a pattern.
type Use struct {
	Size uint64
	// Type is what it computes in, or nil.
	Type *tensor.Type
	// Part reports that it takes in less than the size.
	Part bool
}

// sampledSince is the first format version whose runs sampled and converted their data.
const sampledSince = 3

func (c chain) Revision(version int, u Use) string {
	if version >= sampledSince {
		return ""
	}
	d, err := c.Data(u.Size, 0)
	if err != nil {
		return err.Error()
	}
	f, isFile := c.source.(file)
	fit := newFit(d.Tensors, u.Size)
	switch {
	case c.isConverted(d, u):
		return "the run read its bits as " + u.Type.Name + ", and its numbers are now converted"
	case u.Part && (isFile || !c.StartIsTypical(u.Size) && d.Transformed):
		return "the run took only its start for a small operand, which now gets an even sample"
	case !isFile:
	case version == 1 && !f.isPlain() && (f.contents.Files() > 1 || !slices.Contains(tensorfile.FirstFormats, f.contents.Format)):
		return "the run took this file's bytes, which is now written +raw, and not the tensors in it"
	case version == 1 && d.Transformed && (len(typeNames(f.list)) > 1 || f.list[0].Type.Bits <= 8):
		return "the run transformed its tensors in one type, and each now keeps its own"
	case slices.ContainsFunc(f.list, func(t tensor.Tensor) bool { return t.Scales != nil }):
		return "the run took packed words and scales for weights, and the logical weights now count"
	case fit.tiled < fit.size && (!c.sampled || fit.tiled > 0):
		return "the run cut this file short to fit the buffer, and it is now sampled evenly"
	case d.Holds && !c.sampled && (fit.bytes < fit.size || len(f.list) > 1):
		return "the run reordered the whole buffer, and now each tensor is reordered on its own"
	}
	return ""
}

// isConverted reports that a workload gets other bits than those of d.
func (c chain) isConverted(d Data, u Use) bool {
	p, err := c.As(u.Type)
	if err != nil {
		return true
	}
	taken, err := p.Data(u.Size, 0)
	return err != nil || !slices.EqualFunc(d.Tensors, taken.Tensors, func(a, b tensor.Tensor) bool {
		return a.Type == b.Type && len(a.Scales) == len(b.Scales)
	})
}
