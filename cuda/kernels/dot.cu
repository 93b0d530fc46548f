// Multiply-adds of 32-bit floats, 64-bit floats and 32-bit integers.
#include "dot.h"

// sass: dot_fp32 256 FFMA R
DOT_KERNELS(dot_fp32, float)

// sass: dot_fp64 256 DFMA R
DOT_KERNELS(dot_fp64, double)

// A product that had been taken out of the loop would have no register to add.
// sass: dot_int32 256 IMAD R[0-9]+, R[0-9]+(\.reuse)?, R[0-9]+(\.reuse)?, R[0-9]+
DOT_KERNELS(dot_int32, u32)
