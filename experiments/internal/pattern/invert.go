package pattern

import (
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/tensor"
)

func init() {
	registerPlainTransform(Family{"+invert", "flip every bit", "density:0.25+invert"}, transform{
		apply: func(t tensor.Tensor, _ uint64) (tensor.Tensor, error) {
			return t.Map(t.Type, func(code uint64) uint64 { return ^code }), nil
		},
		run: func(dev gpu.Device, j job) error {
			return gpu.Do(dev, gpu.Launch("transform", "invert", vectorsIn(j.data), j.model, j.data, vectorsIn(j.data)))
		},
	})
}
