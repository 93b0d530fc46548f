// Matrix products on the tensor cores. A warp holds 4 fragments of A and 8 of B, which never change. In a round,
// 8 tiles of sums start from zero. In each pass, tile j takes the product of fragments s and (s + j) % 8 for every s.
#pragma once
#include "part.h"

// As in mma.go. A thread has 16 words of each operand. Under wgmma, the 4 warps of a group have one B between them.
enum { STEPS = 4, TILES = 8, FRAGMENT_WORDS = 16, SUMS = 4 * TILES, GROUP = 4 * WARP };

template <Operands type, bool grouped = false> struct Products {
  u32 a[FRAGMENT_WORDS], b[FRAGMENT_WORDS], sums[SUMS];
  const u32 *shared_b;
  u32 passes;

  METHOD Products(const u32x4 *first, const u32x4 *second, u32 passes) : passes(passes) {
    u32 me = thread_index(), lane = me % WARP;
    load_own(a, first, me);
    load_own(b, second, grouped ? me / GROUP * WARP + lane : me);
    if constexpr (grouped) {
      // The first fragments come again at the end, so that every step finds its 8 in a row.
      enum { WORDS = 2 * (TILES + STEPS - 1) };
      SHARED(u32, copies, ARITHMETIC_THREADS / GROUP * WORDS * WARP);
      u32 *copy = copies + thread_in_block() / GROUP * WORDS * WARP;
      if (me % GROUP < WARP) {
#pragma unroll
        for (int i = 0; i < WORDS; i++) copy[i * WARP + lane] = b[i % FRAGMENT_WORDS];
      }
      publish_shared();
      barrier();
      shared_b = copy;
    }
  }

  METHOD void pass() {
    if constexpr (grouped) {
      group_products(sums, a, shared_b);
    } else {
#pragma unroll
      for (int s = 0; s < STEPS; s++) {
#pragma unroll
        for (int j = 0; j < TILES; j++) warp_product<type>(sums + 4 * j, a + 4 * s, b + 2 * ((s + j) % TILES));
      }
    }
  }

  METHOD u32 round() {
#pragma unroll
    for (int i = 0; i < SUMS; i++) sums[i] = 0;
#pragma unroll 1
    for (u32 n = 0; n < passes; n++) pass();
    u32 checksum = 0;
#pragma unroll
    for (int i = 0; i < SUMS; i++) checksum += sums[i];
    return checksum;
  }

  METHOD void store_one_round(u32 *dst) {
    round();
#pragma unroll
    for (int i = 0; i < SUMS; i++) dst[thread_index() * SUMS + i] = sums[i];
  }
};

// NAME_sums stores the sums of a round, for audit.cu.
#define MMA_KERNELS(name, ...) \
  BLOCK_KERNEL(name, ARITHMETIC_THREADS, u32 *dst, const u32x4 *a, const u32x4 *b, u32 rounds, u32 passes) { \
    run_rounds(dst, Products<__VA_ARGS__>(a, b, passes), rounds); \
  } \
  BLOCK_KERNEL(name##_sums, ARITHMETIC_THREADS, u32 *dst, const u32x4 *a, const u32x4 *b, u32 passes) { \
    Products<__VA_ARGS__>(a, b, passes).store_one_round(dst); \
  }
