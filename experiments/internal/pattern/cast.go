package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

var castTypes = append([]*tensor.Type{tensor.FP64, tensor.Int32, tensor.Int16, tensor.Uint8}, formats...)

func init() {
	registerTransform(Family{
		"+cast:DTYPE", "convert each element, rounding to nearest and without scaling", "normal:fp32+cast:e5m2",
	}, func(params string) (transform, error) {
		to, err := parseType(params, castTypes)
		if err != nil {
			return transform{}, err
		}
		apply := func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) { return cast(t, to), needValues(t) }
		return transform{name: "+cast:" + to.Name, apply: apply, approximates: true}, nil
	})
}

// cast multiplies weights by the scales that are stored with them, which then go.
func cast(t tensor.Tensor, to *tensor.Type) tensor.Tensor {
	switch {
	case t.Scales != nil:
		return t.Unscaled().Derive(to, 1, func(ctx context.Context) (tensor.Codes, error) {
			in := t.Values(ctx)
			var values []float64
			return func(dst []uint64, first uint64) error {
				values = tensor.Resized(values, uint64(len(dst)))
				err := in(values, first)
				for i, x := range values {
					dst[i] = to.Code(x)
				}
				return err
			}, nil
		})
	case t.Type == to:
		return t
	}
	return t.Map(to, func(code uint64) uint64 { return to.Code(t.Type.Value(code)) })
}

func (c chain) As(to *tensor.Type) (Pattern, error) {
	g, generated := c.source.(generator)
	if f, isFile := c.source.(file); to == nil || isFile && f.isPlain() ||
		generated && (c.element == to || c.element.Kind == tensor.Unsigned && g.element.Kind == tensor.Unsigned) && !c.scaled {
		return c, nil
	}
	conversion := transform{approximates: true, apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
		return converted(t, to)
	}}
	return newChain(c.source, append(c.transforms[:len(c.transforms):len(c.transforms)], conversion), c.sampled)
}

// converted gives the operand that a workload of one type computes with. Quantised weights go in without their scales.
func converted(t tensor.Tensor, to *tensor.Type) (tensor.Tensor, error) {
	switch {
	case t.Type == to:
		return t.Unscaled(), nil
	case t.Type.Kind == tensor.Opaque && !t.Type.Packed && t.Type.Bits == to.Bits && t.Count == t.Original.Elements:
		return t, nil // NumPy stores bfloat16 and fp8 without their type
	case to == tensor.FP8:
		return fp8Scheme.apply(t, 0).Unscaled(), needValues(t)
	case to.Kind == tensor.Signed && (t.Type.Kind == tensor.Float || t.Scales != nil || to.Bits == 8 && t.Type.Bits >= 8):
		return integerScheme(to).apply(t, defaultGroup).Unscaled(), needValues(t)
	}
	return cast(t, to), needValues(t)
}
