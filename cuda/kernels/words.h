// Words as floats, for the workloads' kernels.
#pragma once
#include "kernel.h"

DEVICE float to_float(u32 bits) { return __builtin_bit_cast(float, bits); }
DEVICE u32 to_bits(float value) { return __builtin_bit_cast(u32, value); }

// operand turns any word into a float that is safe to iterate on: 0 stays 0, and any other word keeps
// its sign and mantissa at a magnitude from 0.25 to 0.5.
DEVICE float operand(u32 word) { return to_float(word ? (word & 0x807fffff) | 0x3e800000 : 0); }
