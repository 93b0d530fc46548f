//go:build linux

package cuda

/*
#include <stdlib.h>
#include "api.h"

static int load_module(handle *module, const char *image, char *log, size_t log_bytes) {
  enum { ERROR_LOG = 5, ERROR_LOG_BYTES = 6 };
  int options[] = {ERROR_LOG, ERROR_LOG_BYTES};
  uintptr_t values[] = {(uintptr_t)log, log_bytes};
  return fw_cuModuleLoadDataEx(module, image, 2, options, values);
}
*/
import "C"

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/flipwatt/flipwatt/results"
)

// A moduleKey has an empty image for an embedded module.
type moduleKey struct{ name, image string }

// function finds a step's kernel, loading its module on first use.
func (c *Context) function(s Step) (C.handle, error) {
	module, ok := c.modules[moduleKey{s.Module, string(s.Image)}]
	if !ok {
		var err error
		if module, err = load(s); err != nil {
			return 0, err
		}
		c.modules[moduleKey{s.Module, string(s.Image)}] = module
	}
	entry := C.CString(s.Entry)
	defer C.free(unsafe.Pointer(entry))
	var function C.handle
	code := C.fw_cuModuleGetFunction(&function, module, entry)
	if code == codeNotFound {
		return 0, s.faultf(`there is no such entry: check its spelling, and declare it extern "C" or give its mangled name`)
	}
	return function, check(code, "loading kernel "+s.Entry)
}

func load(s Step) (C.handle, error) {
	image := s.Image
	if image == nil {
		var err error
		if image, err = embedded.ReadFile("ptx/" + s.Module + ".ptx"); err != nil {
			return 0, fmt.Errorf("no built-in module %q: %w", s.Module, err)
		}
	}
	terminated := C.CString(string(image))
	defer C.free(unsafe.Pointer(terminated))
	var (
		module C.handle
		log    [16 << 10]C.char
	)
	code := C.load_module(&module, terminated, &log[0], C.size_t(len(log)-1))
	jitLog := strings.TrimRight("\n"+C.GoString(&log[0]), "\n")
	switch code {
	case 0:
		return module, nil
	case codeInvalidImage, codeInvalidPTX:
		return 0, s.faultf("the driver cannot compile or load the file (%s)%s", codeName(code), jitLog)
	case codeNoBinary:
		return 0, s.faultf("the file was built for another kind of card: rebuild it for this one (%s)%s", codeName(code), jitLog)
	}
	return 0, fmt.Errorf("%w%s", check(code, "loading "+s.Module), jitLog)
}

// faultf reports what is wrong with a launch: results.BadInput if the kernel is the user's.
func (s Step) faultf(format string, args ...any) error {
	err := fmt.Errorf("kernel %s in %s: %s", s.Entry, s.Module, fmt.Sprintf(format, args...))
	if s.Image != nil {
		return results.BadInput.Errorf("%w", err)
	}
	return err
}
