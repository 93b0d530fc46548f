// The kernels of `flipwatt perf`.
#include "kernel.h"

// Each FMA waits for the one before, so this takes the FMA's latency times steps. The operands
// are arguments, which keeps the compiler from working the result out.
DEVICE float chain(u32 steps, float factor, float addend) {
  float x = 0;
#pragma unroll 32
  for (u32 step = 0; step < steps; step++) x = __builtin_fmaf(x, factor, addend);
  return x;
}

// sass: perf_chain 32 FFMA
KERNEL(perf_chain, float *out, u32 steps, float factor, float addend) {
  out[thread_index()] = chain(steps, factor, addend);
}

KERNEL(perf_pattern, u32 *out) {
  u32 i = (u32)thread_index();
  out[i] = (i * 2654435761u) ^ 0x9e3779b9u;
}

// One thread per block counts the cycles of a chain. Storing the result before the second reading
// keeps the chain alive, and between the two.
// sass: perf_clock 32 FFMA
// sass: perf_clock 2 SR_CLOCKLO
KERNEL(perf_clock, float *out, u64 *cycles, u32 steps, float factor, float addend) {
  if (thread_in_block() != 0) return;
  u64 start = cycle_count();
  out[block_index()] = chain(steps, factor, addend);
  cycles[block_index()] = cycle_count() - start;
}
