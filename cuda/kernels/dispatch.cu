// The kernels of `flipwatt dispatch`. They are timed with a null pointer, and then do nothing. With
// another they leave a mark, which shows that the launch reached the card.
#include "kernel.h"

DEVICE void leave_mark(u32 *mark) {
  if (mark && thread_index() == 0) *mark = 1;
}

KERNEL(dispatch_empty, u32 *mark) { leave_mark(mark); }

// Acquires and releases at system scope.
// sass: dispatch_fenced 2 MEMBAR.*SYS
KERNEL(dispatch_fenced, u32 *mark) {
  fence_system();
  leave_mark(mark);
  fence_system();
}
