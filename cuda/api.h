// The driver's functions. Each line of DRIVER_API makes a wrapper fw_NAME, for Go and for the loops
// in C. If the driver lacks the symbol, the wrapper returns FW_MISSING plus the line's index.
#pragma once
#include <stddef.h>
#include <stdint.h>

// A context, module, function, stream, event or graph. It is an integer so that cgo checks nothing.
typedef uintptr_t handle;
typedef unsigned long long address;

#define DEFAULT_STREAM ((handle)0)
#define STREAM_NON_BLOCKING 1

// A _v2 is named only where the plain symbol is the old 32-bit one; others differ in signature or
// meaning. cuDeviceGetUuid_v2, for one, names a MIG slice where NVML's sensors belong to the card.
#define DRIVER_API(X) \
  X(cuInit, (unsigned flags), (flags)) \
  X(cuDriverGetVersion, (int *version), (version)) \
  X(cuGetErrorName, (int code, char **name), (code, name)) \
  X(cuDeviceGetCount, (int *count), (count)) \
  X(cuDeviceGet, (int *device, int ordinal), (device, ordinal)) \
  X(cuDeviceGetName, (char *name, int size, int device), (name, size, device)) \
  X(cuDeviceGetUuid, (unsigned char *uuid, int device), (uuid, device)) \
  X(cuDeviceGetAttribute, (int *value, int attribute, int device), (value, attribute, device)) \
  X(cuDeviceTotalMem_v2, (size_t *bytes, int device), (bytes, device)) \
  X(cuDevicePrimaryCtxRetain, (handle *context, int device), (context, device)) \
  X(cuDevicePrimaryCtxRelease_v2, (int device), (device)) \
  X(cuDevicePrimaryCtxRelease, (int device), (device)) \
  X(cuCtxSetCurrent, (handle context), (context)) \
  X(cuCtxSynchronize, (void), ()) \
  X(cuMemGetInfo_v2, (size_t *available, size_t *total), (available, total)) \
  X(cuMemAlloc_v2, (address *addr, size_t bytes), (addr, bytes)) \
  X(cuMemFree_v2, (address addr), (addr)) \
  X(cuMemHostAlloc, (address *addr, size_t bytes, unsigned flags), (addr, bytes, flags)) \
  X(cuMemFreeHost, (address addr), (addr)) \
  X(cuMemcpyHtoD_v2, (address dst, address src, size_t bytes), (dst, src, bytes)) \
  X(cuMemcpyDtoH_v2, (address dst, address src, size_t bytes), (dst, src, bytes)) \
  X(cuMemcpyHtoDAsync_v2, (address dst, address src, size_t bytes, handle stream), (dst, src, bytes, stream)) \
  X(cuMemcpyDtoHAsync_v2, (address dst, address src, size_t bytes, handle stream), (dst, src, bytes, stream)) \
  X(cuMemcpyDtoDAsync_v2, (address dst, address src, size_t bytes, handle stream), (dst, src, bytes, stream)) \
  X(cuModuleLoadDataEx, (handle *module, const void *image, unsigned n, int *options, uintptr_t *values), \
    (module, image, n, options, values)) \
  X(cuModuleUnload, (handle module), (module)) \
  X(cuModuleGetFunction, (handle *function, handle module, const char *name), (function, module, name)) \
  X(cuFuncGetAttribute, (int *value, int attribute, handle function), (value, attribute, function)) \
  X(cuFuncSetAttribute, (handle function, int attribute, int value), (function, attribute, value)) \
  X(cuFuncGetParamInfo, (handle function, size_t index, size_t *offset, size_t *bytes), (function, index, offset, bytes)) \
  X(cuLaunchKernel, (handle function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, \
                     unsigned shared, handle stream, void **params, void **extra), \
    (function, gx, gy, gz, bx, by, bz, shared, stream, params, extra)) \
  X(cuEventCreate, (handle *event, unsigned flags), (event, flags)) \
  X(cuEventRecord, (handle event, handle stream), (event, stream)) \
  X(cuEventSynchronize, (handle event), (event)) \
  X(cuEventElapsedTime, (float *ms, handle start, handle end), (ms, start, end)) \
  X(cuEventDestroy_v2, (handle event), (event)) \
  X(cuStreamCreate, (handle *stream, unsigned flags), (stream, flags)) \
  X(cuStreamSynchronize, (handle stream), (stream)) \
  X(cuStreamDestroy_v2, (handle stream), (stream)) \
  X(cuStreamBeginCapture_v2, (handle stream, int mode), (stream, mode)) \
  X(cuStreamEndCapture, (handle stream, handle *graph), (stream, graph)) \
  X(cuGraphInstantiateWithFlags, (handle *exec, handle graph, unsigned long long flags), (exec, graph, flags)) \
  X(cuGraphLaunch, (handle exec, handle stream), (exec, stream)) \
  X(cuGraphExecDestroy, (handle exec), (exec)) \
  X(cuGraphDestroy, (handle graph), (graph))

#define X(name, params, args) FW_INDEX_##name,
enum { DRIVER_API(X) FW_SYMBOLS };
#undef X

// Above every code of the driver's own.
enum { FW_MISSING = 100000 };

extern void *fw_symbols[FW_SYMBOLS];

#define X(name, params, args) \
  static inline int fw_##name params { \
    void *symbol = fw_symbols[FW_INDEX_##name]; \
    return symbol ? ((int(*) params)symbol)args : FW_MISSING + FW_INDEX_##name; \
  }
DRIVER_API(X)
#undef X

// fw_load fills fw_symbols. It returns NULL, or the loader's reason for failing.
const char *fw_load(void);
const char *fw_symbol_name(int index);
