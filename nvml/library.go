//go:build cgo && linux

package nvml

import (
	"sync"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/flipwatt/flipwatt/results"
)

// load initialises NVML once for the process. After a failure no other call may be made: it would
// kill the process.
var load = sync.OnceValue(func() error {
	switch code := gonvml.Init(); code {
	case gonvml.SUCCESS:
		return nil
	case gonvml.ERROR_LIBRARY_NOT_FOUND:
		return results.Unsupported.Errorf("libnvidia-ml.so.1, the driver's sensor library, was not found. " +
			"Install it with the NVIDIA driver " +
			"(in a container, add the 'utility' driver capability), or try flipwatt without a GPU with --device sim")
	case gonvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return results.Unsupported.Errorf("the NVIDIA kernel driver and libnvidia-ml.so.1 have different versions. " +
			"After a driver upgrade, reboot; " +
			"otherwise take the other copy of the library out of LD_LIBRARY_PATH or the container")
	case gonvml.ERROR_DRIVER_NOT_LOADED:
		return results.Unsupported.Errorf("the NVIDIA kernel driver is not loaded. Use a node with a GPU, " +
			"or --device sim")
	default:
		return results.Unsupported.Errorf("NVML failed to start with error %d. Check that nvidia-smi works here",
			int(code))
	}
})

// has reports whether the library exports a function. Calling one that it lacks kills the process.
func has(symbol string) bool {
	if known, ok := symbols.Load(symbol); ok {
		return known.(bool)
	}
	found := gonvml.Extensions().LookupSymbol(symbol) == nil
	symbols.Store(symbol, found)
	return found
}

var symbols sync.Map

// call makes a query if the library has its function.
func call[T any](symbol string, query func() (T, gonvml.Return)) (T, gonvml.Return) {
	if !has(symbol) {
		var none T
		return none, gonvml.ERROR_FUNCTION_NOT_FOUND
	}
	return query()
}
