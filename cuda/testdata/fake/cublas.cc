// A fake cuBLAS: one product, of column-major matrices as in the real one. build.sh describes it.
#include <cstdlib>

#include "floats.h"

#define API extern "C" __attribute__((visibility("default"))) int

enum { SUCCESS = 0, NOT_INITIALIZED = 1, NOT_SUPPORTED = 15 };
enum { R_32F = 0, R_16F = 2, R_16BF = 14, COMPUTE_32F = 68 };

static int mantissa(int type) { return type == R_16F ? 10 : 7; }

// lines returns a matrix as count lines of the given length, each of which is one of its columns or its rows.
static float *lines(const void *matrix, int type, long count, long length, long stride, bool columns) {
  float *out = new float[count * length];
  for (long i = 0; i < count * length; i++) {
    long at = columns ? i / length * stride + i % length : i % length * stride + i / length;
    out[i] = type == R_32F ? ((float *)matrix)[at] : from_code(((unsigned short *)matrix)[at], 16, mantissa(type));
  }
  return out;
}

API cublasCreate_v2(int **handle) { return *handle = new int, SUCCESS; }
API cublasDestroy_v2(int *handle) { return delete handle, SUCCESS; }
API cublasSetMathMode(int *handle, int) { return handle ? SUCCESS : NOT_INITIALIZED; }

API cublasGemmEx(int *handle, int transpose_a, int transpose_b, int m, int n, int k, const float *alpha, const void *a,
                 int a_type, int lda, const void *b, int b_type, int ldb, const float *beta, void *c, int c_type,
                 int ldc, int compute, int) {
  if (!handle) return NOT_INITIALIZED;
  bool known = a_type == R_32F || a_type == R_16F || a_type == R_16BF;
  if (!known || b_type != a_type || c_type != a_type || compute != COMPUTE_32F || *beta != 0) return NOT_SUPPORTED;
  const char *planted = getenv("FAKE_CUBLAS_SCALE");
  float scale = *alpha * (planted && *planted ? atof(planted) : 1);
  float *rows = lines(a, a_type, m, k, lda, transpose_a), *columns = lines(b, b_type, n, k, ldb, !transpose_b);
  for (long j = 0; j < n; j++) {
    for (long i = 0; i < m; i++) {
      float sum = 0;
      for (long l = 0; l < k; l++) sum += rows[i * k + l] * columns[j * k + l];
      if (c_type == R_32F) {
        ((float *)c)[j * ldc + i] = scale * sum;
      } else {
        ((unsigned short *)c)[j * ldc + i] = to_code(scale * sum, 16, mantissa(c_type));
      }
    }
  }
  delete[] rows;
  delete[] columns;
  return SUCCESS;
}
