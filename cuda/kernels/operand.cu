// Makes an operand of a pattern. See operand.go.
#include "kernel.h"

// tame clears the top bit of the exponent of each float in word whose magnitude is limit or more.
DEVICE u32 tame(u32 word, u32 bits, u32 limit) {
  for (u32 shift = 0; shift < 32; shift += bits) {
    if ((word >> shift & ~0u >> (33 - bits)) >= limit) word &= ~(1u << (shift + bits - 2));
  }
  return word;
}

// For floats of 64 bits, limit is that of their upper words. With 0 bits nothing is changed.
// sass: make_operand 1 STG\.E\.128
KERNEL(make_operand, u32x4 *dst, const u32x4 *pattern, u64 vectors, u64 pattern_vectors, u32 bits, u32 limit) {
  u64 i = thread_index();
  if (i >= vectors) return;
  u32x4 v = pattern[i % pattern_vectors];
  if (bits == 64) {
    v = {v.x, tame(v.y, 32, limit), v.z, tame(v.w, 32, limit)};
  } else if (bits) {
    v = {tame(v.x, bits, limit), tame(v.y, bits, limit), tame(v.z, bits, limit), tame(v.w, bits, limit)};
  }
  dst[i] = v;
}
