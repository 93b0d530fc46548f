// What every kernel file builds on. The files compile to PTX with plain clang and no CUDA toolkit,
// and, for tests, to host code that the fake driver runs one thread after another. So kernels reach
// the hardware only through this header and block.h, which have twins in the fake.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
struct __attribute__((aligned(16))) u32x4 { u32 x, y, z, w; };
struct __attribute__((aligned(16))) f32x4 { float x, y, z, w; };

#ifdef FLIPWATT_HOST
#include "host.h"
#else
#define KERNEL(name, ...) extern "C" __attribute__((global)) void name(__VA_ARGS__)
#define DEVICE static inline __attribute__((device, always_inline))

DEVICE u32 block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE u32 block_count() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DEVICE u32 block_threads() { return __nvvm_read_ptx_sreg_ntid_x(); }
DEVICE u32 thread_in_block() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE void atomic_add(u64 *total, u64 n) { __nvvm_atom_add_gen_ll((long long *)total, (long long)n); }
DEVICE void fence_system() { __nvvm_membar_sys(); }
DEVICE u64 cycle_count() {
  u64 cycles;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
  return cycles;
}
DEVICE u64 nanoseconds() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
  return time;
}
DEVICE u32 sm_index() { return __nvvm_read_ptx_sreg_smid(); }
#endif

DEVICE u64 thread_index() { return (u64)block_index() * block_threads() + thread_in_block(); }
DEVICE u64 thread_count() { return (u64)block_count() * block_threads(); }
