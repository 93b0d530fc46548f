// Tensor cores on 8-bit floats, for the cards that have this instruction. For the others the driver's
// compiler converts the operands and multiplies them as fp16.
// oldest: sm_89 ptx84
// sass on: 89 120 121
#include "mma.h"

// sass: mma_fp8 32 QMMA\.16832\.F32\.E4M3\.E4M3 R
MMA_KERNELS(mma_fp8, Operands::FP8)
