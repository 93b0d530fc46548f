// The write workload: a tile that stays in the cache is repeated over the buffer.
#include "kernel.h"

enum { STORES = 8 };  // write.go has the same number

// Each thread loads one vector of the tile, whose length is a power of two, and stores it in STORES
// repeats, so that even the cache sees far more writes than reads.
// sass: write_tile 1 LDG\.E\.128
// sass: write_tile 8 STG\.E\.128
KERNEL(write_tile, u32x4 *dst, const u32x4 *tile, u64 vectors, u64 tile_vectors) {
  u64 offset = thread_index() & (tile_vectors - 1);
  u32x4 v = tile[offset];
  u64 i = (thread_index() - offset) * STORES + offset;
#pragma unroll
  for (int n = 0; n < STORES; n++, i += tile_vectors) {
    if (i < vectors) dst[i] = {v.x, v.y, v.z, v.w};
  }
}
