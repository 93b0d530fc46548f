// Two ordinary CUDA kernels, to show how a campaign measures your own. With the CUDA toolkit:
//
//   nvcc -ptx kernels.cu -o kernels.ptx
//
// kernels.ptx in this folder was made without one, and suits any driver from CUDA 9 on:
//
//   clang-19 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-path=/nonexistent \
//     --cuda-gpu-arch=sm_35 --cuda-feature=+ptx60 -include __clang_cuda_builtin_vars.h \
//     '-D__global__=__attribute__((global))' -fno-ident -O2 -S kernels.cu -o kernels.ptx
//
// extern "C" keeps each entry's name as it is written here.

// A copy by a fixed grid that strides over the buffer. Its output equals the pattern, so it can be
// verified. Arguments: out, in, u64:size/8.
extern "C" __global__ void stride_copy(unsigned long long *out, const unsigned long long *in, unsigned long long n) {
  unsigned long long stride = (unsigned long long)gridDim.x * blockDim.x;
  for (unsigned long long i = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
    out[i] = in[i];
  }
}

// y = max(x, 0) + slope × min(x, 0), one thread per float. flipwatt cannot know the right output, so it
// only checks that x stays as it was. Arguments: out, in, f32:0.01, u64:size/4, at 4 bytes per thread.
extern "C" __global__ void leaky_relu(float *y, const float *x, float slope, unsigned long long n) {
  unsigned long long i = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] > 0 ? x[i] : slope * x[i];
}
