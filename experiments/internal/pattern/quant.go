package pattern

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

const (
	defaultGroup = 128
	maxGroup     = 1 << 16
)

func init() {
	registerTransform(Family{
		"+quant:int8|int4[:GROUP]",
		"scale each GROUP (128) of elements to ±127 or ±7 by its largest magnitude, and drop the scales",
		"normal:bf16+quant:int4",
	}, parseQuant)
}

func parseQuant(params string) (transform, error) {
	typeText, groupText, hasGroup := strings.Cut(params, ":")
	to, err := parseType(typeText, []*tensor.Type{tensor.Int8, tensor.Int4})
	group := uint64(defaultGroup)
	if hasGroup && err == nil {
		group, err = parseWhole("GROUP", groupText, maxGroup)
	}
	if err != nil {
		return transform{}, err
	}
	name := "+quant:" + to.Name
	if group != defaultGroup {
		name += fmt.Sprint(":", group)
	}
	return transform{name: name, apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
		return quantised(t, to, group), needNumbers(t)
	}}, nil
}

func quantised(t tensor.Tensor, to *tensor.Type, group uint64) tensor.Tensor {
	return t.Derive(to, group, func(ctx context.Context) (tensor.Codes, error) {
		in, values := t.Codes(ctx), make([]float64, min(group, t.Count))
		return func(dst []uint64, first uint64) error {
			err := in(dst, first)
			for codes := range slices.Chunk(dst, int(group)) {
				for i, code := range codes {
					values[i] = t.Type.Value(code)
				}
				quantise(codes, values[:len(codes)], float64(to.TopBit()-1))
			}
			return err
		}, nil
	})
}

// quantise scales by the largest finite magnitude. An infinity becomes ±limit, and NaN 0.
func quantise(codes []uint64, values []float64, limit float64) {
	largest := math.SmallestNonzeroFloat64
	for _, x := range values {
		if size := math.Abs(x); size > largest && size <= math.MaxFloat64 {
			largest = size
		}
	}
	for i, x := range values {
		// Multiplying first is exact up to fp32, so a tie is a true one.
		switch steps := math.RoundToEven(x * limit / largest); {
		case math.Abs(steps) <= limit:
			codes[i] = uint64(int64(steps))
		case math.IsNaN(steps):
			codes[i] = 0
		default:
			codes[i] = uint64(int64(math.Copysign(limit, steps)))
		}
	}
}
