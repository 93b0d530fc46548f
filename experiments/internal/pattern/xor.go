package pattern

import (
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	family := Family{"+xor", "XOR each element with the original one before it", "normal:bf16+xor"}
	registerPlainTransform(family, transform{
		apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			return withPrevious(t, func(code, before uint64) uint64 { return code ^ before }), needLoose(t.Unscaled(), false)
		},
		run: func(dev gpu.Device, j job) error { return j.gather(dev, "xor") },
	})
}
