#include "blas.h"

#include <dlfcn.h>
#include <stdio.h>

static int (*create)(handle *), (*destroy)(handle), (*set_math_mode)(handle, int);
static int (*gemm)(handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha, address a,
                   int a_type, int lda, address b, int b_type, int ldb, const float *beta, address c, int c_type,
                   int ldc, int compute_type, int algorithm);

const char *fw_load_blas(void) {
  // A library of a later CUDA than the driver's does not start, and one before 11 has other compute types.
  int version = 0;
  fw_cuDriverGetVersion(&version);
  static char reason[512] = "the driver is older than CUDA 11";
  for (int major = version / 1000; major >= 11; major--) {
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", major);
    void *library = dlopen(name, RTLD_NOW);
    if (library && (create = dlsym(library, "cublasCreate_v2")) && (destroy = dlsym(library, "cublasDestroy_v2")) &&
        (set_math_mode = dlsym(library, "cublasSetMathMode")) && (gemm = dlsym(library, "cublasGemmEx"))) {
      return NULL;
    }
    if (major == version / 1000) snprintf(reason, sizeof reason, "%s", dlerror());
  }
  return reason;
}

static int as_code(int status) { return status ? FW_BLAS + status : 0; }

int fw_open_blas(handle *blas) {
  enum { DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };  // partial sums stay 32-bit floats
  int status = create(blas);
  return as_code(status ? status : set_math_mode(*blas, DISALLOW_REDUCED_PRECISION_REDUCTION));
}

int fw_close_blas(handle blas) { return blas ? as_code(destroy(blas)) : 0; }

// cuBLAS reads matrices column by column, so it sees each transposed, and is asked for cᵀ = b × aᵀ.
int fw_multiply(const fw_product *p) {
  enum { AS_IS = 0, TRANSPOSED = 1, COMPUTE_32F = 68, DEFAULT_ALGORITHM = -1 };
  const float beta = 0;
  return as_code(gemm(p->blas, TRANSPOSED, AS_IS, p->n, p->n, p->n, &p->alpha, p->b, p->type, p->n, p->a, p->type,
                      p->n, &beta, p->c, p->type, p->n, COMPUTE_32F, DEFAULT_ALGORITHM));
}
