// The read workload. A block covers a contiguous stretch, and each thread sums LOADS vectors of it.
#include "kernel.h"

enum { THREADS = 256, LOADS = 16 };  // read.go has the same numbers

DEVICE u64 first_vector() { return (u64)block_index() * (THREADS * LOADS) + thread_in_block(); }

// The loads of the common case are unconditional and independent, so many are in flight at once.
// sass: read_sum 17 LDG\.E\.128
KERNEL(read_sum, u32 *sums, const u32x4 *src, u64 vectors) {
  u64 first = first_vector();
  u32 sum = 0;
  if (first + (LOADS - 1) * THREADS < vectors) {
    const u32x4 *mine = src + first;
#pragma unroll
    for (int n = 0; n < LOADS; n++) {
      u32x4 v = mine[n * THREADS];
      sum += v.x + v.y + v.z + v.w;
    }
  } else {
#pragma unroll 1
    for (u64 i = first; i < vectors; i += THREADS) {
      u32x4 v = src[i];
      sum += v.x + v.y + v.z + v.w;
    }
  }
  sums[thread_index()] = sum;
}

// The same sums, written plainly, to check read_sum against.
KERNEL(read_expected, u32 *sums, const u32 *src, u64 vectors) {
  u32 sum = 0;
  for (u64 n = 0, i = first_vector(); n < LOADS && i < vectors; n++, i += THREADS) {
    for (int word = 0; word < 4; word++) sum += src[4 * i + word];
  }
  sums[thread_index()] = sum;
}
