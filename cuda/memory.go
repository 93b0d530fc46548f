//go:build linux

package cuda

/*
#include <stdlib.h>
#include "copy.h"

// Returned by value: a Go variable whose address went to C would be allocated on the heap.
typedef struct { int code; address addr; } allocation;

static allocation allocate_memory(int space, size_t bytes) {
  enum { OUT_OF_MEMORY = 2 };
  allocation a = {0, 0};
  if (space == ON_DEVICE) {
    a.code = fw_cuMemAlloc_v2(&a.addr, bytes);
  } else if (space == PINNED) {
    a.code = fw_cuMemHostAlloc(&a.addr, bytes, 0);
  } else if ((a.addr = (address)malloc(bytes))) {
    memset((void *)a.addr, 0xff, bytes);  // so that no timed copy pays for page faults; zeros would become calloc
  } else {
    a.code = OUT_OF_MEMORY;
  }
  return a;
}

static int free_memory(int space, address addr) {
  if (space == ON_DEVICE) return fw_cuMemFree_v2(addr);
  if (space == PINNED) return fw_cuMemFreeHost(addr);
  free((void *)addr);
  return 0;
}

// A copy from pageable memory returns once it is staged, which other streams would not wait for.
static int write_memory(int space, address dst, unsigned char *src, size_t bytes) {
  int code = copy_memory(space, dst, PAGEABLE, (address)src, bytes, DEFAULT_STREAM);
  return code ? code : fw_cuCtxSynchronize();
}

static int read_memory(unsigned char *dst, int space, address src, size_t bytes) {
  return copy_memory(PAGEABLE, (address)dst, space, src, bytes, DEFAULT_STREAM);
}

static void peek_memory(unsigned char *dst, address src, size_t bytes) { memcpy(dst, (const void *)src, bytes); }
*/
import "C"

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

var spaceNames = [...]string{OnDevice: "GPU", Pinned: "pinned host", Pageable: "host"}

// FreeBytes is the card's free memory.
func (c *Context) FreeBytes() (uint64, error) {
	var free, total C.size_t
	code := C.fw_cuMemGetInfo_v2(&free, &total)
	return uint64(free), check(code, "asking for the GPU's free memory")
}

// Alloc fails with results.Unsupported when memory runs out. The contents are undefined.
func (c *Context) Alloc(space Space, bytes uint64) (Buffer, error) {
	a := C.allocate_memory(C.int(space), C.size_t(bytes))
	if a.code != 0 {
		return Buffer{}, check(a.code, fmt.Sprintf("allocating %s of %s memory", humanize.IBytes(bytes), spaceNames[space]))
	}
	return Buffer{space, uint64(a.addr), bytes}, nil
}

// Free releases a buffer that Alloc returned.
func (c *Context) Free(b Buffer) error {
	return check(C.free_memory(C.int(b.Space), C.address(b.Addr)), "freeing memory")
}

// Write copies p to the start of dst, after all queued work, and waits for it to arrive.
func (c *Context) Write(dst Buffer, p []byte) error {
	if err := fits(p, dst); err != nil || len(p) == 0 {
		return err
	}
	return check(C.write_memory(C.int(dst.Space), C.address(dst.Addr), (*C.uchar)(&p[0]), C.size_t(len(p))), "writing a buffer")
}

// Read fills p from the start of src, after all queued work.
func (c *Context) Read(p []byte, src Buffer) error {
	if err := fits(p, src); err != nil || len(p) == 0 {
		return err
	}
	return check(C.read_memory((*C.uchar)(&p[0]), C.int(src.Space), C.address(src.Addr), C.size_t(len(p))), "reading a buffer")
}

// Peek fills p from the start of a pinned buffer at once, whatever work is queued.
func Peek(p []byte, src Buffer) {
	C.peek_memory((*C.uchar)(&p[0]), C.address(src.Addr), C.size_t(min(uint64(len(p)), src.Bytes)))
}

func fits(p []byte, b Buffer) error {
	if uint64(len(p)) > b.Bytes {
		return fmt.Errorf("%d bytes do not fit a buffer of %d", len(p), b.Bytes)
	}
	return nil
}
