// Kernels in which every thread takes turns at reading and at arithmetic. The atlas is tested against them.
// oldest: sm_80 ptx70
#include "dot.h"
#include "mma.h"
#include "sweep.h"

#define MIXED(name, path, Arithmetic, T) \
  BLOCK_KERNEL(name, ARITHMETIC_THREADS, u32 *sums, const u32x4 *src, u32 tiles, u32 reads_per_round, \
               u32 *dst, const T *a, const T *b, u32 rounds, u32 passes) { \
    Sweep<path> sweep(src, tiles); \
    Arithmetic arithmetic(a, b, passes); \
    Tally read, computed; \
    _Pragma("unroll 1") for (u32 n = 0; n < rounds; n++) { \
      read.run(sweep, reads_per_round); \
      computed.run(arithmetic, 1); \
    } \
    read.store(sums); \
    computed.store(dst); \
  }

// sass: sweep_past_l1_dot_fp32 8 LDG\.E\.128\.STRONG\.GPU
// sass: sweep_past_l1_dot_fp32 256 FFMA R
MIXED(sweep_past_l1_dot_fp32, Path::PAST_L1, Dots<float>, float)

// sass: sweep_past_l1_dot_fp64 8 LDG\.E\.128\.STRONG\.GPU
// sass: sweep_past_l1_dot_fp64 256 DFMA R
MIXED(sweep_past_l1_dot_fp64, Path::PAST_L1, Dots<double>, double)

// sass: sweep_past_l1_mma_bf16 8 LDG\.E\.128\.STRONG\.GPU
// sass: sweep_past_l1_mma_bf16 32 HMMA\.16816\.F32\.BF16 R
MIXED(sweep_past_l1_mma_bf16, Path::PAST_L1, Products<Operands::BF16>, u32x4)

// sass: sweep_past_l1_mma_int8 8 LDG\.E\.128\.STRONG\.GPU
// sass: sweep_past_l1_mma_int8 32 IMMA\.16832\.S8\.S8 R
MIXED(sweep_past_l1_mma_int8, Path::PAST_L1, Products<Operands::INT8>, u32x4)

// sass: sweep_l1_dot_fp16 8 LDG\.E\.128\.STRONG\.SM
// sass: sweep_l1_dot_fp16 256 HFMA2(\.MMA)? R
MIXED(sweep_l1_dot_fp16, Path::THROUGH_L1, Dots<f16x2>, f16x2)

// sass: sweep_l1_dot_int32 8 LDG\.E\.128\.STRONG\.SM
// sass: sweep_l1_dot_int32 256 IMAD R
MIXED(sweep_l1_dot_int32, Path::THROUGH_L1, Dots<u32>, u32)

// sass: sweep_past_l1_dot_fp16 8 LDG\.E\.128\.STRONG\.GPU
// sass: sweep_past_l1_dot_fp16 256 HFMA2(\.MMA)? R
MIXED(sweep_past_l1_dot_fp16, Path::PAST_L1, Dots<f16x2>, f16x2)

// sass: sweep_shared_mma_fp16 8 LDS\.128
// sass: sweep_shared_mma_fp16 32 HMMA\.16816\.F32 R
MIXED(sweep_shared_mma_fp16, Path::SHARED_MEMORY, Products<Operands::FP16>, u32x4)
