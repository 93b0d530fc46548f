// Holds the results of tensor cores and of cuBLAS against plain arithmetic. They round in ways that differ between
// cards, so they need only be near. Once they are, they are the right answer to the last bit. See audit.go.
#include "element.h"
#include "mma.h"
#include "random.h"

// A Dot is a sum of products, and the scale of its rounding errors. Tensor cores align a subnormal number as if it
// were the least normal one, so it counts as that.
struct Dot {
  double sum = 0, scale = 0;

  METHOD void add(u32 a, u32 b, Format f) {
    float x = value_of(a, f), y = value_of(b, f), least = value_of(1u << f.mantissa, f);
    sum += (double)x * y;
    scale += (double)__builtin_fmaxf(__builtin_fabsf(x), least) * __builtin_fmaxf(__builtin_fabsf(y), least);
  }

  // It is false for NaN.
  METHOD bool is_near(double got, double factor, double tolerance, double slack) const {
    return __builtin_fabs(got - factor * sum) <= factor * tolerance * scale + slack;
  }
};

// What products may lose in all by underflowing a float.
#define UNDERFLOW 0x1p-100

// is_rounded reports that a code is a finite number that alpha times a dot can round to.
DEVICE bool is_rounded(u32 code, Format f, Dot dot, float alpha, double tolerance) {
  u32 infinity = (~0u >> (33 - f.bits)) >> f.mantissa << f.mantissa;
  double rounding = __builtin_fabs(alpha * dot.sum) / (1u << f.mantissa) + value_of(1, f) + UNDERFLOW;
  return (code & infinity) != infinity && dot.is_near(value_of(code, f), alpha, tolerance, rounding);
}

// The result of an mma kernel, given the sums of one round. If a sum is wrong, it is one that the kernel does not give.
// The threads that have one B between them number sharing.
BLOCK_KERNEL(mma_expected, ARITHMETIC_THREADS, u32 *dst, const u32 *sums, const u32 *a, const u32 *b, u32 rounds,
             u32 passes, u32 sharing, u32 bits, u32 mantissa, double tolerance) {
  Format f = {bits, mantissa};
  u32 me = thread_index(), lane = me % WARP, checksum = 0, wrong = 0;
  for (u32 i = 0; i < SUMS; i++) {
    u32 row = lane / 4 + i % 4 / 2 * 8, column = lane % 4 * 2 + i % 2;
    Dot dot;
#pragma unroll 1
    for (u32 n = 0; n < STEPS * 8; n++) {
      u32 step = n / 8, half = n / 4 % 2, t = n % 4;
      const u32 *x = a + (me - lane + row % 8 * 4 + t) * FRAGMENT_WORDS + 4 * step + 2 * half + row / 8;
      const u32 *y = b + (me / sharing * WARP + column * 4 + t) * FRAGMENT_WORDS + (step + i / 4) % TILES * 2 + half;
#pragma unroll 1
      for (u32 k = 0; k * bits < 32; k++) dot.add(element_at(x, k, f), element_at(y, k, f), f);
    }
    u32 got = sums[me * SUMS + i];
    checksum += got;
    wrong += !dot.is_near(mantissa ? (double)to_float(got) : (double)(int)got, passes, tolerance, UNDERFLOW);
  }
  dst[me] = rounds * (checksum + 1) + wrong;
}

// Each thread checks one element of c = alpha × a × bᵀ, and makes it a NaN that no arithmetic gives if it is wrong.
// The first four take the corners.
KERNEL(gemm_audit, u32 *c, const u32 *a, const u32 *b, u32 n, u32 bits, u32 mantissa, float alpha, double tolerance) {
  Format f = {bits, mantissa};
  u64 me = thread_index(), random = draw(me, n);
  u64 row = me < 4 ? me / 2 * (n - 1) : (u32)random % n, column = me < 4 ? me % 2 * (n - 1) : (u32)(random >> 32) % n;
  Dot dot;
  for (u32 k = 0; k < n; k++) dot.add(element_at(a, row * n + k, f), element_at(b, column * n + k, f), f);
  u64 at = row * n + column;
  if (is_rounded(element_at(c, at, f), f, dot, alpha, tolerance)) return;
  if (bits == 16) {
    ((u16 *)c)[at] = 0xffa5;
  } else {
    c[at] = 0x7fa0dead;
  }
}

// The same for a of m × k and b of n × k, where c may have another format. It counts the wrong elements.
KERNEL(linear_audit, u64 *wrong, const u32 *c, const u32 *a, const u32 *b, u32 m, u32 n, u32 k, u32 bits, u32 mantissa,
       u32 c_bits, u32 c_mantissa, float alpha, double tolerance) {
  Format f = {bits, mantissa}, result = {c_bits, c_mantissa};
  u64 me = thread_index(), random = draw(me, n);
  u64 row = me < 4 ? me / 2 * (m - 1) : (u32)random % m, column = me < 4 ? me % 2 * (n - 1) : (u32)(random >> 32) % n;
  Dot dot;
  for (u32 i = 0; i < k; i++) dot.add(element_at(a, row * k + i, f), element_at(b, column * k + i, f), f);
  u32 code = element_at(c, row * n + column, result);
  bool right = c_mantissa ? is_rounded(code, result, dot, alpha, tolerance) : (double)(int)code == dot.sum;
  if (!right) atomic_add(wrong, 1);
}
