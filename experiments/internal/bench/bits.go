package bench

import (
	"reflect"

	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
	"github.com/flipwatt/flipwatt/experiments/internal/pattern"
	"github.com/flipwatt/flipwatt/results"
)

// countBits describes buffers together, each by its size. Without any, all is unknown.
func countBits(dev gpu.Device, buffers []gpu.Buffer) (all results.BitStats, err error) {
	var bytes uint64
	for i, b := range buffers {
		bits, err := pattern.Count(dev, b)
		if err != nil {
			return all, err
		}
		if bytes += b.Bytes; i == 0 {
			all = bits
			continue
		}
		for field, value := range reflect.ValueOf(&all).Elem().Fields() {
			mean := value.Addr().Interface().(*results.Float)
			next := reflect.ValueOf(bits).FieldByIndex(field.Index).Interface().(results.Float)
			*mean = results.Some(mean.Float64() + (next.Float64()-mean.Float64())*float64(b.Bytes)/float64(bytes))
		}
	}
	return all, nil
}
