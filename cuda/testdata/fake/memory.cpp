// Allocations and copies.
#include "fake.h"

struct Allocation { size_t bytes; bool on_device; };
static std::map<char *, Allocation> allocations;
static std::mutex allocations_lock;

// Fresh memory holds junk, and so does a margin on each side, which must still hold it when freed.
enum { MARGIN = 4096, JUNK = 0xa7, JUNK_LIMIT = 16 << 20 };

static int allocate(char **addr, size_t bytes, bool on_device) {
  NEED_CONTEXT;
  if (bytes == 0) return INVALID_VALUE;
  std::lock_guard guard(allocations_lock);
  if (bytes > total_bytes() - (on_device ? current->used_bytes : 0)) return OUT_OF_MEMORY;
  void *block;
  if (posix_memalign(&block, 256, bytes + 2 * MARGIN)) return OUT_OF_MEMORY;
  *addr = (char *)block + MARGIN;
  memset(block, JUNK, MARGIN + std::min<size_t>(bytes, JUNK_LIMIT));
  memset(*addr + bytes, JUNK, MARGIN);
  allocations[*addr] = {bytes, on_device};
  if (on_device) current->used_bytes += bytes;
  return SUCCESS;
}

static int release(char *addr, bool on_device) {
  NEED_CONTEXT;
  std::lock_guard guard(allocations_lock);
  auto found = allocations.find(addr);
  if (found == allocations.end() || found->second.on_device != on_device) return INVALID_VALUE;
  size_t bytes = found->second.bytes;
  static const std::string junk(MARGIN, (char)JUNK);
  bool intact = !memcmp(addr - MARGIN, junk.data(), MARGIN) && !memcmp(addr + bytes, junk.data(), MARGIN);
  if (on_device) current->used_bytes -= bytes;
  allocations.erase(found);
  free(addr - MARGIN);
  return intact ? SUCCESS : ILLEGAL_ADDRESS;
}

API(cuMemAlloc_v2, char **addr, size_t bytes) { return allocate(addr, bytes, true); }
API(cuMemHostAlloc, char **addr, size_t bytes, unsigned) { return allocate(addr, bytes, false); }
API(cuMemFree_v2, char *addr) { return release(addr, true); }
API(cuMemFreeHost, char *addr) { return release(addr, false); }

API(cuMemGetInfo_v2, size_t *available, size_t *total) {
  NEED_CONTEXT;
  *total = total_bytes();
  *available = *total - current->used_bytes;
  return SUCCESS;
}

static bool is_on_device(char *addr, size_t bytes) {
  std::lock_guard guard(allocations_lock);
  auto after = allocations.upper_bound(addr);
  if (after == allocations.begin()) return false;
  auto &[start, allocation] = *--after;
  return allocation.on_device && addr + bytes <= start + allocation.bytes;
}

static int transfer(char *dst, bool to_device, char *src, bool from_device, size_t bytes, Stream *stream) {
  NEED_CONTEXT;
  if (is_on_device(dst, bytes) != to_device || is_on_device(src, bytes) != from_device) return INVALID_VALUE;
  return submit(stream, [=] {
    memmove(dst, src, bytes);
    corrupt_if_due("memcpy", dst);
  });
}

API(cuMemcpyHtoD_v2, char *dst, char *src, size_t bytes) { return transfer(dst, true, src, false, bytes, nullptr); }
API(cuMemcpyDtoH_v2, char *dst, char *src, size_t bytes) { return transfer(dst, false, src, true, bytes, nullptr); }
API(cuMemcpyHtoDAsync_v2, char *dst, char *src, size_t bytes, Stream *s) { return transfer(dst, true, src, false, bytes, s); }
API(cuMemcpyDtoHAsync_v2, char *dst, char *src, size_t bytes, Stream *s) { return transfer(dst, false, src, true, bytes, s); }
API(cuMemcpyDtoDAsync_v2, char *dst, char *src, size_t bytes, Stream *s) { return transfer(dst, true, src, true, bytes, s); }
