package pattern

import (
	"fmt"
	"strconv"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerTransform(
		Family{"+trunc:BITS", "clear the lowest BITS bits of each float's mantissa", "normal:fp32+trunc:13"},
		parseTrunc)
}

// A float with a shorter mantissa loses all of it. Integers stay as they are.
func parseTrunc(params string) (transform, error) {
	bits, err := strconv.ParseUint(params, 10, 32)
	if err != nil || uint32(bits) > tensor.FP64.Mantissa {
		return transform{}, fmt.Errorf("BITS must be a whole number from 0 to %d, not %q", tensor.FP64.Mantissa, params)
	}
	return transform{name: fmt.Sprint("+trunc:", bits), apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
		if t.Type.Kind == tensor.Signed || t.Type.Kind == tensor.Unsigned {
			return t, errNotNeeded
		}
		cleared := uint64(1)<<min(uint32(bits), t.Type.Mantissa) - 1
		return t.Map(t.Type, func(code uint64) uint64 { return code &^ cleared }), needNumbers(t)
	}}, err
}
