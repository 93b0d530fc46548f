package pattern

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlain(constant("zeros", 0), "every bit 0")
	registerPlain(constant("ones", 0xFFFFFFFF), "every bit 1")
	registerPlain(constant("checker", 0xAAAAAAAA), "alternating bits: every word 0xAAAAAAAA")
	register(Family{"const:0xHEX", "one 4-byte word repeated, or an 8-byte one if it has over 8 digits",
		"const:0x0F0F0F0F"}, parseConst)
}

func parseConst(params string, _ *recipe) (source, error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(params), "0x")
	value, err := strconv.ParseUint(digits, 16, 64)
	switch {
	case !prefixed || err != nil || len(digits) > 16:
		return nil, fmt.Errorf("the value must be 0x and 1 to 16 hexadecimal digits, not %q", params)
	case len(digits) > 8:
		return repeated(fmt.Sprintf("const:0x%016X", value), tensor.Uint64, uint32(value), uint32(value>>32), 1), nil
	}
	return constant(fmt.Sprintf("const:0x%08X", value), uint32(value)), nil
}

func constant(name string, word uint32) generator { return repeated(name, plainWords, word, word, 1) }
