// The scale and add workloads, after the STREAM benchmark's, on 32-bit floats.
#include "kernel.h"

// sass: scale 1 LDG\.E\.128
// sass: scale 4 FMUL R
// sass: scale 1 STG\.E\.128
KERNEL(scale, f32x4 *dst, const f32x4 *src, u64 vectors, float factor) {
  u64 i = thread_index();
  if (i >= vectors) return;
  f32x4 v = src[i];
  dst[i] = {v.x * factor, v.y * factor, v.z * factor, v.w * factor};
}

// sass: add 2 LDG\.E\.128
// sass: add 4 FADD R
// sass: add 1 STG\.E\.128
KERNEL(add, f32x4 *dst, const f32x4 *left, const f32x4 *right, u64 vectors) {
  u64 i = thread_index();
  if (i >= vectors) return;
  f32x4 a = left[i], b = right[i];
  dst[i] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}
