package tensorfile

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// PyTorch keeps some weights in several tensors. Each such set becomes one entry, whose elements are the logical
// weights and whose bytes are those of all its parts.

const (
	quantisedMaker global = "torch._utils._rebuild_qtensor"
	sparseMaker    global = "torch._utils._rebuild_sparse_tensor"
)

// parts finds the tensors in a value, and leaves it to the caller to make entries of them.
func (c *checkpoint) parts(value any, name string, depth int) ([]entry, error) {
	first := len(c.entries)
	err := c.visit(value, name, depth+1)
	found := slices.Clone(c.entries[first:])
	c.entries = c.entries[:first]
	return slices.DeleteFunc(found, func(e entry) bool { return e.Bytes == 0 }), err
}

// elementsIn multiplies a tuple of lengths. It is 0 if they are impossible.
func elementsIn(lengths any) uint64 {
	var shape []uint64
	for _, length := range itemsOf(lengths) {
		n, _ := length.(int64)
		shape = append(shape, uint64(n))
	}
	elements, _ := product(shape...)
	return elements
}

// quantised gives integers their parameters: a scheme, then a scale and a zero point. These are numbers if they hold
// for the whole tensor, and tensors if they go by channel.
func (c *checkpoint) quantised(t tensor.Tensor, parameters any, depth int) (tensor.Tensor, error) {
	byChannel, err := c.parts(parameters, t.Name, depth)
	l := layer{Tensor: t}
	for _, e := range byChannel {
		l.attach(e.Tensor)
	}
	items := itemsOf(parameters)
	if len(items) != 3 || t.Bytes == 0 {
		return l.Tensor, err
	}
	scale, hasScale := items[1].(float64)
	zeroPoint, hasZeroPoint := items[2].(int64)
	if !hasScale || !hasZeroPoint {
		return t, errPickle
	}
	l.attach(tensor.InMemory(tensor.FP64, binary.LittleEndian.AppendUint64(nil, math.Float64bits(scale))))
	l.attach(tensor.InMemory(tensor.Int64, binary.LittleEndian.AppendUint64(nil, uint64(zeroPoint))))
	if zeroPoint == 0 {
		l.Tensor = l.ScaledBy(l.Scales[0].Values, tensor.Blocks{Columns: l.Count, Height: 1, Width: l.Count})
	} else {
		l.pack("asymmetric integers", l.Count)
	}
	return l.Tensor, err
}

var sparseBytes = tensor.NewPacked("sparse indices and values")

// addSparse takes a call with a layout and a tuple, which has one or two tensors of indices, the values and then the
// size of the dense tensor.
func (c *checkpoint) addSparse(name string, call *node, depth int) error {
	arguments := itemsOf(call.arguments)
	if len(arguments) != 2 || len(itemsOf(arguments[1])) > 5 {
		return errPickle
	}
	var stored tensor.List
	var e entry // that of the values, by whose storage tied weights are known
	var weights uint64
	for _, item := range itemsOf(arguments[1]) {
		switch n, _ := item.(*node); {
		case n == nil:
		case n.maker == global("torch.Size") && len(itemsOf(n.arguments)) == 1:
			weights = elementsIn(itemsOf(n.arguments)[0])
		case isTensor(n) && n.maker != quantisedMaker:
			found, err := c.parts(n, name, depth)
			if err != nil {
				return err
			}
			for _, e = range found {
				stored = append(stored, e.Tensor)
			}
		}
	}
	e.Tensor = tensor.New(name, sparseBytes, stored.Bytes(), stored.Open)
	e.Original.Elements = weights
	c.entries = append(c.entries, e)
	return nil
}

// unwrapped makes one entry of the tensors inside a wrapper subclass, whose arguments start with its class, dtype and
// lengths. A DTensor holds its rank's part. Of several, the largest has the weights and the others their scales or indices.
func unwrapped(name string, arguments []any, inner []entry) []entry {
	inner = slices.DeleteFunc(inner, func(e entry) bool { return e.Bytes == 0 })
	if len(inner) == 0 || len(arguments) < 3 {
		return inner
	}
	slices.SortStableFunc(inner, func(a, b entry) int { return cmp.Compare(b.Bytes, a.Bytes) })
	e, weights := inner[0], elementsIn(arguments[2])
	e.Name = name
	l := layer{Tensor: e.Tensor}
	for _, other := range inner[1:] {
		l.attach(other.Tensor)
	}
	switch class, _ := arguments[0].(global); {
	case l.Count == weights:
		if len(l.Scales) == 1 && l.Scales[0].Type.Kind == tensor.Float && l.Type.Bits == 8 && !l.Transposed {
			l.scaleBlocks(l.Scales[0])
		}
	case strings.Contains(string(class), "distributed"):
		e.omissions = []string{"only one rank's part of each distributed tensor"}
	case l.Type.Kind != tensor.Float || l.Scales != nil || strings.Contains(string(class), "sparse"):
		l.pack("packed words", weights)
	}
	e.Tensor = l.Tensor
	return []entry{e}
}
