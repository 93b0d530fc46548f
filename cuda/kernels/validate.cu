// The kernel of `flipwatt validate`.
#include "kernel.h"

// sass: validate_add 1 FADD
KERNEL(validate_add, float *sum, const float *a, const float *b) {
  u64 i = thread_index();
  sum[i] = a[i] + b[i];
}
