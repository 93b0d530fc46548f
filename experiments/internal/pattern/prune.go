package pattern

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerTransform(Family{
		"+prune:P|2of4",
		"zero the share P of each tensor that is smallest in magnitude, or the two smallest of every four",
		"normal:bf16+prune:2of4",
	}, parsePrune)
}

// Of equal magnitudes, both kinds zero the earlier.
func parsePrune(params string) (transform, error) {
	if strings.EqualFold(params, "2of4") || params == "2:4" {
		return transform{name: "+prune:2of4", approximates: true, apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			return prunedTwoOfFour(t), needNumbers(t)
		}}, nil
	}
	p, err := parseShare(params)
	if err != nil {
		return transform{}, fmt.Errorf("%w; the other way to prune is 2of4", err)
	}
	apply := func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
		return pruned(t, uint64(math.RoundToEven(float64(p)*float64(t.Count)))), cmp.Or(needNumbers(t), needLoose(t, false))
	}
	return transform{name: "+prune:" + p.String(), apply: apply, approximates: true, searches: true}, nil
}

// prunedTwoOfFour leaves a last group of fewer than four as it is.
func prunedTwoOfFour(t tensor.Tensor) tensor.Tensor {
	return t.Derive(t.Type, 4, func(ctx context.Context) (tensor.Codes, error) {
		in, size := t.Codes(ctx), t.Type.Magnitude
		return func(dst []uint64, first uint64) error {
			err := in(dst, first)
			for ; len(dst) >= 4; dst = dst[4:] {
				a, b, c, d := size(dst[0]), size(dst[1]), size(dst[2]), size(dst[3])
				ab, ac, ad, bc, bd, cd := above(a, b), above(a, c), above(a, d), above(b, c), above(b, d), above(c, d)
				// An element stays if it outranks two or three others.
				dst[0] *= (ab + ac + ad) / 2
				dst[1] *= (1 - ab + bc + bd) / 2
				dst[2] *= (2 - ac - bc + cd) / 2
				dst[3] *= (3 - ad - bd - cd) / 2
			}
			return err
		}, nil
	})
}

// above is 1 if a > b. Counting with it spares branches that no processor could predict.
func above(a, b uint64) uint64 {
	if a > b {
		return 1
	}
	return 0
}

// pruned zeroes the count smallest elements.
func pruned(t tensor.Tensor, count uint64) tensor.Tensor {
	if count == 0 {
		return t
	}
	find := tensor.Once(func(ctx context.Context) (last [2]uint64, err error) {
		last[0], last[1], err = lastPruned(ctx, t, count)
		return last, err
	})
	return t.Derive(t.Type, 1, func(ctx context.Context) (tensor.Codes, error) {
		in := t.Codes(ctx) // first, so that data which is kept stays for the search
		found, err := find(ctx)
		limit, last := found[0], found[1]
		return func(dst []uint64, first uint64) error {
			err := in(dst, first)
			for i, code := range dst {
				size := t.Type.Magnitude(code)
				dst[i] *= above(size, limit) | above(first+uint64(i), last)&^above(limit, size)
			}
			return err
		}, err
	})
}

// lastPruned finds the magnitude and index of the count-th smallest element. It takes a pass for each 16 bits of the
// magnitude, from the top down, and one for the index.
func lastPruned(ctx context.Context, t tensor.Tensor, count uint64) (limit, index uint64, err error) {
	width := min(t.Type.Bits, 16)
	seen := make([]uint64, 1<<width)
	for known := uint32(0); known < t.Type.Bits; known += width {
		clear(seen)
		shift := t.Type.Bits - known - width
		if err := t.Scan(ctx, func(codes []uint64, _ uint64) {
			for _, code := range codes {
				if digit := t.Type.Magnitude(code)>>shift - limit<<width; digit < uint64(len(seen)) {
					seen[digit]++
				}
			}
		}); err != nil {
			return 0, 0, err
		}
		digit := 0
		for ; digit < len(seen)-1 && seen[digit] < count; digit++ {
			count -= seen[digit]
		}
		limit = limit<<width | uint64(digit)
	}
	err = t.Scan(ctx, func(codes []uint64, first uint64) {
		for i := 0; i < len(codes) && count > 0; i++ {
			if t.Type.Magnitude(codes[i]) == limit {
				index, count = first+uint64(i), count-1
			}
		}
	})
	return limit, index, err
}
