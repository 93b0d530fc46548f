// Poisoning outputs before a trial, and counting wrong words after it. With a mask of 2^k - 1, the
// right answer is a tile of 2^k vectors that repeats.
#include "words.h"

// The complement differs from the right answer in every word, whatever that is.
// sass: poison_inverse 1 STG\.E\.128
KERNEL(poison_inverse, u32x4 *dst, const u32x4 *right, u64 vectors, u64 mask) {
  u64 i = thread_index();
  if (i >= vectors) return;
  u32x4 v = right[i & mask];
  dst[i] = {~v.x, ~v.y, ~v.z, ~v.w};
}

// sass: poison_constant 1 STG\.E\.128
KERNEL(poison_constant, u32x4 *dst, u64 vectors, u32 word) {
  u64 i = thread_index();
  if (i < vectors) dst[i] = {word, word, word, word};
}

DEVICE void tally(u64 *wrong, u32x4 got, u32x4 want) {
  u32 n = (got.x != want.x) + (got.y != want.y) + (got.z != want.z) + (got.w != want.w);
  if (n) atomic_add(wrong, n);
}

// sass: compare 2 LDG\.E\.128
KERNEL(compare, u64 *wrong, const u32x4 *got, const u32x4 *want, u64 vectors, u64 mask) {
  u64 i = thread_index();
  if (i < vectors) tally(wrong, got[i], want[i & mask]);
}

// It compares bits, so a NaN must be the very NaN that this processor makes.
// sass: compare_scaled 2 LDG\.E\.128
KERNEL(compare_scaled, u64 *wrong, const u32x4 *got, const f32x4 *src, u64 vectors, float factor) {
  u64 i = thread_index();
  if (i >= vectors) return;
  f32x4 v = src[i];
  tally(wrong, got[i], {to_bits(v.x * factor), to_bits(v.y * factor), to_bits(v.z * factor), to_bits(v.w * factor)});
}
