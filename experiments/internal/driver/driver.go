// Package driver presents a real card, reached through the cuda package, as a gpu.Device.
package driver

import (
	"github.com/flipwatt/flipwatt/cuda"
	"github.com/flipwatt/flipwatt/experiments/internal/gpu"
)

// List describes the visible cards in CUDA's order, without creating a context on any.
// If there are none, the error is results.Unsupported and says why.
func List() ([]gpu.Properties, error) {
	devices, err := cuda.Devices()
	var all []gpu.Properties
	for _, p := range devices {
		all = append(all, properties(p))
	}
	return all, err
}

// CuBLASVersion is that of the library that does a device's matrix products. It is empty if none has been prepared.
func CuBLASVersion(dev gpu.Device) string {
	if card, isReal := dev.(interface{ CuBLASVersion() string }); isReal {
		return card.CuBLASVersion()
	}
	return ""
}

func properties(p cuda.Properties) gpu.Properties {
	return gpu.Properties{
		Ordinal: p.Ordinal, Name: p.Name, UUID: p.UUID, Major: p.Major, Minor: p.Minor,
		SMs: p.SMs, ThreadsPerSM: p.ThreadsPerSM, TotalBytes: p.TotalBytes, L2Bytes: p.L2Bytes,
		SMClockMHz: p.SMClockMHz, MemClockMHz: p.MemClockMHz, BusWidthBits: p.BusWidthBits, CUDAVersion: p.CUDAVersion,
	}
}
