// Reads of main memory, L2 and shared memory. The first two differ only in how many tiles there are.
#include "sweep.h"

// About 20 µs of an SM's work, which is short enough that the card's capacitors hide the last of them.
enum { JOB_ROUNDS = 16 };

// SMs that share a path to L2 are half as fast as others. With equal shares the fast ones would finish early, and power
// would swing within each launch and beat with the sensor. So a warp that is free takes the next few rounds of any warp,
// and only the total of dst is that of sweep_expected. taken is 0 before and after a launch.
// sass: sweep_past_l1 8 LDG\.E\.128\.STRONG\.GPU
BLOCK_KERNEL(sweep_past_l1, READ_THREADS, u32 *dst, const u32x4 *src, u32 tiles, u32 rounds, u32 *taken) {
  Sweep<Path::PAST_L1> sweep(src, tiles);
  Tally tally;
  u32 warps = (u32)thread_count() / WARP, jobs = warps * ((rounds + JOB_ROUNDS - 1) / JOB_ROUNDS);
  for (u32 job; (job = take_number(taken, jobs + warps - 1)) < jobs;) {
    u32 first = job / warps * JOB_ROUNDS;
    sweep.tile = (job % warps + (u64)first * sweep.stride) % tiles;
    tally.run(sweep, rounds - first < JOB_ROUNDS ? rounds - first : JOB_ROUNDS);
  }
  tally.store(dst);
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

// Counts the lanes whose total over all warps is wrong. It runs on one warp.
KERNEL(sweep_compare, u64 *wrong, const u32 *got, const u32 *want, u32 words) {
  u32 error = 0;
  for (u32 i = thread_in_block(); i < words; i += WARP) error += got[i] - want[i];
  if (error) atomic_add(wrong, 1);
}
