// Copies between the kinds of memory.
#pragma once
#include <string.h>

#include "api.h"

// The values of Space.
enum { ON_DEVICE, PINNED, PAGEABLE };

// copy_memory is in order with the stream's work. With pageable memory it blocks, as cudaMemcpy does.
static inline int copy_memory(int to, address dst, int from, address src, size_t bytes, handle stream) {
  if (to == ON_DEVICE) {
    if (from == ON_DEVICE) return fw_cuMemcpyDtoDAsync_v2(dst, src, bytes, stream);
    return from == PINNED ? fw_cuMemcpyHtoDAsync_v2(dst, src, bytes, stream) : fw_cuMemcpyHtoD_v2(dst, src, bytes);
  }
  if (from == ON_DEVICE) {
    return to == PINNED ? fw_cuMemcpyDtoHAsync_v2(dst, src, bytes, stream) : fw_cuMemcpyDtoH_v2(dst, src, bytes);
  }
  int code = fw_cuCtxSynchronize();
  if (!code) memmove((void *)dst, (const void *)src, bytes);
  return code;
}
