package pattern

import (
	"math/bits"
	"strings"
)

// places is the number of binary places of a magnitude. Numbers are made in fixed point because
// floating-point functions differ between hosts and devices.
const places = 56

// A format is a way to store a real number: a float with so many mantissa bits or, with none, int8.
type format struct {
	name string
	dtype
	mantissa uint32
}

var formats = []format{
	{"fp32", dtype{4, signMagnitude}, 23},
	{"fp16", dtype{2, signMagnitude}, 10},
	{"bf16", dtype{2, signMagnitude}, 7},
	{"fp8", dtype{1, signMagnitude}, 3}, // E4M3
	{"int8", dtype{1, twosComplement}, 0},
}

// formatAliases are what NumPy and PyTorch call the formats.
var formatAliases = map[string]string{
	"float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "float8_e4m3fn": "fp8",
}

func parseFormat(text string) (format, error) {
	var names []string
	lower := strings.ToLower(text)
	for _, f := range formats {
		if f.name == lower || f.name == formatAliases[lower] {
			return f, nil
		}
		names = append(names, f.name)
	}
	return format{}, unknown("DTYPE", text, names)
}

// numbers fills words with one element per draw, which gets its sign from the draw's lowest bit.
// Magnitudes follow the table or, without one, are uniform below 1.
func (f format) numbers(table *quantiles) func(i, key uint64) uint32 {
	width, mantissa := f.bits(), f.mantissa
	return func(i, key uint64) (word uint32) {
		for shift, n := uint32(0), 4*i; shift < 32; shift, n = shift+width, n+1 {
			r := draw(n, key)
			negative, magnitude := uint32(r&1), r>>(64-places)|1
			if table != nil {
				magnitude = table.magnitude(r)
			}
			if mantissa == 0 {
				word |= encodeInt8(negative, magnitude) << shift
			} else {
				word |= (negative<<((width-1)&31) | encodeFloat(magnitude, width, mantissa)) << shift
			}
		}
		return word
	}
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
