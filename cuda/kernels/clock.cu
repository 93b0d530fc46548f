// The SMs' true clock, and a wait of a given length.
#include "kernel.h"

// As in mark.go.
enum { MOST_SMS = 256 };

struct Stamp { u64 nanoseconds, cycles; };

// Each SM counts cycles of its own, so a stamp is filed under the SM that took it.
// sass: clock_stamp 1 SR_CLOCKLO
// sass: clock_stamp 1 SR_GLOBALTIMERLO
KERNEL(clock_stamp, Stamp *stamps) {
  if (sm_index() < MOST_SMS) stamps[sm_index()] = {nanoseconds(), cycle_count()};
}

// It counts cycles, since the timer of some cards moves only once a millisecond.
// sass: clock_pause 2 SR_CLOCKLO
KERNEL(clock_pause, u32 cycles) {
  for (u64 start = cycle_count(); cycle_count() - start < cycles;) {}
}
