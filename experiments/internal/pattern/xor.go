package pattern

import "github.com/flipwatt/flipwatt/experiments/internal/gpu"

func init() {
	registerTransform(transform{
		Family: Family{"+xor", "XOR each element with the original one before it", "normal:bf16+xor"},
		define: func(elements []uint64, _ dtype, _ uint64) {
			for i := len(elements) - 1; i > 0; i-- {
				elements[i] ^= elements[i-1]
			}
		},
		run: func(dev gpu.Device, j job) error { return j.gather(dev, "xor") },
	})
}
