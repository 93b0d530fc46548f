// Normal numbers of the two widest types. experiments/internal/pattern/wide.go defines them.
#include "random.h"

enum { PLACES = 56 };

// As in fill.cu.
DEVICE u64 magnitude_of(u64 r, const u32 *quantiles) {
  u32 octave = __builtin_clzll(r | 1ull << 32);
  u64 within = r << octave << 1;
  const u32 *q = quantiles + (31 - octave) * 128 + (within >> 57);
  return ((u64)q[0] << 32) - (u64)(q[0] - q[1]) * (u32)(within >> 25);
}

DEVICE u32 normal_word(u64 i, u64 key, u32 bits, const u32 *quantiles) {
  u64 n = i / (bits / 32), r = draw(n, key), magnitude = magnitude_of(r, quantiles);
  if (bits == 32) return (u32)(magnitude >> (PLACES - 28)) * (r & 1 ? -1 : 1);
  double value = (double)magnitude / (1ull << PLACES);
  return (u32)(((__builtin_bit_cast(u64, value) ^ draw(n, ~key) >> 32) | r << 63) >> i % 2 * 32);
}

KERNEL(fill_normal_wide, u32x4 *dst, u64 vectors, u64 key, u32 bits, const u32 *quantiles) {
  u64 v = thread_index();
  if (v >= vectors) return;
  auto word = [=](u64 i) { return normal_word(4 * v + i, key, bits, quantiles); };
  dst[v] = {word(0), word(1), word(2), word(3)};
}
