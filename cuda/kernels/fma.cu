// The fma workload. Each thread turns four points, taken from the pattern, around an ellipse by
// Minsky's rule. That preserves area, so a point never converges or overflows, and only (0, 0) stays
// put. The factor is a constant because an FMA that reads three registers can stall on their banks.
#include "words.h"

enum { TURNS = 32 };  // in a round; fma.go has the same numbers
#define FACTOR 0x1.62e43p-1f  // ln 2: no whole number of turns makes a circle

struct Points { float x[4], y[4]; };

DEVICE Points start(const u32x4 *src, u32 vectors) {
  u32 first = 2 * (u32)thread_index();
  u32x4 x = src[first % vectors], y = src[(first + 1) % vectors];
  return {{operand(x.x), operand(x.y), operand(x.z), operand(x.w)}, {operand(y.x), operand(y.y), operand(y.z), operand(y.w)}};
}

DEVICE void turn(Points &p) {
#pragma GCC unroll 4
  for (int k = 0; k < 4; k++) p.x[k] = __builtin_fmaf(p.y[k], FACTOR, p.x[k]);
#pragma GCC unroll 4
  for (int k = 0; k < 4; k++) p.y[k] = __builtin_fmaf(p.x[k], -FACTOR, p.y[k]);
}

DEVICE u32 digest(const Points &p, int k, u32 rounds) { return to_bits(p.x[k]) + 3 * to_bits(p.y[k]) + rounds; }

DEVICE void finish(u32x4 *dst, const Points &p, u32 rounds) {
  dst[thread_index()] = {digest(p, 0, rounds), digest(p, 1, rounds), digest(p, 2, rounds), digest(p, 3, rounds)};
}

// The rounds done go into the result, so a short loop shows even on zeros. They are counted in a
// float, which a compiler may not replace with the loop's bound.
// sass: fma_turn 256 FFMA
// sass: fma_turn 1 FADD R[0-9]+, R[0-9]+, 1
KERNEL(fma_turn, u32x4 *dst, const u32x4 *src, u32 vectors, u32 rounds) {
  Points p = start(src, vectors);
  float done = 0;
#pragma unroll 1
  for (u32 round = 0; round < rounds; round++) {
#pragma unroll
    for (int n = 0; n < TURNS; n++) turn(p);
    done += 1;
  }
  finish(dst, p, (u32)done);
}

// The same result from a plain loop, to check fma_turn against.
KERNEL(fma_expected, u32x4 *dst, const u32x4 *src, u32 vectors, u32 rounds) {
  Points p = start(src, vectors);
  for (u64 n = 0; n < (u64)rounds * TURNS; n++) turn(p);
  finish(dst, p, rounds);
}
