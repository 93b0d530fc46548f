// Running totals in place, without barriers: experiments/internal/pattern/scan.go launches the levels.
//
// The data is a table of `lanes` columns, each totalled on its own. A level looks at every stride-th row,
// and each thread takes GROUP of those in one column.
#include "kernel.h"

enum { GROUP = 16 };

DEVICE u32 join(u32 a, u32 b) { return a ^ b; }
DEVICE u64 join(u64 a, u64 b) { return a + b; }

DEVICE u64 first_of_group(u64 lanes, u64 stride) {
  u64 group = thread_index() / lanes, lane = thread_index() % lanes;
  return ((group * GROUP + 1) * stride - 1) * lanes + lane;
}

// Going up, the last of each whole group becomes the group's total.
template <class T> DEVICE void up(T *data, u64 count, u64 lanes, u64 stride) {
  u64 first = first_of_group(lanes, stride), step = stride * lanes, last = first + (GROUP - 1) * step;
  if (last >= count) return;
  T total = 0;
#pragma unroll
  for (int k = 0; k < GROUP; k++) total = join(total, data[first + k * step]);
  data[last] = total;
}

// Coming down, the last of each group is final, and the others follow from the group before.
template <class T> DEVICE void down(T *data, u64 count, u64 lanes, u64 stride) {
  u64 first = first_of_group(lanes, stride), step = stride * lanes;
  if (first >= count) return;
  T total = first >= step ? data[first - step] : 0, own[GROUP - 1];
#pragma unroll
  for (int k = 0; k < GROUP - 1; k++) own[k] = first + k * step < count ? data[first + k * step] : 0;
#pragma unroll
  for (int k = 0; k < GROUP - 1; k++) {
    total = join(total, own[k]);
    if (first + k * step < count) data[first + k * step] = total;
  }
}

KERNEL(xor_up, u32 *data, u64 count, u64 lanes, u64 stride) { up(data, count, lanes, stride); }
KERNEL(xor_down, u32 *data, u64 count, u64 lanes, u64 stride) { down(data, count, lanes, stride); }
KERNEL(sum_up, u64 *data, u64 count, u64 lanes, u64 stride) { up(data, count, lanes, stride); }
KERNEL(sum_down, u64 *data, u64 count, u64 lanes, u64 stride) { down(data, count, lanes, stride); }
