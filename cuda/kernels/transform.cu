// Transforms of a pattern, for elements of 1, 2, 4 and 8 bytes. Each is defined and explained by its Go
// file in experiments/internal/pattern.
#include "random.h"

template <class T> struct __attribute__((aligned(16))) Vector {
  enum { LENGTH = 16 / sizeof(T) };
  T at[LENGTH];
};

// These two move a Vector in one 16-byte access.
template <class T> DEVICE Vector<T> load(const u32x4 *src) {
  u32x4 v = *src;
  u32 words[4] = {v.x, v.y, v.z, v.w};
  return __builtin_bit_cast(Vector<T>, words);
}

template <class T> DEVICE void store(u32x4 *dst, Vector<T> elements) {
  u32x4 v = __builtin_bit_cast(u32x4, elements);
  *dst = {v.x, v.y, v.z, v.w};
}

KERNEL(invert, u32x4 *data, u64 vectors) {
  u64 v = thread_index();
  if (v >= vectors) return;
  u32x4 old = data[v];
  data[v] = {~old.x, ~old.y, ~old.z, ~old.w};
}

template <class T> DEVICE void xor_previous(u32x4 *dst, const u32x4 *src, u64 vectors) {
  u64 v = thread_index();
  if (v >= vectors) return;
  Vector<T> in = load<T>(src + v), out;
  T before = v ? ((const T *)(src + v))[-1] : 0;
#pragma unroll
  for (int k = 0; k < in.LENGTH; k++) out.at[k] = in.at[k] ^ (k ? in.at[k - 1] : before);
  store(dst + v, out);
}

DEVICE u64 shuffled(u64 i, u64 count, u64 key) {
  u32 bits = 64 - __builtin_clzll(count - 1), low_bits = bits / 2;
  u32 low_mask = (1u << low_bits) - 1, high_mask = (1u << (bits - low_bits)) - 1;
  do {
    u32 low = (u32)i & low_mask, high = (u32)(i >> low_bits);
    for (u64 round = 0; round < 4; round += 2) {
      high ^= (u32)draw(round << 32 | low, key) & high_mask;
      low ^= (u32)draw((round + 1) << 32 | high, key) & low_mask;
    }
    i = (u64)high << low_bits | low;
  } while (i >= count);
  return i;
}

template <class T> DEVICE void shuffle(u32x4 *dst, const T *src, u64 vectors, u64 key) {
  u64 v = thread_index();
  if (v >= vectors) return;
  Vector<T> out;
#pragma unroll
  for (int k = 0; k < out.LENGTH; k++) out.at[k] = src[shuffled(v * out.LENGTH + k, vectors * out.LENGTH, key)];
  store(dst + v, out);
}

// One pass of the radix sort orders by the 4-bit digit at `shift`, after flipping the bits that make
// an element's rank an unsigned number. Each thread has a chunk of consecutive vectors. The loops over
// all digits keep its counters in registers, which an index would not.
enum { DIGITS = 16 };

#define SORT_PARAMETERS const u32x4 *src, u64 vectors, u64 chunk, u32 shift, u32 flip_positive, u32 flip_negative
#define SORT_ARGUMENTS src, vectors, chunk, shift, flip_positive, flip_negative

template <class T> DEVICE u32 digit_of(T element, u32 shift, u32 flip_positive, u32 flip_negative) {
  return ((u32)(element >> shift) ^ (element >> (8 * sizeof(T) - 1) ? flip_negative : flip_positive)) % DIGITS;
}

// Writes how often each digit occurs in each chunk, ordered by digit and then by chunk.
template <class T> DEVICE void tally(u64 *counts, SORT_PARAMETERS) {
  u32 seen[DIGITS] = {};
  for (u64 v = thread_index() * chunk, end = v + chunk; v < end && v < vectors; v++) {
    Vector<T> in = load<T>(src + v);
#pragma unroll
    for (int k = 0; k < in.LENGTH; k++) {
      u32 digit = digit_of(in.at[k], shift, flip_positive, flip_negative);
#pragma unroll
      for (u32 d = 0; d < DIGITS; d++) seen[d] += digit == d;
    }
  }
#pragma unroll
  for (u32 d = 0; d < DIGITS; d++) counts[d * thread_count() + thread_index()] = seen[d];
}

// Moves each element to its place, given the running sums of those counts.
template <class T> DEVICE void scatter(T *dst, const u64 *sums, SORT_PARAMETERS) {
  u64 next[DIGITS];
#pragma unroll
  for (u32 d = 0; d < DIGITS; d++) {
    u64 own = d * thread_count() + thread_index();
    next[d] = own ? sums[own - 1] : 0;
  }
  for (u64 v = thread_index() * chunk, end = v + chunk; v < end && v < vectors; v++) {
    Vector<T> in = load<T>(src + v);
#pragma unroll
    for (int k = 0; k < in.LENGTH; k++) {
      u32 digit = digit_of(in.at[k], shift, flip_positive, flip_negative);
      u64 place = 0;
#pragma unroll
      for (u32 d = 0; d < DIGITS; d++) {
        place = digit == d ? next[d] : place;
        next[d] += digit == d;
      }
      dst[place] = in.at[k];
    }
  }
}

#define KERNELS(BYTES, T)                                                                                       \
  KERNEL(xor_##BYTES, u32x4 *dst, const u32x4 *src, u64 vectors) { xor_previous<T>(dst, src, vectors); }        \
  KERNEL(shuffle_##BYTES, u32x4 *dst, const T *src, u64 vectors, u64 key) { shuffle(dst, src, vectors, key); }  \
  KERNEL(tally_##BYTES, u64 *counts, SORT_PARAMETERS) { tally<T>(counts, SORT_ARGUMENTS); }                     \
  KERNEL(scatter_##BYTES, T *dst, const u64 *sums, SORT_PARAMETERS) { scatter(dst, sums, SORT_ARGUMENTS); }

// sass: scatter_1 1 LDG\.E\.128
// sass: scatter_4 1 LDG\.E\.128
KERNELS(1, u8)
KERNELS(2, u16)
KERNELS(4, u32)
KERNELS(8, u64)
