// The launch workload.
#include "kernel.h"

KERNEL(launch_empty, void) {}
