#!/bin/bash
# Tries the packages in DISTDIR, and a fresh clone with 'make install', outside the checkout.
# DEVICE is the card for the main job (default sim).
set -euo pipefail
dist=$(cd "${1:?usage: check.sh DISTDIR}" && pwd)
cd "$(dirname "$0")/../../.."
checkout=$PWD
source cmd/flipwatt/packaging/sysroot.sh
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

dpkg-deb --extract "$dist"/flipwatt_*.deb deb
main_job deb deb/usr/bin/flipwatt
zcat deb/usr/share/man/man1/flipwatt.1.gz | grep -c 'FLIPWATT MEASURE' >/dev/null
bash -c 'source deb/usr/share/bash-completion/completions/flipwatt && complete -p flipwatt' >/dev/null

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
