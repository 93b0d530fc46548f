// Multiply-adds in registers, as in the inner loop of a matrix product. A thread holds 16 values of each operand,
// which never change. In a round, 16 sums start from zero and take 16 products in each pass.
#pragma once
#include "part.h"

enum { VALUES = 16 };  // as in dot.go

// A sum meets only every other value of b, so the compiler can keep the two in different register banks.
DEVICE int partner(int i, int sum) { return (sum + 2 * i) % VALUES; }

template <class T> DEVICE u32 checksum_of(T value) {
  if constexpr (sizeof(T) == 8) {
    u64 bits = __builtin_bit_cast(u64, value);
    return (u32)bits + (u32)(bits >> 32);
  } else {
    return __builtin_bit_cast(u32, value);
  }
}

template <class T> struct Dots {
  T a[VALUES], b[VALUES];
  u32 passes;

  METHOD Dots(const T *first, const T *second, u32 passes) : passes(passes) {
    load_own(a, (const u32x4 *)first, thread_index());
    load_own(b, (const u32x4 *)second, thread_index());
  }

  METHOD u32 round() {
    T sums[VALUES] = {};
#pragma unroll 1
    for (u32 pass = 0; pass < passes; pass++) {
#pragma unroll
      for (int i = 0; i < VALUES; i++) {
#pragma unroll
        for (int j = 0; j < VALUES; j++) multiply_add(sums[j], a[i], b[partner(i, j)]);
      }
    }
    u32 checksum = 0;
#pragma unroll
    for (int j = 0; j < VALUES; j++) checksum += checksum_of(sums[j]);
    return checksum;
  }
};

// One round from memory, a sum at a time. All rounds are alike.
template <class T> DEVICE void expect_dots(u32 *dst, const T *a, const T *b, u32 rounds, u32 passes) {
  a += thread_index() * VALUES, b += thread_index() * VALUES;
  u32 checksum = 0;
#pragma unroll 1
  for (int j = 0; j < VALUES; j++) {
    T sum = {};
    for (u32 n = 0; n < passes * VALUES; n++) multiply_add(sum, a[n % VALUES], b[partner(n % VALUES, j)]);
    checksum += checksum_of(sum);
  }
  dst[thread_index()] = rounds * (checksum + 1);
}

#define DOT_KERNELS(name, T) \
  BLOCK_KERNEL(name, ARITHMETIC_THREADS, u32 *dst, const T *a, const T *b, u32 rounds, u32 passes) { \
    run_rounds(dst, Dots<T>(a, b, passes), rounds); \
  } \
  BLOCK_KERNEL(name##_expected, ARITHMETIC_THREADS, u32 *dst, const T *a, const T *b, u32 rounds, u32 passes) { \
    expect_dots(dst, a, b, rounds, passes); \
  }
