// How the kernels, compiled for the host, make themselves known to the fake driver.
#pragma once

struct Kernel {
  const char *file, *entry;
  void (*run)(unsigned blocks, unsigned threads, void **params);
  Kernel *next;

  static inline Kernel *first;
  Kernel(const char *file, const char *entry, decltype(run) run) : file(file), entry(entry), run(run), next(first) { first = this; }
};
