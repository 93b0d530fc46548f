// The built-in patterns, one thread per 16 bytes. Each is defined and explained by the Go file of its
// family in experiments/internal/pattern. All arithmetic is on integers, so the two agree bit for bit.
#include "random.h"

// A fill kernel gives word i the value of the expression WORD.
#define FILL(name, WORD, ...)                                             \
  KERNEL(name, u32x4 *dst, u64 vectors, u64 key, ##__VA_ARGS__) {         \
    u64 v = thread_index();                                               \
    if (v >= vectors) return;                                             \
    auto word = [=](u64 i) -> u32 { return WORD; };                       \
    u64 i = 4 * v;                                                        \
    dst[v] = {word(i), word(i + 1), word(i + 2), word(i + 3)};            \
  }

// sass: fill_random 1 STG\.E\.128
FILL(fill_random, (u32)draw(i, key))

FILL(fill_runs, first == second || i / run_words % 2 == 0 ? first : second, u32 first, u32 second, u64 run_words)

FILL(fill_integers, ((u32)draw(i, key) & mask) - offset, u32 mask, u32 offset)

DEVICE u32 biased_bits(u64 i, u64 key, u64 threshold) {
  if (threshold >> 32) return ~0u;
  u32 below = 0, tied = ~0u;
  u64 n = 16 * i;
  for (u32 rest = (u32)threshold; rest && tied; rest <<= 2) {
    u64 r = draw(n++, key);
    u32 first = -(rest >> 31), second = -(rest >> 30 & 1);
    below |= tied & first & ~(u32)r;
    tied &= ~(first ^ (u32)r);
    below |= tied & second & ~(u32)(r >> 32);
    tied &= ~(second ^ (u32)(r >> 32));
  }
  return below;
}

FILL(fill_density, biased_bits(i, key, threshold), u64 threshold)

DEVICE u32 balanced_bits(u64 i, u64 key) {
  u64 r = draw(i, ~key);
  while (__builtin_popcount((u32)r) != 16) r = draw(i, r);
  return (u32)r;
}

FILL(fill_flips, i < back_words ? balanced_bits(i, key) : biased_bits(i, key, threshold), u64 threshold, u64 back_words)

// Magnitudes are fixed-point numbers with this many binary places.
enum { PLACES = 56 };

DEVICE u64 normal_magnitude(u64 r, const u32 *quantiles) {
  u32 octave = __builtin_clzll(r | 1ull << 32);
  u64 within = r << octave << 1;
  const u32 *q = quantiles + (31 - octave) * 128 + (within >> 57);
  return ((u64)q[0] << 32) - (u64)(q[0] - q[1]) * (u32)(within >> 25);
}

// Rounds to a float of that many bits, or to int8 if mantissa is 0.
DEVICE u32 encode(u32 negative, u64 magnitude, u32 bits, u32 mantissa) {
  if (mantissa == 0) {
    u32 steps = (u32)((magnitude + (1ull << (PLACES - 6))) >> (PLACES - 5));
    if (steps > 127) steps = 127;
    return (negative ? -steps : steps) & 0xFF;
  }
  int lowest = PLACES + 2 - (1 << (bits - mantissa - 2));
  int top = 63 - __builtin_clzll(magnitude);
  if (top < lowest) top = lowest;
  u64 scaled = magnitude << (62 - top);
  u32 drop = 62 - mantissa;
  u32 rounded = (u32)((scaled + (1ull << (drop - 1)) - 1 + (scaled >> drop & 1)) >> drop);
  return negative << (bits - 1) | (((u32)(top - lowest) << mantissa) + rounded);
}

// Packs a word with normal numbers or, without a table, uniform ones.
DEVICE u32 numbers(u64 i, u64 key, u32 bits, u32 mantissa, const u32 *quantiles) {
  u32 word = 0;
  for (u64 shift = 0, n = 4 * i; shift < 32; shift += bits, n++) {
    u64 r = draw(n, key);
    u64 magnitude = quantiles ? normal_magnitude(r, quantiles) : r >> (64 - PLACES) | 1;
    word |= encode(r & 1, magnitude, bits, mantissa) << shift;
  }
  return word;
}

FILL(fill_normal, numbers(i, key, bits, mantissa, quantiles), u32 bits, u32 mantissa, const u32 *quantiles)

FILL(fill_uniform, numbers(i, key, bits, mantissa, nullptr), u32 bits, u32 mantissa)

DEVICE u32 kept_bits(u64 i, u64 key, u64 threshold, u32 bits) {
  u32 kept = 0;
  for (u64 shift = 0, n = 4 * i; shift < 32; shift += bits, n++)
    if (draw(n, ~key) >> 32 >= threshold) kept |= ~0u >> (32 - bits) << shift;
  return kept;
}

// A second pass, over a filled buffer.
FILL(zero_elements, ((const u32 *)dst)[i] & kept_bits(i, key, threshold, bits), u64 threshold, u32 bits)
