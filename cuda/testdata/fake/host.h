// kernel.h for the CPU. It includes no system header, so kernels see the same names as on the card.
#pragma once
#include "registry.h"

#define DEVICE static inline __attribute__((always_inline))

namespace host {
static __thread struct { u32 block, blocks, thread, threads; } position __attribute__((tls_model("initial-exec")));

// Launcher peels one typed argument after another off the driver's array, then runs the grid. Threads that
// work together take turns; others run one after another.
template <auto kernel, bool together, class Signature> struct Launcher;
template <auto kernel, bool together, class First, class... Rest>
struct Launcher<kernel, together, void (*)(First, Rest...)> {
  template <class... Args> static void run(u32 blocks, u32 threads, void **params, Args... args) {
    Launcher<kernel, together, void (*)(Rest...)>::run(blocks, threads, params + 1, args..., *(First *)*params);
  }
};
template <auto kernel, bool together> struct Launcher<kernel, together, void (*)()> {
  template <class... Args> static void run(u32 blocks, u32 threads, void **, Args... args) {
    for (u32 block = 0; block < blocks; block++) {
      auto body = [&](u32 thread) {
        position = {block, blocks, thread, threads};
        kernel(args...);
      };
      if constexpr (together) {
        run_block(threads, [](void *f, u32 thread) { (*(decltype(body) *)f)(thread); }, &body);
      } else {
        for (u32 thread = 0; thread < threads; thread++) body(thread);
      }
    }
  }
};
}  // namespace host

#define KERNEL(name, ...) HOST_KERNEL(name, false, __VA_ARGS__)
#define HOST_KERNEL(name, together, ...) \
  static void kernel_##name(__VA_ARGS__); \
  static Kernel registered_##name(__BASE_FILE__, #name, \
                                  host::Launcher<kernel_##name, together, decltype(&kernel_##name)>::run<>); \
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
DEVICE u64 nanoseconds() { return host_nanoseconds(); }
DEVICE u32 sm_index() { return block_index(); }
