package pattern

import (
	"context"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlainTransform(Family{"+delta", "each element less the original one before it", "uint:8+delta"}, transform{
		apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			return withPrevious(t, t.Type.Difference), needLoose(t, false)
		},
	})
}

// withPrevious replaces each element but the first by what combine makes of it and the original one before it.
func withPrevious(t tensor.Tensor, combine func(code, before uint64) uint64) tensor.Tensor {
	return t.Derive(t.Type, 1, func(ctx context.Context) (tensor.Codes, error) {
		in := t.Codes(ctx)
		var codes []uint64
		return func(dst []uint64, first uint64) error {
			back := min(first, 1)
			codes = tensor.Resized(codes, back+uint64(len(dst)))
			err := in(codes, first-back)
			dst[0], dst = codes[0], dst[1-back:]
			for i := range dst {
				dst[i] = combine(codes[i+1], codes[i])
			}
			return err
		}, nil
	})
}
