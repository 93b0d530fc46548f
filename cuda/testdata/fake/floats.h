// Short floats for the CPU, written apart from the kernels' own element.h so that each checks the other.
#pragma once

static inline double power_of_two(int n) { return __builtin_bit_cast(double, (unsigned long long)(1023 + n) << 52); }

// The code must be that of a finite number.
static inline double from_code(unsigned code, int bits, int mantissa) {
  int bias = (1 << (bits - mantissa - 2)) - 1, exponent = code >> mantissa & (2 * bias + 1);
  unsigned digits = (code & ((1 << mantissa) - 1)) | (exponent > 0) << mantissa;
  return (code >> (bits - 1) & 1 ? -1.0 : 1.0) * digits * power_of_two((exponent ? exponent : 1) - bias - mantissa);
}

// It rounds to nearest, and to even on a tie. x must be within the type's range.
static inline unsigned to_code(double x, int bits, int mantissa) {
  unsigned long long wide = __builtin_bit_cast(unsigned long long, x);
  int bias = (1 << (bits - mantissa - 2)) - 1, exponent = (int)(wide >> 52 & 0x7ff) - 1023 + bias;
  if (exponent < 1) exponent = 1;
  unsigned digits = (unsigned)__builtin_rint(__builtin_fabs(x) * power_of_two(mantissa + bias - exponent));
  return (unsigned)(wide >> 63) << (bits - 1) | (((exponent - 1) << mantissa) + digits);
}
