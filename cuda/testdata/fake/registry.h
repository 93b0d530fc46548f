// How the kernels, compiled for the host, make themselves known to the fake driver.
#pragma once

struct Kernel {
  const char *file, *entry;
  void (*run)(unsigned blocks, unsigned threads, void **params);
  Kernel *next;

  static inline Kernel *first;
  Kernel(const char *file, const char *entry, decltype(run) run) : file(file), entry(entry), run(run), next(first) { first = this; }
};

// run_block runs body for every thread of a block, each on a stack of its own. A thread runs until it calls
// wait_for_block, which returns once all the others have called it too.
void run_block(unsigned threads, void (*body)(void *context, unsigned thread), void *context);
void wait_for_block();
unsigned waits_so_far();

// The running block's shared memory, which starts as junk, and room for what its warps pass between their lanes.
enum { BLOCK_SHARED_BYTES = 48 << 10, BLOCK_EXCHANGE_BYTES = 256 << 10 };
void *block_shared();
void *block_exchange();
