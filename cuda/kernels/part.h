// A part of the card is kept busy by a type whose round() does a fixed piece of work and returns a checksum
// of its results. A launch has one block for each SM that is to work.
#pragma once
#include "block.h"

// The threads of a block, as in part.go.
enum { READ_THREADS = 1024, ARITHMETIC_THREADS = 512 };

// load_own fills values with a thread's share of an operand.
template <class T, int count> DEVICE void load_own(T (&values)[count], const u32x4 *operand, u32 thread) {
  enum { VECTORS = count * sizeof(T) / sizeof(u32x4) };
  u32x4 vectors[VECTORS];
#pragma unroll
  for (int i = 0; i < VECTORS; i++) vectors[i] = operand[thread * VECTORS + i];
  __builtin_memcpy(values, vectors, sizeof values);
}

// A Tally adds up the checksums and the number of rounds, so that a short loop shows even on zeros. The rounds
// are counted in a float, which a compiler may not replace with the loop's bound.
struct Tally {
  u32 checksum = 0;
  float rounds = 0;

  template <class Part> METHOD void run(Part &part, u32 count) {
#pragma unroll 1
    for (u32 n = 0; n < count; n++) checksum += part.round(), rounds += 1;
  }
  METHOD void store(u32 *dst) const { dst[thread_index()] = checksum + (u32)rounds; }
};

template <class Part> DEVICE void run_rounds(u32 *dst, Part part, u32 rounds) {
  Tally tally;
  tally.run(part, rounds);
  tally.store(dst);
}
