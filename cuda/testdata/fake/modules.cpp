// Modules, launches and the faults that launches trigger.
#include <time.h>
#include <unistd.h>

#include "fake.h"
#include "registry.h"

struct Function {
  std::string entry;
  std::vector<size_t> offsets, sizes;  // of its parameters
  size_t args_bytes = 0;
  Kernel *kernel = nullptr;
  int dynamic_shared_bytes = 48 << 10;
};
using Module = std::map<std::string, Function>;

// parse reads the entries' signatures from PTX.
static Module parse(const char *ptx) {
  Module module;
  for (const char *at = ptx; (at = strstr(at, ".entry ")); at++) {
    char entry[256];
    if (sscanf(at, ".entry %255[^( \n]", entry) != 1) continue;
    Function &function = module[entry];
    function.entry = entry;
    const char *end = strchr(at, ')');
    for (const char *param = at; (param = strstr(param, ".param ")) && param < end; param++) {
      size_t bits = 8;
      sscanf(param, ".param .%*c%zu", &bits);
      size_t bytes = bits / 8, offset = (function.args_bytes + bytes - 1) / bytes * bytes;
      function.offsets.push_back(offset);
      function.sizes.push_back(bytes);
      function.args_bytes = offset + bytes;
    }
  }
  return module;
}

// bind_kernels attaches the code of the kernel file that has exactly the module's entries, if one has.
static void bind_kernels(Module &module) {
  std::map<std::string, std::vector<Kernel *>> files;
  for (Kernel *kernel = Kernel::first; kernel; kernel = kernel->next) files[kernel->file].push_back(kernel);
  for (auto &[file, kernels] : files) {
    bool same = kernels.size() == module.size();
    for (Kernel *kernel : kernels) same = same && module.count(kernel->entry);
    if (!same) continue;
    for (Kernel *kernel : kernels) module[kernel->entry].kernel = kernel;
  }
}

// A target such as sm_90a is for that card alone.
static bool suits_card(const char *ptx) {
  int oldest = 0;
  char only = 0;
  if (const char *target = strstr(ptx, ".target sm_")) sscanf(target, ".target sm_%d%c", &oldest, &only);
  return only == 'a' ? capability() == oldest : capability() >= oldest;
}

API(cuModuleLoadDataEx, Module **module, const char *image, unsigned n, int *options, void **values) {
  NEED_CONTEXT;
  enum { ERROR_LOG = 5, ERROR_LOG_BYTES = 6 };
  int code = atoi(setting("FAKE_CUDA_JIT_ERROR", "0"));
  if (!code && (!strstr(image, ".version") || !strstr(image, "ret;") || !suits_card(image))) code = INVALID_PTX;
  if (code) {
    char *log = nullptr;
    size_t log_bytes = 0;
    for (unsigned i = 0; i < n; i++) {
      if (options[i] == ERROR_LOG) log = (char *)values[i];
      if (options[i] == ERROR_LOG_BYTES) log_bytes = (size_t)values[i];
    }
    snprintf(log, log_bytes, "ptxas application ptx input, line 1; fatal   : the fake driver rejects this module");
    return code;
  }
  *module = new Module(parse(image));
  bind_kernels(**module);
  return SUCCESS;
}

API(cuModuleUnload, Module *module) {
  delete module;
  NEED_CONTEXT;
  return SUCCESS;
}

API(cuModuleGetFunction, Function **function, Module *module, const char *entry) {
  NEED_CONTEXT;
  if (!module->count(entry)) return NOT_FOUND;
  return *function = &module->at(entry), SUCCESS;
}

enum { MAX_THREADS = 0, STATIC_SHARED_BYTES = 1, DYNAMIC_SHARED_BYTES = 8, THREAD_LIMIT = 1024 };

API(cuFuncGetAttribute, int *value, int attribute, Function *function) {
  switch (attribute) {
    case MAX_THREADS: return *value = THREAD_LIMIT, SUCCESS;
    case STATIC_SHARED_BYTES: return *value = 0, SUCCESS;
    case DYNAMIC_SHARED_BYTES: return *value = function->dynamic_shared_bytes, SUCCESS;
  }
  return INVALID_VALUE;
}

API(cuFuncSetAttribute, Function *function, int attribute, int value) {
  if (attribute != DYNAMIC_SHARED_BYTES) return INVALID_VALUE;
  return function->dynamic_shared_bytes = value, SUCCESS;
}

API(cuFuncGetParamInfo, Function *function, size_t index, size_t *offset, size_t *bytes) {
  if (index >= function->sizes.size()) return INVALID_VALUE;
  return *offset = function->offsets[index], *bytes = function->sizes[index], SUCCESS;
}

void corrupt_if_due(const std::string &entry, void *output) {
  const char *wanted = setting("FAKE_CUDA_CORRUPT", "");
  if (strncmp(wanted, entry.c_str(), entry.size()) || wanted[entry.size()] != ':') return;
  if (++current->launches_to_corrupt == atol(wanted + entry.size() + 1)) *(unsigned *)output ^= 1 << 9;
}

static void vanish_if_due() {
  long after;
  int id = current->id;
  current->launches++;
  if (sscanf(setting("FAKE_CUDA_VANISH", ""), "%ld:%d", &after, &id) >= 1) current->lost = id == current->id && current->launches >= after;
}

static void run(Function *function, unsigned blocks, unsigned threads, std::vector<char> &args) {
  std::vector<void *> params;
  for (size_t offset : function->offsets) params.push_back(&args[offset]);
  clock_t start = clock();
  if (function->kernel) function->kernel->run(blocks, threads, params.data());
  if (*setting("FAKE_CUDA_SLEEPS", "")) usleep(2000 + 10 * (clock() - start) * 1000000 / CLOCKS_PER_SEC);
  if (!params.empty() && function->sizes[0] == sizeof(void *)) corrupt_if_due(function->entry, *(void **)params[0]);
  vanish_if_due();
}

API(cuLaunchKernel, Function *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
    unsigned shared_bytes, Stream *stream, void **params, void **extra) {
  NEED_CONTEXT;
  if (!gx || !gy || !gz || !bx || !by || !bz || bx * by * bz > THREAD_LIMIT) return INVALID_VALUE;
  if (shared_bytes > (unsigned)function->dynamic_shared_bytes || (params && extra)) return INVALID_VALUE;
  std::vector<char> args(function->args_bytes);
  if (extra) {
    if (*(size_t *)extra[3] != args.size()) return LAUNCH_OUT_OF_RESOURCES;
    memcpy(args.data(), extra[1], args.size());
  } else {
    for (size_t i = 0; i < function->sizes.size(); i++) memcpy(&args[function->offsets[i]], params[i], function->sizes[i]);
  }
  return submit(stream, [=]() mutable { run(function, gx, bx, args); });
}
