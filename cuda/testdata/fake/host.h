// kernel.h for the CPU. It includes no system header, so kernels see the same names as on the card.
#pragma once
#include "registry.h"

#define DEVICE static inline __attribute__((always_inline))

namespace host {
static __thread struct { u32 block, blocks, thread, threads; } position __attribute__((tls_model("initial-exec")));

// Launcher peels one typed argument after another off the driver's array, then runs the grid.
template <auto kernel, class Signature> struct Launcher;
template <auto kernel, class First, class... Rest> struct Launcher<kernel, void (*)(First, Rest...)> {
  template <class... Args> static void run(u32 blocks, u32 threads, void **params, Args... args) {
    Launcher<kernel, void (*)(Rest...)>::run(blocks, threads, params + 1, args..., *(First *)*params);
  }
};
template <auto kernel> struct Launcher<kernel, void (*)()> {
  template <class... Args> static void run(u32 blocks, u32 threads, void **, Args... args) {
    for (u32 block = 0; block < blocks; block++) {
      for (u32 thread = 0; thread < threads; thread++) {
        position = {block, blocks, thread, threads};
        kernel(args...);
      }
    }
  }
};
}  // namespace host

#define KERNEL(name, ...) \
  static void kernel_##name(__VA_ARGS__); \
  static Kernel registered_##name(__BASE_FILE__, #name, host::Launcher<kernel_##name, decltype(&kernel_##name)>::run<>); \
  static void kernel_##name(__VA_ARGS__)

DEVICE u32 block_index() { return host::position.block; }
DEVICE u32 block_count() { return host::position.blocks; }
DEVICE u32 block_threads() { return host::position.threads; }
DEVICE u32 thread_in_block() { return host::position.thread; }
DEVICE void atomic_add(u64 *total, u64 n) { *total += n; }
DEVICE void fence_system() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

// Nanoseconds stand in for cycles.
u64 host_nanoseconds();
DEVICE u64 cycle_count() { return host_nanoseconds(); }
