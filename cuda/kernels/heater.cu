// The heater keeps the memory and the FMA units busy with random data at the same time.
#include "words.h"

// The finalizer of SplitMix64.
DEVICE u64 scramble(u64 n) {
  n *= 0x9e3779b97f4a7c15;
  n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9;
  n = (n ^ n >> 27) * 0x94d049bb133111eb;
  return n ^ n >> 31;
}

KERNEL(heater_fill, u64 *dst, u64 count) {
  u64 i = thread_index();
  if (i < count) dst[i] = scramble(i + 1);
}

// churn does 81 FMAs in which all three operands keep changing. Each preserves x² + y² + z² - xyz,
// so values that start small can neither blow up nor die away.
DEVICE u32 churn(float x, float y, float z) {
#pragma unroll
  for (int n = 0; n < 27; n++) {
    x = __builtin_fmaf(y, z, -x);
    y = __builtin_fmaf(z, x, -y);
    z = __builtin_fmaf(x, y, -z);
  }
  return to_bits(z);
}

// The source is never written, so it stays random however long this runs.
// sass: heat 1 LDG\.E\.128
// sass: heat 162 FFMA
// sass: heat 1 STG\.E\.128
KERNEL(heat, u32x4 *dst, const u32x4 *src, u64 vectors) {
  u64 i = thread_index();
  if (i >= vectors) return;
  u32x4 v = src[i];
  float x = operand(v.x), y = operand(v.y), z = operand(v.z), w = operand(v.w);
  dst[i] = {v.x ^ churn(y, z, w), v.y, v.z, v.w ^ churn(x, y, z)};
}
