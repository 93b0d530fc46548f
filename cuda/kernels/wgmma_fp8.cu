// Tensor cores on 8-bit floats, for Hopper. Only wgmma does that there, and it takes B from shared memory.
// oldest: sm_90a ptx80
// sass on: 90a
#include "mma.h"

// sass: wgmma_fp8 4 QGMMA\.64x64x32\.F32\.E4M3\.E4M3 R
MMA_KERNELS(wgmma_fp8, Operands::FP8, true)
