// Elements of 8, 16 or 32 bits as numbers.
#pragma once
#include "words.h"

// A float with that many bits of mantissa or, without any, a signed integer.
struct Format { u32 bits, mantissa; };

DEVICE u32 element_at(const u32 *words, u64 i, Format f) {
  u64 bit = i * f.bits;
  return words[bit / 32] >> bit % 32 & ~0u >> (32 - f.bits);
}

// The code must be that of a finite number.
DEVICE float value_of(u32 code, Format f) {
  u32 top = code << (32 - f.bits), exponent_bits = f.bits - 1 - f.mantissa;
  if (f.mantissa == 0) return (float)((int)top >> (32 - f.bits));
  u32 widened = (top & 1u << 31) | (top & ~(1u << 31)) >> (8 - exponent_bits);
  return to_float(widened) * to_float((255 - (1u << (exponent_bits - 1))) << 23);
}
