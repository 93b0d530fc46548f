// Cards and their contexts.
#include "fake.h"

static std::vector<Card> cards;
static std::mutex cards_lock;

size_t total_bytes() { return strtoull(setting("FAKE_CUDA_MEMORY", "1073741824"), nullptr, 10); }

API(cuInit, unsigned) {
  if (int code = atoi(setting("FAKE_CUDA_INIT_ERROR", "0"))) return code;
  std::lock_guard guard(cards_lock);
  if (!cards.empty()) return SUCCESS;
  const char *list = setting("FAKE_CUDA_CARDS", "0");
  for (int id, length; sscanf(list, "%d%n", &id, &length) == 1; list += length + (list[length] == ',')) cards.push_back({id});
  return SUCCESS;
}

API(cuGetErrorName, int code, const char **name) {
  *name = code == UNKNOWN ? "CUDA_ERROR_UNKNOWN" : nullptr;
  return *name ? SUCCESS : INVALID_VALUE;
}

API(cuDriverGetVersion, int *version) { return *version = atoi(setting("FAKE_CUDA_VERSION", "13000")), SUCCESS; }

API(cuDeviceGetCount, int *count) { return *count = cards.size(), SUCCESS; }

API(cuDeviceGet, int *device, int ordinal) {
  *device = ordinal;
  return (size_t)ordinal < cards.size() ? SUCCESS : INVALID_DEVICE;
}

API(cuDeviceGetName, char *name, int size, int) { return snprintf(name, size, "Fake GPU"), SUCCESS; }

API(cuDeviceGetUuid, unsigned char *uuid, int device) {
  memset(uuid, 0, 16);
  uuid[3] = cards[device].id;
  return SUCCESS;
}

API(cuDeviceTotalMem_v2, size_t *bytes, int) { return *bytes = total_bytes(), SUCCESS; }

// A tiny chip, so that work sized to fill it suits a CPU.
API(cuDeviceGetAttribute, int *value, int attribute, int) {
  const int known[][2] = {
      {2, 1024}, {3, 1024}, {4, 64},                // block
      {5, 0x7fffffff}, {6, 65535}, {7, 65535},      // grid
      {8, 48 << 10}, {97, 227 << 10},               // shared memory, by default and at most
      {13, 1500000}, {36, 1000000}, {37, 256},      // SM and memory kHz, bus width
      {16, 2}, {39, 256}, {38, 1 << 20},            // SMs, threads on each, L2
      {75, capability() / 10}, {76, capability() % 10},
  };
  for (auto [key, answer] : known) {
    if (key == attribute) return *value = answer, SUCCESS;
  }
  return INVALID_VALUE;
}

API(cuDevicePrimaryCtxRetain, Card **context, int device) {
  std::lock_guard guard(cards_lock);
  *context = &cards[device];
  return cards[device].retained++, SUCCESS;
}

API(cuDevicePrimaryCtxRelease_v2, int device) {
  std::lock_guard guard(cards_lock);
  Card &card = cards[device];
  if (card.retained == 0) return INVALID_CONTEXT;
  if (--card.retained == 0) card = {card.id};
  return SUCCESS;
}

API(cuDevicePrimaryCtxRelease, int device) { return cuDevicePrimaryCtxRelease_v2_body(device); }

API(cuCtxSetCurrent, Card *context) { return current = context, SUCCESS; }

API(cuCtxSynchronize) {
  NEED_CONTEXT;
  return SUCCESS;
}
