//go:build cgo && linux

package nvml

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>

// count_processes asks one of NVML's lists of processes for its length. go-nvml's wrappers size the list by the
// header's struct, which drivers 535.43 to 535.86 overrun. Here an entry has twice the room of the largest known.
static int count_processes(const char *symbol, const char *uuid, unsigned *count) {
	enum { ENTRIES = 64, ENTRY_BYTES = 64, FUNCTION_NOT_FOUND = 13 };
	unsigned long long list[ENTRIES * ENTRY_BYTES / sizeof(unsigned long long)];
	int (*find)(const char *, void **) = dlsym(RTLD_DEFAULT, "nvmlDeviceGetHandleByUUID");
	int (*query)(void *, unsigned *, void *) = dlsym(RTLD_DEFAULT, symbol);
	if (!find || !query) return FUNCTION_NOT_FOUND;
	void *device;
	int code = find(uuid, &device);
	*count = ENTRIES;
	return code ? code : query(device, count, list);
}
*/
import "C"

import (
	"unsafe"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/flipwatt/flipwatt/results"
)

// processes is unknown if a list that could hide another process cannot be read.
func (d device) processes() results.Int {
	compute, code := d.count("nvmlDeviceGetComputeRunningProcesses")
	graphics, graphicsCode := d.count("nvmlDeviceGetGraphicsRunningProcesses")
	clients, clientsCode := d.count("nvmlDeviceGetMPSComputeRunningProcesses")
	if clients > 0 {
		// The compute list holds the MPS server, which does no work of its own, and may hold its clients again.
		compute = max(compute-1, clients)
	}
	answered := func(code gonvml.Return) bool {
		return code == gonvml.SUCCESS || code == gonvml.ERROR_NOT_SUPPORTED || code == gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	total := compute + graphics
	if total > 1 || (code == gonvml.SUCCESS && answered(graphicsCode) && answered(clientsCode)) {
		return results.Some(total)
	}
	return results.Int{}
}

// count returns the length of a list by the first version of its function that answers.
func (d device) count(function string) (int64, gonvml.Return) {
	uuid := C.CString(d.uuid)
	defer C.free(unsafe.Pointer(uuid))
	failure := gonvml.ERROR_FUNCTION_NOT_FOUND
	for _, version := range []string{"_v2", "_v3", ""} {
		var n C.uint
		symbol := C.CString(function + version)
		code := gonvml.Return(C.count_processes(symbol, uuid, &n))
		C.free(unsafe.Pointer(symbol))
		if code == gonvml.SUCCESS || code == gonvml.ERROR_INSUFFICIENT_SIZE {
			return int64(n), gonvml.SUCCESS
		}
		if code != gonvml.ERROR_FUNCTION_NOT_FOUND {
			failure = code
		}
	}
	return 0, failure
}
