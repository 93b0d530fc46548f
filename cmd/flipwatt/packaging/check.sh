#!/bin/bash
# Tries the packages in DISTDIR, and a fresh clone with 'make install', outside the checkout.
# DEVICE is the card for the main job (default sim).
set -euo pipefail
dist=$(cd "${1:?usage: check.sh DISTDIR}" && pwd)
cd "$(dirname "$0")/../../.."
checkout=$PWD
source cmd/flipwatt/packaging/sysroot.sh
need qemu-aarch64 qemu-user
need aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "check.sh: line $LINENO failed" >&2' ERR
cd "$work"

main_job() {
  echo "== $1"
  "${@:2}" run --device "${DEVICE:-sim}" --out "runs/$1" 2>"$1.log" | grep random
  "${@:2}" report "runs/$1" --out "$1.html" >/dev/null
}

mkdir tarball
tar -xzf "$dist"/flipwatt-*-linux-amd64.tar.gz -C tarball --strip-components=1
main_job tarball tarball/bin/flipwatt
main_job glibc-2.28 "$SYSROOT/lib64/ld-2.28.so" --library-path "$SYSROOT/lib64" tarball/bin/flipwatt
tarball/bin/flipwatt analyze tarball/share/doc/flipwatt/docs/data/h100/default >/dev/null 2>&1

dpkg-deb --extract "$dist"/flipwatt_*_amd64.deb deb
main_job deb deb/usr/bin/flipwatt
zcat deb/usr/share/man/man1/flipwatt.1.gz | grep -c 'FLIPWATT MEASURE' >/dev/null
bash -c 'source deb/usr/share/bash-completion/completions/flipwatt && complete -p flipwatt' >/dev/null

mkdir arm64
tar -xzf "$dist"/flipwatt-*-linux-arm64.tar.gz -C arm64 --strip-components=1
dpkg-deb --fsys-tarfile "$dist"/flipwatt_*_arm64.deb | tar -xO ./usr/bin/flipwatt | cmp - arm64/bin/flipwatt
DEVICE=sim main_job arm64 qemu-aarch64 -L "$SYSROOT_ARM64" arm64/bin/flipwatt

echo '== arm64, on fakes of both libraries'
CXX=aarch64-linux-gnu-g++ "$checkout/cuda/testdata/fake/build.sh" fakes
aarch64-linux-gnu-gcc -shared -fPIC -o fakes/libnvidia-ml.so.1 "$checkout/nvml/testdata/fake.c"
on_fakes=(qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$work/fakes" arm64/bin/flipwatt)
"${on_fakes[@]}" run --size 64KiB --temp off --window 2s --rounds 1 --patterns zeros --no-perf --out runs/fakes \
  2>fakes.log | grep -E 'zeros +(29[5-9]|30[0-5])\.'
# Go fuses a multiplication and an addition on arm64, which could set the CPU's results apart from the kernels'.
"${on_fakes[@]}" bench --size 64KiB --patterns random,normal:bf16 --iters 1 --validate --out runs/bench >bench.log 2>&1

git clone -q "file://$checkout" clone
make -s -C clone install PREFIX="$work/installed"
main_job clone installed/bin/flipwatt

echo '== without cgo, as on macOS and Windows'
(cd clone && CGO_ENABLED=0 go build -o ../offline ./cmd/flipwatt)
./offline analyze runs/clone >/dev/null 2>&1
code=0
./offline run || code=$?
[[ $code == 3 ]]
echo 'All passed.'
