package pattern

import (
	"fmt"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	register(Family{"int:BITS", "int32 values, uniform over what BITS bits hold with a sign", "int:8"},
		integers("int", tensor.Int32))
	register(Family{"uint:BITS", "uint32 values, uniform from 0 to 2^BITS - 1", "uint:8"},
		integers("uint", tensor.Uint32))
}

func integers(name string, t *tensor.Type) func(string, *recipe) (source, error) {
	return func(params string, _ *recipe) (source, error) {
		width, err := parseWhole("BITS", params, 32)
		if err != nil {
			return nil, err
		}
		mask, offset := uint32(uint64(1)<<width-1), uint32(0)
		if t.Kind == tensor.Signed {
			offset = 1 << (width - 1)
		}
		return generator{
			name: fmt.Sprint(name, ":", width), element: t, entry: "fill_integers", args: []any{mask, offset},
			word: func(i, key uint64) uint32 { return uint32(draw(i, key))&mask - offset },
		}, nil
	}
}
