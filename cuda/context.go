//go:build linux

package cuda

/*
#include "api.h"

// The context that is current on this thread, and how often it has been opened here.
static __thread handle bound;
static __thread int opened;

enum { THREAD_TAKEN = -1 };

static int bind_thread(handle context) {
  if (opened && bound != context) return THREAD_TAKEN;
  int code = fw_cuCtxSetCurrent(context);
  if (!code) bound = context, opened++;
  return code;
}

static int unbind_thread(void) { return --opened ? 0 : fw_cuCtxSetCurrent(0); }

// Drivers before CUDA 11 have only the plain name, with the same signature.
static int release_context(int device) {
  int code = fw_cuDevicePrimaryCtxRelease_v2(device);
  return code >= FW_MISSING ? fw_cuDevicePrimaryCtxRelease(device) : code;
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/flipwatt/flipwatt/results"
)

// A Context is an open card with one in-order queue. It and all that is made from it belong to the
// goroutine that called Open.
type Context struct {
	properties Properties
	device     C.int
	modules    map[moduleKey]C.handle
	blas       *blas // nil until a product needs it
	closed     bool
}

// Open makes the card's primary context current and locks the calling goroutine to its thread until
// Close, since the driver keeps the current context per thread. Each card needs its own goroutine.
func Open(ordinal int) (*Context, error) {
	count, err := deviceCount()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, results.BadInput.Errorf("there is no GPU %d: CUDA sees %d, numbered from 0", ordinal, count)
	}
	device, properties, err := describe(ordinal)
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	if err := bind(device, fmt.Sprintf("opening GPU %d", ordinal)); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	return &Context{properties: properties, device: device, modules: map[moduleKey]C.handle{}}, nil
}

func bind(device C.int, doing string) error {
	var context C.handle
	if err := check(C.fw_cuDevicePrimaryCtxRetain(&context, device), doing); err != nil {
		return err
	}
	code := C.bind_thread(context)
	if code != 0 {
		C.release_context(device)
	}
	if code == C.THREAD_TAKEN {
		return fmt.Errorf("%s: this goroutine has another card open", doing)
	}
	return check(code, doing)
}

// Properties describes the card.
func (c *Context) Properties() Properties { return c.properties }

// Sync waits for all queued work.
func (c *Context) Sync() error { return check(C.fw_cuCtxSynchronize(), "waiting for the GPU") }

// Close releases the card and the goroutine's thread. Free buffers first. A second Close does nothing.
func (c *Context) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	defer runtime.UnlockOSThread()
	code := c.blas.close()
	for _, module := range c.modules {
		code = cmp.Or(code, C.fw_cuModuleUnload(module))
	}
	return check(cmp.Or(code, C.unbind_thread(), C.release_context(c.device)), "closing the GPU")
}
