package pattern

import (
	"math"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// wideFormats are the further types of normal numbers.
var wideFormats = []*tensor.Type{tensor.FP64, tensor.Int32}

// int32Places makes the standard deviation 2^28, so that nothing is clipped.
const int32Places = 28

// wideNormal's twin is fill_wide.cu. The table has fewer digits than an fp64, so the last ones are drawn apart.
func wideNormal(t *tensor.Type) generator {
	table := normalQuantiles()
	return generator{
		name: "normal:" + t.Name, element: t, module: "fill_wide", entry: "fill_normal_wide", args: []any{t.Bits},
		table: table[:],
		word: func(i, key uint64) uint32 {
			n := i / uint64(t.Bits/32)
			r := draw(n, key)
			if t == tensor.Int32 {
				return uint32(table.magnitude(r)>>(places-int32Places)) * (1 - 2*uint32(r&1))
			}
			value := float64(table.magnitude(r)) / (1 << places)
			return uint32((math.Float64bits(value) ^ draw(n, ^key)>>32 | r<<63) >> (i % 2 * 32))
		},
	}
}
