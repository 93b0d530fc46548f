// Reads of L1. Before Volta, many cards do not keep ordinary loads there.
// oldest: sm_70 ptx60
#include "sweep.h"

// sass: sweep_l1 8 LDG\.E\.128\.STRONG\.SM
BLOCK_KERNEL(sweep_l1, READ_THREADS, u32 *dst, const u32x4 *src, u32 tiles, u32 rounds) {
  run_rounds(dst, Sweep<Path::THROUGH_L1>(src, tiles), rounds);
}
