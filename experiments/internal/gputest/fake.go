//go:build !gpu && linux

package gputest

// #cgo LDFLAGS: -ldl
// #include <dlfcn.h>
// #include <stdlib.h>
import "C"

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"
)

// Real reports whether Open gives a real card.
const Real = false

// loadFake loads the fake by its path. The loader then answers any request for libcuda.so.1 with it,
// which LD_LIBRARY_PATH cannot bring about once a process has started.
var loadFake = sync.OnceValue(func() error {
	dir, err := FakeDir()
	if err != nil {
		return err
	}
	for _, library := range []string{"libcuda.so.1", "cublas/libcublas.so.13"} {
		path := C.CString(filepath.Join(dir, library))
		loaded := C.dlopen(path, C.RTLD_NOW)
		if C.free(unsafe.Pointer(path)); loaded == nil {
			return fmt.Errorf("loading the fake %s in %s: %s", library, dir, C.GoString(C.dlerror()))
		}
	}
	return nil
})

func setUp(t testing.TB) {
	t.Helper()
	if err := loadFake(); err != nil {
		t.Fatal(err)
	}
}
