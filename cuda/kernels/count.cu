// The bit statistics of a buffer, in one pass. experiments/internal/pattern/count.go lists the totals.
#include "random.h"

enum { ONES, TOGGLE_4B, TOGGLE_FAR = TOGGLE_4B + 5, DBI_1B, TOTALS = DBI_1B + 6, SLOTS = 64 };

// Sums min(k, 8-k) over the bytes of x, where k is the number of ones in the byte.
DEVICE u32 dbi_lines(u32 x) {
  u32 k = x - (x >> 1 & 0x55555555);
  k = (k & 0x33333333) + (k >> 2 & 0x33333333);
  k = (k + (k >> 4)) & 0x0F0F0F0F;
  u32 over_half = (k + 0x03030303) >> 3 & 0x01010101;
  return __builtin_popcount(x ^ over_half * 0xFF);
}

DEVICE void unpack(u32 *words, u32x4 v) { words[0] = v.x, words[1] = v.y, words[2] = v.z, words[3] = v.w; }

DEVICE u64 far_sector(u64 s, u64 sectors) {
  u64 other = (draw(s, 0) >> 32) * (sectors - 1) >> 32;
  return other + (other >= s);
}

// Adds vector v to the totals. Only near the start of the buffer do bytes lack one to compare with.
template <bool near_start> DEVICE void count_vector(u32 *total, const u32x4 *data, u64 v, u64 sectors) {
  u32 window[20] = {}, far[4];
#pragma unroll
  for (u64 back = 0; back < 5; back++)
    if (!near_start || v >= back) unpack(window + 16 - 4 * back, data[v - back]);
  unpack(far, data[sectors > 1 && v / 2 < sectors ? 2 * far_sector(v / 2, sectors) + v % 2 : v]);
#pragma unroll
  for (int k = 0; k < 4; k++) {
    const u32 *word = window + 16 + k;
    total[ONES] += __builtin_popcount(*word);
    total[TOGGLE_FAR] += __builtin_popcount(*word ^ far[k]);
#pragma unroll
    for (int d = 0; d < 2; d++) {
      u32 bits = 8 << d, differing = *word ^ (*word << bits | word[-1] >> (32 - bits));
      total[DBI_1B + d] += dbi_lines(near_start && v == 0 && k == 0 ? differing >> bits : differing);
    }
#pragma unroll
    for (int d = 0; d < 5; d++) {
      u32 differing = near_start && 4 * v + k < 1u << d ? 0 : *word ^ word[-(1 << d)];
      total[TOGGLE_4B + d] += __builtin_popcount(differing);
      if (d < 4) total[DBI_1B + 2 + d] += dbi_lines(differing);
    }
  }
}

// A thread's 32-bit totals hold 512 MiB of its own vectors.
// sass: count_bits 6 LDG\.E\.128
KERNEL(count_bits, u64 *totals, const u32x4 *data, u64 vectors) {
  u64 v = thread_index();
  if (v >= vectors) return;
  u32 total[TOTALS] = {};
  if (v < 4) {
    count_vector<true>(total, data, v, vectors / 2);
    v += thread_count();
  }
  for (; v < vectors; v += thread_count()) count_vector<false>(total, data, v, vectors / 2);
#pragma unroll
  for (int t = 0; t < TOTALS; t++) atomic_add(totals + t * SLOTS + thread_index() % SLOTS, total[t]);
}
