package pattern

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

func init() {
	registerTransform(transform{
		Family: Family{"+invert", "flip every bit", "density:0.25+invert"},
		define: func(elements []uint64, _ dtype, _ uint64) {
			for i := range elements {
				elements[i] = ^elements[i]
			}
		},
		run: func(dev gpu.Device, j job) error {
			return gpu.Do(dev, gpu.Launch("transform", "invert", vectorsIn(j.data), j.model, j.data, vectorsIn(j.data)))
		},
	})
}
