#!/bin/bash
# Builds the packages into OUTDIR: a tarball and a .deb each for x86-64 and aarch64 Linux with glibc 2.28 or later,
# and archives of the offline commands for macOS and Windows.
#
# SYSROOT and SYSROOT_ARM64 name copies of glibc 2.28 to link against. By default micromamba fetches conda-forge's.
set -euo pipefail
mkdir -p "${1:?usage: build.sh OUTDIR}"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/../../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
source cmd/flipwatt/packaging/sysroot.sh
need aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu

tree=$work/deb/usr
mkdir -p "$tree"/{bin,share/{man/man1,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d,doc/flipwatt}}
flipwatt=$tree/bin/flipwatt

# compile ARCH COMPILER SYSROOT puts the program into the tree. A cross compiler would prefer its own headers.
compile() {
  CGO_ENABLED=1 GOARCH=$1 CC="$2 --sysroot=$3 -isystem $3/usr/include -B$3/usr/lib64 -L$3/usr/lib64 -L$3/lib64" \
    go build -buildvcs=auto -trimpath -ldflags='-s -extldflags=-Wl,-z,lazy' -o "$flipwatt" ./cmd/flipwatt
}
compile amd64 gcc "$SYSROOT"
version=$("$flipwatt" --version | grep -oE '[0-9][^ ]*$' || echo 0.0.0)

"$flipwatt" completion bash >"$tree/share/bash-completion/completions/flipwatt"
"$flipwatt" completion zsh >"$tree/share/zsh/vendor-completions/_flipwatt"
"$flipwatt" completion fish >"$tree/share/fish/vendor_completions.d/flipwatt.fish"
cmd/flipwatt/packaging/man.sh "$flipwatt" | gzip -9n >"$tree/share/man/man1/flipwatt.1.gz"

doc=$tree/share/doc/flipwatt
cp -r README.md docs "$doc"
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/flipwatt | sort -u |
  while read -r module dir; do
    find "$dir" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
      -exec install -D -m 644 -t "$doc/licenses/$module" {} +
  done

pack() { tar -czf "$out/$1.tar.gz" --owner=0 --group=0 --sort=name -C "$2" --transform "s,^\.,$1," .; }
rm -f "$out"/flipwatt[-_]*
mkdir "$work/deb/DEBIAN"

pack_linux() {
  pack "flipwatt-$version-linux-$1" "$tree"
  cat >"$work/deb/DEBIAN/control" <<EOF
Package: flipwatt
Version: ${version//-/\~}
Architecture: $1
Maintainer: The flipwatt project
Installed-Size: $(du -sk "$tree" | cut -f1)
Depends: libc6 (>= 2.28)
Section: science
Priority: optional
Description: measure how the data a GPU moves changes the energy it burns
 Measuring needs an NVIDIA card and its driver, version 470 or later.
 Analysing results does not.
EOF
  dpkg-deb --root-owner-group -Zxz --build "$work/deb" "$out/flipwatt_${version//-/\~}_$1.deb" >/dev/null
}
pack_linux amd64
compile arm64 aarch64-linux-gnu-gcc "$SYSROOT_ARM64"
pack_linux arm64

for target in darwin-arm64 darwin-amd64 windows-amd64; do
  CGO_ENABLED=0 GOOS=${target%-*} GOARCH=${target#*-} go build -buildvcs=auto -trimpath -ldflags=-s -o "$work/$target/" ./cmd/flipwatt
  cp -r "$doc"/. "$work/$target"
  pack "flipwatt-$version-$target" "$work/$target"
done
(cd "$out" && sha256sum flipwatt[-_]* | tee SHA256SUMS)
