package pattern

import (
	"fmt"
	"math"
	"strconv"

	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerShortening(
		Family{"+trunc:BITS", "clear the lowest BITS bits of each float's mantissa", "normal:fp32+trunc:13"},
		func(_ *tensor.Type, code, cleared uint64) uint64 { return code &^ cleared })
	registerShortening(
		Family{"+round:BITS", "round the lowest BITS bits of each float's mantissa away", "normal:bf16+round:4"},
		rounded)
}

// registerShortening adds a transform that leaves the bits in cleared at 0. A float with a shorter mantissa loses all
// of it. Integers stay as they are.
func registerShortening(f Family, shorten func(t *tensor.Type, code, cleared uint64) uint64) {
	registerTransform(f, func(params string) (transform, error) {
		bits, err := strconv.ParseUint(params, 10, 32)
		if err != nil || uint32(bits) > tensor.FP64.Mantissa {
			return transform{}, fmt.Errorf("BITS must be a whole number from 0 to %d, not %q", tensor.FP64.Mantissa, params)
		}
		apply := func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			if t.Type.Kind == tensor.Signed || t.Type.Kind == tensor.Unsigned {
				return t, errNotNeeded
			}
			cleared := uint64(1)<<min(uint32(bits), t.Type.Mantissa) - 1
			return t.Map(t.Type, func(code uint64) uint64 { return shorten(t.Type, code, cleared) }), needNumbers(t)
		}
		return transform{name: fmt.Sprint("+", f.name(), ":", bits), apply: apply, approximates: true}, nil
	})
}

// rounded goes to the nearest code, and to an even one on a tie. Finite numbers stay finite, and others as they are.
func rounded(t *tensor.Type, code, cleared uint64) uint64 {
	isFinite := func(code uint64) bool { return math.Abs(t.Value(code)) <= math.MaxFloat64 }
	if !isFinite(code) || cleared == 0 {
		return code
	}
	nearest := (code + cleared>>1 + min(1, code&(cleared+1))) &^ cleared
	switch {
	case (nearest^code) >= t.TopBit() || nearest&^t.TopBit() > 0 && !isFinite(nearest):
		return code &^ cleared
	case !isFinite(nearest): // in a type without −0
		return 0
	}
	return nearest
}
