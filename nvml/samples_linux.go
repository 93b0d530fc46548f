//go:build cgo

package nvml

import (
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
)

func (d device) powerSamples(after time.Time) (samples []powerSample) {
	if !has("nvmlDeviceGetSamples") {
		return nil
	}
	since := uint64(max(0, after.UnixMicro()))
	kind, taken, code := d.handle.GetSamples(gonvml.TOTAL_POWER_SAMPLES, since)
	if code == gonvml.ERROR_INSUFFICIENT_SIZE { // one came between counting and copying them
		kind, taken, code = d.handle.GetSamples(gonvml.TOTAL_POWER_SAMPLES, since)
	}
	for _, s := range taken {
		value := gonvml.FieldValue{NvmlReturn: uint32(code), ValueType: uint32(kind), Value: s.SampleValue}
		samples = append(samples, powerSample{time.UnixMicro(int64(s.TimeStamp)), field(value)})
	}
	return samples
}
