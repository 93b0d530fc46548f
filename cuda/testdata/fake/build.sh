#!/bin/bash
# Builds OUTDIR/libcuda.so.1, a fake CUDA driver for tests. It runs the source of every kernel in
# cuda/kernels on the CPU, with shared memory, barriers and tensor cores; any other kernel does nothing. Like the real
# driver it wants a current context and copies that stay inside an allocation. Freeing a buffer fails
# if something wrote just outside it. Select it with LD_LIBRARY_PATH=OUTDIR. Its switches:
#
#   FAKE_CUDA_CARDS=2,0,1       the cards, in CUDA's order (default 0). Card k has the UUID
#                               GPU-0000000k-0000-0000-0000-000000000000
#   FAKE_CUDA_CAPABILITY=75     their compute capability (default 90)
#   FAKE_CUDA_VERSION=12020     the driver's version of CUDA (default 13000)
#   FAKE_CUDA_INIT_ERROR=803    cuInit fails with this code (34 stub, 100 no device, 803 version mismatch)
#   FAKE_CUDA_MISSING=a,b       the library lacks these symbols
#   FAKE_CUDA_JIT_ERROR=218     loading a module fails with this code, and a log
#   FAKE_CUDA_MEMORY=1048576    each card's memory in bytes (default 1 GiB)
#   FAKE_CUDA_CORRUPT=ENTRY:N   after launch N (from 1) of that kernel, a bit flips in the first word of its
#                               first argument. The entry memcpy means the destination of copy N
#   FAKE_CUDA_SLEEPS=1          a launch takes 2 ms or more, and nine tenths of that asleep, which spares the host
#   FAKE_CUDA_VANISH=N[:k]      after N launches on a card (or on card k only), every call on it fails
#
# Launches are counted per card, from the creation of its context.
#
# OUTDIR/cublas holds a fake cuBLAS and cuBLASLt, apart so that a test can go without. Its version is the number that
# ends its file's name, and then .11.1. With FAKE_CUBLAS_SCALE=2 its products are twice what they should be. With
# CUBLAS_EMULATE_SINGLE_PRECISION=1 it refuses FP32, which a real one might move to the tensor cores.
set -euo pipefail
mkdir -p "${1:?usage: build.sh OUTDIR}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"
work=$(mktemp -d "$out/build.XXXXXX")
trap 'rm -rf "$work"' EXIT

compile=("${CXX:-g++}" -std=c++17 -fPIC -fvisibility=hidden -Wall -Wno-unknown-pragmas -I.)
kernel_flags=(-O2 -ffp-contract=off -fno-strict-aliasing -DFLIPWATT_HOST)
if [[ $("${compile[0]}" -dumpmachine) == x86_64* ]] && grep -qw fma /proc/cpuinfo; then kernel_flags+=(-mfma); fi
for source in ../../kernels/*.cu; do
  "${compile[@]}" "${kernel_flags[@]}" -x c++ -c "$source" -o "$work/$(basename "$source").o"
done
# One translation unit, since the standard headers take most of the time.
printf '#include "%s"\n' *.cpp | "${compile[@]}" -shared -Wl,-soname,libcuda.so.1 -o "$work/library" "$work"/*.o -x c++ -
mkdir -p "$out/cublas"
"${compile[@]}" "${kernel_flags[@]}" -shared -Wl,-soname,libcublas.so.13 -o "$out/cublas/libcublas.so.13" cublas.cc -ldl
mv "$work/library" "$out/libcuda.so.1"
