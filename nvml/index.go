//go:build cgo && linux

package nvml

import (
	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/flipwatt/flipwatt/results"
)

func busIndex(uuid string) (index results.Int) {
	if load() != nil || !has("nvmlDeviceGetCount_v2") || !has("nvmlDeviceGetHandleByIndex_v2") {
		return index
	}
	count, _ := gonvml.DeviceGetCount() // 0 after a failure
	for i := range count {
		handle, code := gonvml.DeviceGetHandleByIndex(i)
		if code != gonvml.SUCCESS {
			return results.Int{}
		}
		switch card := (device{handle: handle}).card(); {
		case card.MIG:
			return results.Int{}
		case card.UUID == uuid:
			index = results.Some(int64(i))
		}
	}
	return index
}
