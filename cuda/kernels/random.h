// The random numbers behind every pattern. Their Go twin is in experiments/internal/pattern/random.go.
#pragma once
#include "kernel.h"

// Number i of the SplitMix64 sequence that starts at key.
DEVICE u64 draw(u64 i, u64 key) {
  u64 x = key + (i + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}
