// Reading one level of memory. In a round each warp sums a tile of 4 KiB, and then moves on by a stride.
#pragma once
#include "part.h"

// As in sweep.go. NEAR_TILES fit in L1 and in shared memory.
enum { LOADS = 8, TILE_VECTORS = LOADS * WARP, NEAR_TILES = 8 };

enum class Path { PAST_L1, THROUGH_L1, SHARED_MEMORY };

DEVICE u32 first_tile(u32 tiles) { return (u32)thread_index() / WARP % tiles; }

// It is odd, so that each warp meets all of a power of two of tiles.
DEVICE u32 tile_stride(u32 tiles) { return ((u32)thread_count() / WARP | 1) % tiles; }

template <Path path> struct Sweep {
  const u32x4 *lane;
  u32 tiles, tile, stride;

  METHOD Sweep(const u32x4 *src, u32 tiles) : tiles(tiles), tile(first_tile(tiles)), stride(tile_stride(tiles)) {
    if constexpr (path == Path::SHARED_MEMORY) {
      SHARED(u32x4, copy, NEAR_TILES * TILE_VECTORS);
      for (u32 i = thread_in_block(); i < NEAR_TILES * TILE_VECTORS; i += block_threads()) copy[i] = src[i];
      barrier();
      src = copy;
    }
    lane = src + thread_in_block() % WARP;
  }

  METHOD u32 round() {
    const u32x4 *at = lane + (u64)tile * TILE_VECTORS;
    u32x4 v[LOADS];
#pragma unroll
    for (int n = 0; n < LOADS; n++) {
      if constexpr (path == Path::PAST_L1) v[n] = load_past_l1(at + n * WARP);
      if constexpr (path == Path::THROUGH_L1) v[n] = load_through_l1(at + n * WARP);
      if constexpr (path == Path::SHARED_MEMORY) v[n] = at[n * WARP];
    }
    u32 sum = 0;
#pragma unroll
    for (int n = 0; n < LOADS; n++) sum += v[n].x + v[n].y + v[n].z + v[n].w;
    tile += stride;
    if (tile >= tiles) tile -= tiles;
    return sum;
  }
};
