package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlainTransform(Family{
		"+planes", "the lowest byte of every element, then the next byte of every element, and so on",
		"normal:bf16+planes",
	}, transform{
		apply:   func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) { return inPlanes(t), nil },
		gathers: true,
	})
}

// bytePlanes are no numbers any more, so that a later transform cannot take them for the old ones.
var bytePlanes = tensor.NewOpaque("byte planes", 8)

func inPlanes(t tensor.Tensor) tensor.Tensor {
	if t.Type.Bits <= 8 {
		return t
	}
	bytes := t
	bytes.Shape, bytes.Scale = nil, nil
	bytes.Count = t.Type.BytesFor(t.Count)
	return bytes.Derive(bytePlanes, 1, func(ctx context.Context) (tensor.Codes, error) {
		in := t.Codes(ctx)
		return func(dst []uint64, first uint64) error {
			for len(dst) > 0 {
				plane, element := first/t.Count, first%t.Count
				part := dst[:min(uint64(len(dst)), t.Count-element)]
				if err := in(part, element); err != nil {
					return err
				}
				for i := range part {
					part[i] >>= 8 * plane
				}
				dst, first = dst[len(part):], first+uint64(len(part))
			}
			return nil
		}, nil
	})
}
