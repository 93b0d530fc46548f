// The copy workloads: one thread per element, which beats a grid-stride loop on recent cards.
#include "kernel.h"

// sass: copy_vector 1 LDG\.E\.128
// sass: copy_vector 1 STG\.E\.128
KERNEL(copy_vector, u32x4 *dst, const u32x4 *src, u64 vectors) {
  u64 i = thread_index();
  if (i >= vectors) return;
  u32x4 v = src[i];
  dst[i] = {v.x, v.y, v.z, v.w};
}

// sass: copy_scalar 1 LDG\.E R
// sass: copy_scalar 1 STG\.E desc
KERNEL(copy_scalar, u32 *dst, const u32 *src, u64 words) {
  u64 i = thread_index();
  if (i < words) dst[i] = src[i];
}
