// Prepared steps and the loops that submit them, so that a launch costs what it costs in C.
#pragma once
#include "blas.h"

// A kernel launch or, if function is 0, a product or a copy.
typedef struct {
  handle function;
  unsigned grid[3], block[3], shared_bytes;
  // The packed arguments, and two ways to hand them over: by a pointer to each or, if params is
  // NULL, as one block through extra.
  void *args, **params, *extra[5];
  size_t args_bytes;

  fw_product product;

  int to, from;
  address dst, src;
  size_t bytes;
} fw_step;

// fw_pass_as_block makes the driver take exactly args_bytes, where it would otherwise follow as many
// pointers as the kernel has parameters.
void fw_pass_as_block(fw_step *step);
int fw_queue(fw_step *steps, size_t count, int64_t times, int synced, handle stream);
int fw_queue_between(handle start, handle end, fw_step *steps, size_t count, int64_t times, int synced, handle stream);
int fw_make_graph(handle *exec, fw_step *steps, size_t count);
int fw_queue_graph(handle exec, int64_t times, handle stream);
