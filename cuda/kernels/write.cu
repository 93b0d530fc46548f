// The write workload: a tile that stays in the cache is repeated over the buffer.
#include "kernel.h"

enum { STORES = 8 };  // write.go has the same number

// The compiler splits some unrolled stores of a struct, but not those of a vector type.
typedef u32 vector __attribute__((vector_size(16)));

// Each thread loads one vector of the tile, whose length is a power of two, and stores it in STORES
// repeats, so that even the cache sees far more writes than reads.
// sass: write_tile 1 LDG\.E\.128
// sass: write_tile 8 STG\.E\.128
KERNEL(write_tile, vector *dst, const vector *tile, u64 vectors, u64 tile_vectors) {
  u64 offset = thread_index() & (tile_vectors - 1);
  vector v = tile[offset];
  u64 i = (thread_index() - offset) * STORES + offset;
#pragma unroll
  for (int n = 0; n < STORES; n++, i += tile_vectors) {
    if (i < vectors) dst[i] = v;
  }
}
