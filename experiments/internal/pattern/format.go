package pattern

import (
	"math"
	"math/bits"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

// places is the number of binary places of a magnitude. Numbers are made in fixed point because
// floating-point functions differ between hosts and devices.
const places = 56

// formats are the types that numbers are generated in.
var formats = []*tensor.Type{
	tensor.FP32, tensor.FP16, tensor.BF16, tensor.FP8, tensor.E5M2, tensor.FP4, tensor.Int8, tensor.Int4,
}

// typeAliases are what NumPy and PyTorch call the types.
var typeAliases = map[string]string{
	"float64": "fp64", "float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "float8_e4m3fn": "fp8", "e4m3": "fp8",
	"float8_e5m2": "e5m2", "float4_e2m1fn": "fp4", "e2m1": "fp4",
}

func parseType(text string, choices []*tensor.Type) (*tensor.Type, error) {
	var names []string
	lower := strings.ToLower(text)
	for _, t := range choices {
		if t.Name == lower || t.Name == typeAliases[lower] {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return nil, unknown("DTYPE", text, names)
}

// firstDraw is the number of the draw for the first element of word i. The others follow it.
func firstDraw(i uint64, width uint32) uint64 {
	if width < 8 {
		return 8 * i
	}
	return 4 * i
}

// numbers generates one element per draw, which gets its sign from the draw's lowest bit.
// Magnitudes follow the table or, without one, are uniform below 1. No kernel makes 4-bit elements.
func numbers(t *tensor.Type, table *quantiles, entry string) generator {
	width, mantissa := t.Bits, t.Mantissa
	g := generator{element: t, word: func(i, key uint64) (word uint32) {
		for shift, n := uint32(0), firstDraw(i, width); shift < 32; shift, n = shift+width, n+1 {
			r := draw(n, key)
			negative, magnitude := uint32(r&1), r>>(64-places)|1
			if table != nil {
				magnitude = table.magnitude(r)
			}
			switch {
			case width < 8:
				word |= encodeNibble(t, negative, magnitude) << shift
			case mantissa == 0:
				word |= encodeInt8(negative, magnitude) << shift
			default:
				word |= (negative<<((width-1)&31) | encodeFloat(magnitude, width, mantissa)) << shift
			}
		}
		return word
	}}
	if width >= 8 {
		g.entry, g.args = entry, []any{width, mantissa}
	}
	return g
}

// encodeNibble rounds to fp4 or, in steps of 1/2 and clipped at ±7 steps, to int4.
func encodeNibble(t *tensor.Type, negative uint32, magnitude uint64) uint32 {
	x := float64(magnitude) / (1 << places)
	if t.Kind == tensor.Signed {
		x = min(2*x, 7)
	}
	return uint32(t.Code(math.Copysign(x, 0.5-float64(negative))))
}

// encodeFloat rounds a magnitude above 0 and below 8 to the nearest float, and to an even one on a tie.
// The masks on the shifts spare range checks in the simulator's hottest loop.
func encodeFloat(magnitude uint64, width, mantissa uint32) uint32 {
	lowest := places + 2 - 1<<((width-mantissa-2)&31) // the place of the smallest normal number's leading bit
	top := max(bits.Len64(magnitude)-1, lowest)
	scaled, drop := magnitude<<((62-top)&63), (62-mantissa)&63
	rounded := (scaled + (1<<drop-1)>>1 + scaled>>drop&1) >> drop
	// The leading bit, if there is one, adds the missing 1 to the exponent; so does a carry.
	return uint32(top-lowest)<<(mantissa&31) + uint32(rounded)
}

// encodeInt8 rounds to steps of 1/32 and clips at ±127 steps, as symmetric quantisation does.
func encodeInt8(negative uint32, magnitude uint64) uint32 {
	steps := uint32(min((magnitude+1<<(places-6))>>(places-5), 127))
	return ((steps ^ -negative) + negative) & 0xFF
}
