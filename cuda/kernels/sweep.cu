// Reads of main memory, L2 and shared memory. The first two differ only in how many tiles there are.
#include "sweep.h"

// sass: sweep_past_l1 8 LDG\.E\.128\.STRONG\.GPU
BLOCK_KERNEL(sweep_past_l1, READ_THREADS, u32 *dst, const u32x4 *src, u32 tiles, u32 rounds) {
  run_rounds(dst, Sweep<Path::PAST_L1>(src, tiles), rounds);
}

// sass: sweep_shared 8 LDS\.128
// sass: sweep_shared 1 BAR\.SYNC
BLOCK_KERNEL(sweep_shared, READ_THREADS, u32 *dst, const u32x4 *src, u32 tiles, u32 rounds) {
  run_rounds(dst, Sweep<Path::SHARED_MEMORY>(src, tiles), rounds);
}

// The result of any sweep, from one visit to each tile and the number of visits.
BLOCK_KERNEL(sweep_expected, READ_THREADS, u32 *dst, const u32x4 *src, u32 tiles, u32 rounds) {
  u32 sum = rounds;
  for (u32 round = 0; round < rounds && round < tiles; round++) {
    u64 tile = (first_tile(tiles) + (u64)round * tile_stride(tiles)) % tiles;
    u32 visits = (rounds - round + tiles - 1) / tiles;
    for (u32 i = thread_in_block() % WARP; i < TILE_VECTORS; i += WARP) {
      u32x4 v = src[tile * TILE_VECTORS + i];
      sum += visits * (v.x + v.y + v.z + v.w);
    }
  }
  dst[thread_index()] = sum;
}
