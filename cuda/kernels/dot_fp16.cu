// Multiply-adds of pairs of 16-bit floats.
// oldest: sm_53 ptx60
#include "dot.h"

// sass: dot_fp16 256 HFMA2(\.MMA)? R
DOT_KERNELS(dot_fp16, f16x2)
