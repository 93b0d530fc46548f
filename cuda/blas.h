// Matrix products by whichever cuBLAS the loader finds. Its functions return cuBLAS's own status.
#pragma once
#include "api.h"

// c = alpha × a × bᵀ, of n × n matrices that lie row by row. type is a cudaDataType.
typedef struct {
  handle blas;
  address c, a, b;
  int n, type;
  float alpha;
} fw_product;

// A step's code is FW_BLAS plus the status, if cuBLAS failed.
enum { FW_BLAS = 90000 };

// fw_load_blas returns NULL, or the loader's reason for failing.
const char *fw_load_blas(void);
int fw_open_blas(handle *blas);
int fw_close_blas(handle blas);
int fw_multiply(const fw_product *p);
