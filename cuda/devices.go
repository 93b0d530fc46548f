//go:build linux

package cuda

// #cgo LDFLAGS: -ldl
// #include "api.h"
import "C"

import (
	"fmt"
	"sync"

	"github.com/flipwatt/flipwatt/results"
)

// Values of CUdevice_attribute.
const (
	attrMaxBlockX      = 2 // y and z follow
	attrMaxGridX       = 5 // y and z follow
	attrSharedBytes    = 8
	attrSMClockKHz     = 13
	attrSMs            = 16
	attrMemClockKHz    = 36
	attrBusWidthBits   = 37
	attrL2Bytes        = 38
	attrThreadsPerSM   = 39
	attrMajor          = 75
	attrMinor          = 76
	attrSharedBytesMax = 97
)

// deviceCount loads and starts the driver on first use, and returns the number of cards, at least 1.
var deviceCount = sync.OnceValues(func() (int, error) {
	if reason := C.fw_load(); reason != nil {
		return 0, results.Unsupported.Errorf("no NVIDIA driver found (%s): run on a machine that has one or, %s", C.GoString(reason), simAdvice)
	}
	var count C.int
	code := C.fw_cuInit(0)
	if code == 0 {
		code = C.fw_cuDeviceGetCount(&count)
	}
	if code == 0 && count == 0 {
		code = codeNoDevice
	}
	if err := check(code, "starting CUDA"); err != nil {
		return 0, results.Unsupported.Errorf("%w; %s", err, simAdvice)
	}
	return int(count), nil
})

// Devices describes the visible cards in CUDA's order, without creating a context on any.
// If there are none, the error is results.Unsupported.
func Devices() ([]Properties, error) {
	count, err := deviceCount()
	if err != nil {
		return nil, err
	}
	all := make([]Properties, count)
	for ordinal := range all {
		if _, all[ordinal], err = describe(ordinal); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func describe(ordinal int) (C.int, Properties, error) {
	var (
		device C.int
		name   [256]C.char
		uuid   [16]byte
		total  C.size_t
	)
	code := C.fw_cuDeviceGet(&device, C.int(ordinal))
	if code == 0 {
		code = C.fw_cuDeviceGetName(&name[0], C.int(len(name)-1), device)
	}
	if code == 0 {
		code = C.fw_cuDeviceGetUuid((*C.uchar)(&uuid[0]), device)
	}
	if code == 0 {
		code = C.fw_cuDeviceTotalMem_v2(&total, device)
	}
	if err := check(code, fmt.Sprintf("identifying GPU %d", ordinal)); err != nil {
		return 0, Properties{}, err
	}
	var version C.int
	C.fw_cuDriverGetVersion(&version)
	return device, Properties{
		Ordinal:      ordinal,
		Name:         C.GoString(&name[0]),
		UUID:         fmt.Sprintf("GPU-%x-%x-%x-%x-%x", uuid[:4], uuid[4:6], uuid[6:8], uuid[8:10], uuid[10:]),
		Major:        attribute(device, attrMajor),
		Minor:        attribute(device, attrMinor),
		SMs:          attribute(device, attrSMs),
		ThreadsPerSM: attribute(device, attrThreadsPerSM),
		TotalBytes:   uint64(total),
		L2Bytes:      uint64(attribute(device, attrL2Bytes)),
		SMClockMHz:   float64(attribute(device, attrSMClockKHz)) / 1000,
		MemClockMHz:  float64(attribute(device, attrMemClockKHz)) / 1000,
		BusWidthBits: attribute(device, attrBusWidthBits),
		CUDAVersion:  int(version),
	}, nil
}

// attribute returns 0 for what the driver does not tell.
func attribute(device C.int, which int) int {
	var value C.int
	if C.fw_cuDeviceGetAttribute(&value, C.int(which), device) != 0 {
		return 0
	}
	return int(value)
}
