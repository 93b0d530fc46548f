// Tensor cores on 16-bit floats and 8-bit integers.
// oldest: sm_80 ptx70
#include "mma.h"

// sass: mma_fp16 32 HMMA\.16816\.F32 R
MMA_KERNELS(mma_fp16, Operands::FP16)

// sass: mma_bf16 32 HMMA\.16816\.F32\.BF16 R
MMA_KERNELS(mma_bf16, Operands::BF16)

// sass: mma_int8 32 IMMA\.16832\.S8\.S8 R
MMA_KERNELS(mma_int8, Operands::INT8)
