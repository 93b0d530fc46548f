// What the parts of the fake driver share. build.sh describes its behaviour.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

enum {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
  LAUNCH_OUT_OF_RESOURCES = 701,
  CAPTURE_UNSUPPORTED = 900,
  UNKNOWN = 999,
};

// A Card is also its own primary context.
struct Card {
  int id, retained;
  size_t used_bytes;
  long launches, launches_to_corrupt;
  bool lost;
};
inline thread_local Card *current;

inline const char *setting(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

inline int capability() { return atoi(setting("FAKE_CUDA_CAPABILITY", "90")); }

inline bool is_missing(const char *symbol) {
  std::string list = std::string(",") + setting("FAKE_CUDA_MISSING", "") + ",";
  return list.find(std::string(",") + symbol + ",") != list.npos;
}

// API defines a function of the driver. dlsym calls its resolver, which can thus hide it.
#define API(name, ...) \
  static int name##_body(__VA_ARGS__); \
  extern "C" auto name##_resolver() { return is_missing(#name) ? nullptr : &name##_body; } \
  extern "C" __attribute__((visibility("default"), ifunc(#name "_resolver"))) int name(__VA_ARGS__); \
  static int name##_body(__VA_ARGS__)

#define NEED_CONTEXT \
  if (!current) return INVALID_CONTEXT; \
  if (current->lost) return UNKNOWN

// Work runs as soon as it is submitted, unless its stream is recording a graph.
using Work = std::function<void()>;
using Graph = std::vector<Work>;
struct Stream { Graph *recording; };
int submit(Stream *stream, Work work);

size_t total_bytes();
void corrupt_if_due(const std::string &entry, void *output);
unsigned long long host_nanoseconds();
