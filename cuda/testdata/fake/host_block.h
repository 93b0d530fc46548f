// block.h for the CPU.
#pragma once
#include "floats.h"

#define BLOCK_KERNEL(name, threads, ...) HOST_KERNEL(name, true, __VA_ARGS__)
#define METHOD
#define SHARED(type, name, count) \
  static_assert(sizeof(type) * (count) <= BLOCK_SHARED_BYTES); \
  type *name = (type *)block_shared()

static inline void barrier() {
  auto mine = host::position;
  wait_for_block();
  host::position = mine;
}

// Lanes do not run in step here, so each counts for itself.
DEVICE u32 take_number(u32 *counter, u32 last) {
  u32 &next = counter[thread_in_block() % WARP], number = next;
  next = number < last ? number + 1 : 0;
  return number;
}

DEVICE u32x4 load_past_l1(const u32x4 *at) { return *at; }
DEVICE u32x4 load_through_l1(const u32x4 *at) { return *at; }

struct f16x2 { u32 bits; };

DEVICE void multiply_add(float &sum, float a, float b) { sum = __builtin_fmaf(a, b, sum); }
DEVICE void multiply_add(double &sum, double a, double b) { sum = __builtin_fma(a, b, sum); }
DEVICE void multiply_add(u32 &sum, u32 a, u32 b) { sum += a * b; }

static inline void multiply_add(f16x2 &sum, f16x2 a, f16x2 b) {
  auto half = [&](int shift) {
    auto value = [=](f16x2 x) { return from_code(x.bits >> shift, 16, 10); };
    return to_code(value(a) * value(b) + value(sum), 16, 10) << shift;
  };
  sum.bits = half(0) | half(16);
}

// The lanes lay their fragments out as two matrices, and then each takes its sums. A lane that is ahead
// writes the next matrices while others still read these, so there are two sets.
template <Operands type> static void warp_product(u32 *sums, const u32 *a, const u32 *b) {
  constexpr int bits = type == Operands::FP16 || type == Operands::BF16 ? 16 : 8, per_word = 32 / bits;
  struct Matrices { float rows[16][8 * per_word], columns[8][8 * per_word]; };
  static_assert(2 * 1024 / WARP * sizeof(Matrices) <= BLOCK_EXCHANGE_BYTES);
  Matrices &m = ((Matrices *)block_exchange())[thread_in_block() / WARP * 2 + waits_so_far() % 2];
  auto unpack = [](float *to, u32 word) {
    for (int i = 0; i < per_word; i++, word >>= bits) {
      int mantissa = type == Operands::FP16 ? 10 : type == Operands::BF16 ? 7 : 3;
      to[i] = type == Operands::INT8 ? (signed char)word : from_code(word, bits, mantissa);
    }
  };
  u32 group = thread_in_block() % WARP / 4, t = thread_in_block() % 4;
  for (int i = 0; i < 4; i++) unpack(&m.rows[group + i % 2 * 8][(t + i / 2 * 4) * per_word], a[i]);
  for (int i = 0; i < 2; i++) unpack(&m.columns[group][(t + i * 4) * per_word], b[i]);
  barrier();
  for (int i = 0; i < 4; i++) {
    double dot = 0;
    for (int k = 0; k < 8 * per_word; k++) dot += (double)m.rows[group + i / 2 * 8][k] * m.columns[2 * t + i % 2][k];
    sums[i] = type == Operands::INT8 ? sums[i] + (int)dot : to_bits(to_float(sums[i]) + dot);
  }
}

DEVICE void publish_shared() {}

static inline void group_products(u32 *sums, const u32 *a, const u32 *b) {
  for (int s = 0; s < 4; s++) {
    for (int j = 0; j < 8; j++) {
      const u32 *mine = b + 64 * (s + j) + thread_in_block() % WARP, fragment[] = {mine[0], mine[WARP]};
      warp_product<Operands::FP8>(sums + 4 * j, a + 4 * s, fragment);
    }
  }
}
