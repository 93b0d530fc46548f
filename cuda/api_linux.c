#include "api.h"

#include <dlfcn.h>
#include <stdio.h>

void *fw_symbols[FW_SYMBOLS];

#define X(name, params, args) #name,
static const char *const names[] = {DRIVER_API(X)};

const char *fw_symbol_name(int index) { return names[index]; }

const char *fw_load(void) {
  // The plain libcuda.so comes only with development packages, and is often the toolkit's stub.
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    static char reason[512];  // dlerror's own text belongs to this thread
    snprintf(reason, sizeof reason, "%s", dlerror());
    return reason;
  }
  for (int i = 0; i < FW_SYMBOLS; i++) fw_symbols[i] = dlsym(library, names[i]);
  return NULL;
}
