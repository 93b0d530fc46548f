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
	path := C.CString(filepath.Join(dir, "libcuda.so.1"))
	defer C.free(unsafe.Pointer(path))
	if C.dlopen(path, C.RTLD_NOW) == nil {
		return fmt.Errorf("loading the fake driver in %s: %s", dir, C.GoString(C.dlerror()))
	}
	return nil
})

func setUp(t testing.TB) {
	t.Helper()
	if err := loadFake(); err != nil {
		t.Fatal(err)
	}
}
