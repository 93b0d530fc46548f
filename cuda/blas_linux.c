#include "blas.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NOT_INITIALIZED = 1, NOT_SUPPORTED = 15 };
enum { AS_IS = 0, TRANSPOSED = 1, COMPUTE_32F = 68, COMPUTE_32I = 72 };

// What NVIDIA advises for Hopper and later, where the fastest kernels need some.
static const uint64_t workspace_bytes = 32 << 20;

// CALL looks a function up and calls it with the given parameter types. cuBLAS brings cuBLASLt's symbols with it.
#define CALL(library, name, types, ...) \
  ({ \
    int(*function) types = dlsym(library, #name); \
    function ? function(__VA_ARGS__) : NOT_INITIALIZED; \
  })

static int as_code(int status) { return status ? FW_BLAS + status : 0; }

void *fw_load_blas(const char *path, int version[3], char *reason, size_t reason_bytes) {
  // These would move FP32 products to the tensor cores. Go keeps its own copy of the environment for child processes.
  const char *switches[] = {"CUBLAS_EMULATE_SINGLE_PRECISION", "NVIDIA_TF32_OVERRIDE"};
  for (int i = 0; i < 2; i++) {
    if (getenv(switches[i])) setenv(switches[i], "0", 1);
  }
  void *library = dlopen(path, RTLD_NOW);
  if (!library || !dlsym(library, "cublasGemmEx")) {
    snprintf(reason, reason_bytes, "%s", dlerror());
    return NULL;
  }
  for (int part = 0; part < 3; part++) CALL(library, cublasGetProperty, (int, int *), part, &version[part]);
  return library;
}

int fw_open_blas(fw_blas *blas) {
  enum { DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };  // partial sums stay 32-bit floats
  blas->gemm = dlsym(blas->library, "cublasGemmEx");
  blas->matmul = dlsym(blas->library, "cublasLtMatmul");
  handle classic;
  int status = CALL(blas->library, cublasCreate_v2, (handle *), &classic);
  if (status) return as_code(status);
  blas->classic = classic;
  return as_code(CALL(blas->library, cublasSetMathMode, (handle, int), classic, DISALLOW_REDUCED_PRECISION_REDUCTION));
}

int fw_close_blas(fw_blas *blas) {
  int code = blas->workspace ? fw_cuMemFree_v2(blas->workspace) : 0;
  if (blas->light) CALL(blas->library, cublasLtDestroy, (handle), blas->light);
  if (blas->classic) CALL(blas->library, cublasDestroy_v2, (handle), blas->classic);
  memset(blas, 0, sizeof *blas);
  return code;
}

// cuBLAS reads matrices column by column, so it sees each transposed, and is asked for cᵀ = b × aᵀ. That is also the
// one layout in which it multiplies 8-bit types on the tensor cores.
static int describe(void *library, fw_plan *plan, const fw_product *p) {
  enum { TRANSPOSE_FIRST = 3 };
  const int32_t transposed = TRANSPOSED;
  const int whole = p->type == FW_INT8, result = whole ? FW_INT32 : p->type == FW_FP8 ? FW_BF16 : p->type;
#define LAYOUT(out, type, rows, columns) \
  CALL(library, cublasLtMatrixLayoutCreate, (handle *, int, uint64_t, uint64_t, int64_t), out, type, rows, columns, rows)
  return CALL(library, cublasLtMatmulDescCreate, (handle *, int, int), &plan->operation,
              whole ? COMPUTE_32I : COMPUTE_32F, whole ? FW_INT32 : FW_FP32)
             ?: CALL(library, cublasLtMatmulDescSetAttribute, (handle, int, const void *, size_t), plan->operation,
                     TRANSPOSE_FIRST, &transposed, sizeof transposed)
             ?: LAYOUT(&plan->b, p->type, p->k, p->n)
             ?: LAYOUT(&plan->a, p->type, p->k, p->m)
             ?: LAYOUT(&plan->c, result, p->n, p->m);
}

// choose takes cuBLASLt's first choice among the algorithms whose partial sums keep all their bits.
static int choose(const fw_blas *blas, fw_plan *plan) {
  enum { MOST_WORKSPACE = 1, REDUCTION_SCHEMES = 3 };
  const uint32_t in_compute_type = 2;
  struct {
    uint64_t algorithm[8];
    size_t workspace_bytes;
    int status, rest[5];
  } best;
  handle preference = 0;
  int found = 0;
#define PREFER(what, value) \
  CALL(blas->library, cublasLtMatmulPreferenceSetAttribute, (handle, int, const void *, size_t), preference, what, \
       &value, sizeof value)
  int status = CALL(blas->library, cublasLtMatmulPreferenceCreate, (handle *), &preference)
                   ?: PREFER(MOST_WORKSPACE, workspace_bytes)
                   ?: PREFER(REDUCTION_SCHEMES, in_compute_type)
                   ?: CALL(blas->library, cublasLtMatmulAlgoGetHeuristic,
                           (handle, handle, handle, handle, handle, handle, handle, int, void *, int *), blas->light,
                           plan->operation, plan->b, plan->a, plan->c, plan->c, preference, 1, &best, &found);
  if (preference) CALL(blas->library, cublasLtMatmulPreferenceDestroy, (handle), preference);
  if (status || !found) return status ?: NOT_SUPPORTED;
  memcpy(plan->algorithm, best.algorithm, sizeof best.algorithm);
  return 0;
}

int fw_make_plan(fw_blas *blas, fw_plan *plan, const fw_product *p) {
  int code = blas->light ? 0 : as_code(CALL(blas->library, cublasLtCreate, (handle *), &blas->light));
  if (!code && !blas->workspace) code = fw_cuMemAlloc_v2(&blas->workspace, workspace_bytes);
  return code ?: as_code(describe(blas->library, plan, p) ?: choose(blas, plan));
}

void fw_free_plan(const fw_blas *blas, fw_plan *plan) {
  handle layouts[] = {plan->a, plan->b, plan->c};
  for (int i = 0; i < 3; i++) {
    if (layouts[i]) CALL(blas->library, cublasLtMatrixLayoutDestroy, (handle), layouts[i]);
  }
  if (plan->operation) CALL(blas->library, cublasLtMatmulDescDestroy, (handle), plan->operation);
  free(plan);
}

int fw_multiply(const fw_product *p, handle stream) {
  enum { DEFAULT_ALGORITHM = -1 };
  const int32_t zero = 0, one = 1;  // zero is the float 0 too
  const fw_plan *plan = p->plan;
  if (!plan) {
    int (*gemm)(handle, int transpose_a, int transpose_b, int m, int n, int k, const void *alpha, address a, int a_type,
                int lda, address b, int b_type, int ldb, const void *beta, address c, int c_type, int ldc,
                int compute_type, int algorithm) = p->blas->gemm;
    return as_code(gemm(p->blas->classic, TRANSPOSED, AS_IS, p->n, p->m, p->k, &p->alpha, p->b, p->type, p->k, p->a,
                        p->type, p->k, &zero, p->c, p->type, p->n, COMPUTE_32F, DEFAULT_ALGORITHM));
  }
  int (*matmul)(handle, handle operation, const void *alpha, address a, handle, address b, handle, const void *beta,
                address c, handle, address d, handle, const void *algorithm, address workspace, size_t,
                handle stream) = p->blas->matmul;
  const void *alpha = p->type == FW_INT8 ? (const void *)&one : &p->alpha;
  return as_code(matmul(p->blas->light, plan->operation, alpha, p->b, plan->b, p->a, plan->a, &zero, p->c, plan->c,
                        p->c, plan->c, plan->algorithm, p->blas->workspace, workspace_bytes, stream));
}
