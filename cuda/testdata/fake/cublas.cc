// A fake cuBLAS and cuBLASLt, of column-major matrices as the real ones. build.sh describes it.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "floats.h"

#define API extern "C" __attribute__((visibility("default"))) int

enum { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 7, EXECUTION_FAILED = 13, NOT_SUPPORTED = 15 };
enum { R_32F = 0, R_16F = 2, R_8I = 3, R_32I = 10, R_16BF = 14, R_8F_E4M3 = 28, COMPUTE_32F = 68, COMPUTE_32I = 72 };

struct Layout { int type; long rows, columns, stride; };

struct Product {
  const void *a, *b;
  void *c;
  Layout a_layout, b_layout, c_layout;
  bool transpose_a, transpose_b;
  float alpha;
};

static int mantissa(int type) { return type == R_16F ? 10 : 7; }

static float element(const void *matrix, int type, long at) {
  if (type == R_32F) return ((float *)matrix)[at];
  if (type == R_8I) return ((int8_t *)matrix)[at];
  if (type == R_8F_E4M3) return from_code(((uint8_t *)matrix)[at], 8, 3);
  return from_code(((uint16_t *)matrix)[at], 16, mantissa(type));
}

// lines returns a matrix as its columns or its rows, one after another.
static float *lines(const void *matrix, Layout l, bool columns) {
  float *out = new float[l.rows * l.columns];
  for (long j = 0; j < l.columns; j++) {
    for (long i = 0; i < l.rows; i++) out[columns ? j * l.rows + i : i * l.columns + j] = element(matrix, l.type, j * l.stride + i);
  }
  return out;
}

static void multiply(void *product) {
  const Product &p = *(Product *)product;
  const char *planted = getenv("FAKE_CUBLAS_SCALE");
  double scale = p.alpha * (planted && *planted ? atof(planted) : 1);
  float *rows = lines(p.a, p.a_layout, p.transpose_a), *columns = lines(p.b, p.b_layout, !p.transpose_b);
  long k = p.transpose_a ? p.a_layout.rows : p.a_layout.columns;
  for (long j = 0; j < p.c_layout.columns; j++) {
    for (long i = 0; i < p.c_layout.rows; i++) {
      double sum = 0;
      for (long l = 0; l < k; l++) sum += rows[i * k + l] * columns[j * k + l];
      long at = j * p.c_layout.stride + i;
      if (p.c_layout.type == R_32F) {
        ((float *)p.c)[at] = scale * sum;
      } else if (p.c_layout.type == R_32I) {
        ((int32_t *)p.c)[at] = scale * sum;
      } else {
        ((uint16_t *)p.c)[at] = to_code(scale * sum, 16, mantissa(p.c_layout.type));
      }
    }
  }
  delete[] rows;
  delete[] columns;
}

API cublasCreate_v2(int **handle) { return *handle = new int, SUCCESS; }
API cublasDestroy_v2(int *handle) { return delete handle, SUCCESS; }
API cublasSetMathMode(int *handle, int) { return handle ? SUCCESS : NOT_INITIALIZED; }

API cublasGetProperty(int part, int *value) {
  Dl_info self;
  dladdr((void *)multiply, &self);
  const int version[] = {atoi(strrchr(self.dli_fname, '.') + 1), 11, 1};
  return *value = version[part], SUCCESS;
}

API cublasGemmEx(int *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha, const void *a,
                 int a_type, int lda, const void *b, int b_type, int ldb, const float *beta, void *c, int c_type,
                 int ldc, int compute, int) {
  if (!handle) return NOT_INITIALIZED;
  const char *emulate = getenv("CUBLAS_EMULATE_SINGLE_PRECISION");
  bool known = (a_type == R_32F && !(emulate && atoi(emulate))) || a_type == R_16F || a_type == R_16BF;
  if (!known || b_type != a_type || c_type != a_type || compute != COMPUTE_32F || *beta != 0) return NOT_SUPPORTED;
  Product p = {a, b, c, {a_type, transpose_a ? k : m, transpose_a ? m : k, lda}, {b_type, transpose_b ? n : k, transpose_b ? k : n, ldb},
               {c_type, m, n, ldc}, transpose_a != 0, transpose_b != 0, *alpha};
  return multiply(&p), SUCCESS;
}

// cuBLASLt, with the rules that the real one has for its fast kernels.

struct Operation { int compute, scale_type, transposed[2]; };
struct Preference { uint64_t workspace_bytes; };
struct Choice { uint64_t algorithm[8]; size_t workspace_bytes; int status, rest[5]; };

API cublasLtCreate(int **handle) { return *handle = new int, SUCCESS; }
API cublasLtDestroy(int *handle) { return delete handle, SUCCESS; }
API cublasLtMatmulDescCreate(Operation **o, int compute, int scale_type) { return *o = new Operation{compute, scale_type}, SUCCESS; }
API cublasLtMatmulDescDestroy(Operation *o) { return delete o, SUCCESS; }
API cublasLtMatrixLayoutDestroy(Layout *l) { return delete l, SUCCESS; }
API cublasLtMatmulPreferenceCreate(Preference **p) { return *p = new Preference{}, SUCCESS; }
API cublasLtMatmulPreferenceDestroy(Preference *p) { return delete p, SUCCESS; }

API cublasLtMatrixLayoutCreate(Layout **l, int type, long rows, long columns, long stride) {
  return *l = new Layout{type, rows, columns, stride}, stride < rows ? INVALID_VALUE : SUCCESS;
}

API cublasLtMatmulDescSetAttribute(Operation *o, int attribute, const int *value, size_t bytes) {
  if ((attribute != 3 && attribute != 4) || bytes != 4) return INVALID_VALUE;
  return o->transposed[attribute - 3] = *value, SUCCESS;
}

API cublasLtMatmulPreferenceSetAttribute(Preference *p, int attribute, const uint64_t *value, size_t bytes) {
  if (attribute == 1 && bytes == 8) return p->workspace_bytes = *value, SUCCESS;
  return attribute == 3 && bytes == 4 ? SUCCESS : INVALID_VALUE;
}

API cublasLtMatmulAlgoGetHeuristic(int *handle, Operation *o, Layout *a, Layout *b, Layout *c, Layout *d, Preference *p,
                                   int, Choice *best, int *found) {
  if (!handle) return NOT_INITIALIZED;
  if (!o->transposed[0] || o->transposed[1] || a->type != b->type || c->type != d->type) return NOT_SUPPORTED;
  if (a->rows != b->rows || c->rows != a->columns || c->columns != b->columns) return INVALID_VALUE;
  bool whole = a->type == R_8I, bytes = whole || a->type == R_8F_E4M3;
  if (o->compute != (whole ? COMPUTE_32I : COMPUTE_32F) || o->scale_type != (whole ? R_32I : R_32F)) return NOT_SUPPORTED;
  *found = c->type == (whole ? R_32I : bytes ? R_16BF : a->type) && !(bytes && (a->stride % 16 || b->stride % 16 || c->stride % 16));
  *best = {{(uint64_t)a->rows}, p->workspace_bytes};
  return SUCCESS;
}

API cublasLtMatmul(int *handle, Operation *o, const void *alpha, const void *a, Layout *a_layout, const void *b,
                   Layout *b_layout, const int *beta, const void *, Layout *, void *d, Layout *d_layout,
                   const uint64_t *algorithm, void *workspace, size_t, void *stream) {
  if (!handle) return NOT_INITIALIZED;
  if (*beta || !workspace || algorithm[0] != (uint64_t)a_layout->rows) return INVALID_VALUE;
  if (((uintptr_t)a | (uintptr_t)b | (uintptr_t)d | (uintptr_t)workspace) % 256) return NOT_SUPPORTED;
  // A graph may run it at any later time, so it is never freed.
  auto *p = new Product{a, b, d, *a_layout, *b_layout, *d_layout, true, false,
                        o->scale_type == R_32I ? (float)*(int *)alpha : *(float *)alpha};
  static auto launch = (int (*)(void *, void (*)(void *), void *))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchHostFunc");
  return launch(stream, multiply, p) ? EXECUTION_FAILED : SUCCESS;
}
