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
		"+quant:int8|int4|fp8|mxfp4|nvfp4[:GROUP]",
		"scale each GROUP of elements by its largest magnitude, and round it to that type",
		"normal:bf16+quant:int4",
	}, parseQuant)
}

// A scheme is a way to quantise: each group of elements is divided by a scale, which follows from its largest finite
// magnitude.
type scheme struct {
	to *tensor.Type
	// group is the usual one. 0 stands for a row.
	group uint64
	// stored is the type that the scales are kept in, or nil if they are dropped.
	stored *tensor.Type
	// scale gives a group's scale, and its code. overall is the tensor's own scale, where twoLevels is set.
	scale     func(largest float64, overall float32) (scale float64, code uint64)
	twoLevels bool
}

const largestFP8, largestFP4 = 448, 6

// The scales are computed in 32 bits, as PyTorch computes them.
var (
	fp8Scheme = scheme{to: tensor.FP8, stored: tensor.FP32, scale: func(largest float64, _ float32) (float64, uint64) {
		scale := float32(largest) / largestFP8
		return float64(scale), uint64(math.Float32bits(scale))
	}}
	// The Open Compute Project's Microscaling format takes the power of two that gives the largest the top exponent.
	mxfp4Scheme = scheme{
		to: tensor.FP4, group: 32, stored: tensor.NewOpaque("F8_E8M0", 8),
		scale: func(largest float64, _ float32) (float64, uint64) {
			const bias = 127
			code := uint64(min(max(int(math.Float64bits(largest)>>52)-1023-2, -bias), bias) + bias)
			return math.Float64frombits((code - bias + 1023) << 52), code
		},
	}
	nvfp4Scheme = scheme{
		to: tensor.FP4, group: 16, stored: tensor.FP8, twoLevels: true,
		scale: func(largest float64, overall float32) (float64, uint64) {
			if largest == 0 {
				return 0, 0
			}
			code := tensor.FP8.Code(float64(float32(largest) / largestFP4 / overall))
			return float64(float32(tensor.FP8.Value(code)) * overall), code
		},
	}

	schemes = map[string]scheme{
		"int8": integerScheme(tensor.Int8), "int4": integerScheme(tensor.Int4),
		"fp8": fp8Scheme, "mxfp4": mxfp4Scheme, "nvfp4": nvfp4Scheme,
	}
)

func integerScheme(to *tensor.Type) scheme {
	return scheme{to: to, group: defaultGroup, scale: func(largest float64, _ float32) (float64, uint64) {
		return largest / float64(to.TopBit()-1), 0
	}}
}

func parseQuant(params string) (transform, error) {
	name, groupText, hasGroup := strings.Cut(strings.ToLower(params), ":")
	if alias, ok := typeAliases[name]; ok {
		name = alias
	}
	s, known := schemes[name]
	if !known {
		return transform{}, unknown("DTYPE", name, []string{"int8", "int4", "fp8", "mxfp4", "nvfp4"})
	}
	group, err := s.group, error(nil)
	if hasGroup {
		group, err = parseWhole("GROUP", groupText, maxGroup)
	}
	if group != s.group && s.to == tensor.FP4 && err == nil {
		err = fmt.Errorf("%s always has groups of %d: leave GROUP out", name, s.group)
	} else if group != s.group {
		name += fmt.Sprint(":", group)
	}
	apply := func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) { return s.apply(t, group), needValues(t) }
	return transform{name: "+quant:" + name, apply: apply, approximates: true}, err
}

// rowLength is the number of weights behind one output: the last dimension, or all of a convolution's filter.
func rowLength(t tensor.Tensor) uint64 {
	const leastRow = 64
	length := t.Columns()
	for i := len(t.Shape) - 2; i > 0 && length < leastRow; i-- {
		length *= t.Shape[i]
	}
	return min(length, maxGroup)
}

func (s scheme) apply(t tensor.Tensor, group uint64) tensor.Tensor {
	if group == 0 {
		group = rowLength(t)
	}
	q, direct := quantiser{scheme: s, from: t, group: group}, s.stored != nil && (t.Scales != nil || t.Scale == nil)
	if t.Scales != nil {
		t = t.Unscaled()
	} else {
		q.from = t.Unscaled() // integers whose scales were dropped count as they are
	}
	q.overall = tensor.Once(q.findOverall)
	groups := tensor.Tensor{Name: t.Name, Count: (t.Count + group - 1) / group}
	t = t.Derive(s.to, group, q.codes).ScaledBy(
		groups.Derive(tensor.FP64, 1, q.scales(func(scale float64, _ uint64) uint64 { return math.Float64bits(scale) })).Values,
		tensor.Blocks{Columns: t.Count, Height: 1, Width: group})
	if direct {
		t.Direct = q.values
	}
	if s.stored != nil {
		t.Scales = tensor.List{groups.Derive(s.stored, 1, q.scales(func(_ float64, code uint64) uint64 { return code }))}
	}
	if s.twoLevels {
		one := tensor.Tensor{Name: t.Name, Count: 1}
		t.Scales = append(t.Scales, one.Derive(tensor.FP32, 1, func(ctx context.Context) (tensor.Codes, error) {
			overall, err := q.overall(ctx)
			return func(dst []uint64, _ uint64) error { dst[0] = uint64(math.Float32bits(overall)); return nil }, err
		}))
	}
	return t
}

// A quantiser applies a scheme to one tensor.
type quantiser struct {
	scheme
	from    tensor.Tensor
	group   uint64
	overall func(context.Context) (float32, error)
}

// findOverall gives the scale under which the largest group's is the largest fp8.
func (q quantiser) findOverall(ctx context.Context) (float32, error) {
	if !q.twoLevels {
		return 1, nil
	}
	largest, err := q.from.Largest(ctx)
	return float32(largest) / (largestFP8 * largestFP4), err
}

// A groupVisitor is given a group's values, their largest finite magnitude, their scale and its code.
type groupVisitor func(values []float64, largest, scale float64, code uint64)

// groups starts a pass, which visits the groups among count elements from first on.
func (q quantiser) groups(ctx context.Context) (func(first, count uint64, visit groupVisitor) error, error) {
	overall, err := q.overall(ctx)
	in, batch := q.from.Values(ctx), max(1, 1<<13/q.group)*q.group
	var held []float64
	return func(first, count uint64, visit groupVisitor) error {
		for end := min(first+count, q.from.Count); first < end; first += batch {
			held = tensor.Resized(held, min(batch, end-first))
			if err := in(held, first); err != nil {
				return err
			}
			for values := range slices.Chunk(held, int(q.group)) {
				largest := tensor.LargestFinite(values)
				scale, code := q.scale(largest, overall)
				visit(values, largest, scale, code)
			}
		}
		return nil
	}, err
}

func (q quantiser) codes(ctx context.Context) (tensor.Codes, error) {
	each, err := q.groups(ctx)
	return func(dst []uint64, first uint64) error {
		return each(first, uint64(len(dst)), func(values []float64, largest, scale float64, _ uint64) {
			switch {
			case q.to.Kind == tensor.Signed:
				toIntegers(dst, values, largest, float64(q.to.TopBit()-1))
			case scale == 0:
				clear(dst[:len(values)])
			default:
				q.to.Quotients(dst, values, float32(scale))
			}
			dst = dst[len(values):]
		})
	}, err
}

// values gives each code times its scale from one pass over the input, where reading the two would take one each.
func (q quantiser) values(ctx context.Context) tensor.Values {
	each, err := q.groups(ctx)
	codes := make([]uint64, q.group)
	return func(dst []float64, first uint64) error {
		if err != nil {
			return err
		}
		skip := first % q.group
		return each(first-skip, (skip+uint64(len(dst))+q.group-1)/q.group*q.group, func(values []float64, _, scale float64, _ uint64) {
			if clear(codes); scale != 0 {
				q.to.Quotients(codes, values, float32(scale))
			}
			n := min(len(dst), len(values)-int(skip))
			for i := range n {
				dst[i] = q.to.Value(codes[int(skip)+i]) * scale
			}
			dst, skip = dst[n:], 0
		})
	}
}

func (q quantiser) scales(as func(scale float64, code uint64) uint64) func(context.Context) (tensor.Codes, error) {
	return func(ctx context.Context) (tensor.Codes, error) {
		each, err := q.groups(ctx)
		return func(dst []uint64, first uint64) error {
			return each(first*q.group, uint64(len(dst))*q.group, func(_ []float64, _, scale float64, code uint64) {
				dst[0], dst = as(scale, code), dst[1:]
			})
		}, err
	}
}

// toIntegers takes largest to limit. An infinity becomes ±limit, and NaN 0.
func toIntegers(codes []uint64, values []float64, largest, limit float64) {
	largest = max(largest, math.SmallestNonzeroFloat64)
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
