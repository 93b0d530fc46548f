#!/bin/bash
# Compiles cuda/kernels/NAME.cu to cuda/ptx/NAME.ptx. Needs clang-19 and no CUDA toolkit.
#
#   build.sh [NAME...]           regenerate the PTX (all kernels by default)
#   build.sh --check [NAME...]   change nothing; fail unless the PTX is current, assembles for old and
#                                new cards, and holds the machine code that its source asks for
#
# --check needs ptxas and nvdisasm on the PATH. A source asks for machine code with lines of the form
#
#   // sass: ENTRY COUNT REGEX
#
# which hold if at least COUNT instructions of that kernel match on sm_90. They catch work that the
# compilers removed and accesses that they narrowed.
set -euo pipefail
cd "$(dirname "$0")"

clang=${CLANG:-clang-19}
architectures=(50 52 60 61 70 75 80 86 89 90 100 120 121)

fail() {
  echo "cuda/kernels/build.sh: $*" >&2
  exit 1
}

# Without contraction, a*b+c rounds twice on the card, as it does in Go and in the fake driver.
compile() {
  "$clang" -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_35 --cuda-feature=+ptx60 \
    --cuda-path=/nonexistent -std=c++17 -O2 -ffp-contract=off -fno-ident -Wall -Werror -S "$1.cu" -o "$2"
}

check_machine_code() {
  local name=$1 entry count regex found
  nvdisasm --print-code "$work/sm_90.cubin" >"$work/sass"
  while read -r entry count regex; do
    found=$(awk -v want=".text.$entry:" '/^\.text\./ { inside = $1 == want } inside' "$work/sass" | grep -cE -- "$regex" || true)
    ((found >= count)) || fail "$name.cu: $entry has $found instructions that match $regex, not $count or more"
  done < <(sed -n 's|^// sass: ||p' "$name.cu")
}

check() {
  local name=$1 arch
  compile "$name" "$work/fresh.ptx"
  cmp -s "$work/fresh.ptx" "../ptx/$name.ptx" || fail "cuda/ptx/$name.ptx is out of date: run cuda/kernels/build.sh"
  for arch in "${architectures[@]}"; do
    ptxas --gpu-name "sm_$arch" "../ptx/$name.ptx" -o "$work/sm_$arch.cubin" ||
      fail "cuda/ptx/$name.ptx does not assemble for sm_$arch"
  done
  check_machine_code "$name"
}

checking=false
tools=("$clang")
if [[ ${1:-} == --check ]]; then
  checking=true
  tools+=(ptxas nvdisasm)
  shift
fi
for tool in "${tools[@]}"; do
  command -v "$tool" >/dev/null || fail "$tool is not on the PATH"
done

shopt -s nullglob
(($#)) || set -- *.cu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p ../ptx
for name in "${@%.cu}"; do
  if $checking; then check "$name"; else compile "$name" "../ptx/$name.ptx"; fi
done
for ptx in ../ptx/*.ptx; do
  [[ -e $(basename "$ptx" .ptx).cu ]] || fail "cuda/${ptx#../} has no source: delete it"
done
