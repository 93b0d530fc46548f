// Matrix products by cuBLAS and cuBLASLt. Where they fail, a function returns FW_BLAS plus their status.
#pragma once
#include "api.h"

enum { FW_BLAS = 90000 };

// Values of cudaDataType.
enum { FW_FP32 = 0, FW_FP16 = 2, FW_INT8 = 3, FW_INT32 = 10, FW_BF16 = 14, FW_FP8 = 28 };

// A loaded library, and what it holds on one context. A member that is not started is 0.
typedef struct {
  void *library, *gemm, *matmul;
  handle classic, light;
  address workspace;
} fw_blas;

// How cuBLASLt does the products of one shape and type.
typedef struct {
  handle operation, a, b, c;
  uint64_t algorithm[8];
} fw_plan;

// c = alpha × a × bᵀ, where a is m × k, b is n × k, and all lie row by row. With a plan, cuBLASLt does it.
typedef struct {
  const fw_blas *blas;
  const fw_plan *plan;
  address c, a, b;
  int m, n, k, type;
  float alpha;
} fw_product;

// fw_load_blas returns the library and its major, minor and patch version, or NULL and the reason.
void *fw_load_blas(const char *path, int version[3], char *reason, size_t reason_bytes);
int fw_open_blas(fw_blas *blas);
int fw_close_blas(fw_blas *blas);
int fw_make_plan(fw_blas *blas, fw_plan *plan, const fw_product *p);
void fw_free_plan(const fw_blas *blas, fw_plan *plan);
int fw_multiply(const fw_product *p, handle stream);
