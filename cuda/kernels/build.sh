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
#
# A file is for sm_35 and later cards unless it states the oldest that it needs, and the PTX version:
#
#   // oldest: sm_80 ptx70
#
# The target of the PTX is then what flipwatt holds a card against. sm_90a is for sm_90 alone. A file
# with "// sass on: 89 120" has its machine code checked on those cards instead of sm_90.
set -euo pipefail
cd "$(dirname "$0")"

clang=${CLANG:-clang-19}
architectures=(50 52 60 61 70 75 80 86 89 90 100 120 121)

fail() {
  echo "cuda/kernels/build.sh: $*" >&2
  exit 1
}

# stated NAME KEY DEFAULT
stated() { sed -n "s|^// $2: ||p" "$1.cu" | grep . || echo "$3"; }

# Without contraction, a*b+c rounds twice on the card, as it does in Go and in the fake driver.
compile() {
  local target version
  read -r target version < <(stated "$1" oldest 'sm_35 ptx60')
  "$clang" -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch="$target" --cuda-feature="+$version" \
    --cuda-path=/nonexistent -std=c++17 -O2 -ffp-contract=off -fno-ident -Wall -Werror -S "$1.cu" -o "$2"
}

check_machine_code() {
  local name=$1 arch=$2 entry count regex found
  nvdisasm --print-code "$work/sm_$arch.cubin" >"$work/sass"
  while read -r entry count regex; do
    found=$(awk -v want=".text.$entry:" '/^\.text\./ { inside = $1 == want } inside' "$work/sass" | grep -cE -- "$regex" || true)
    ((found >= count)) ||
      fail "$name.cu: on sm_$arch, $entry has $found instructions that match $regex, not $count or more"
  done < <(sed -n 's|^// sass: ||p' "$name.cu")
}

check() {
  local name=$1 arch oldest targets=("${architectures[@]}")
  compile "$name" "$work/fresh.ptx"
  cmp -s "$work/fresh.ptx" "../ptx/$name.ptx" || fail "cuda/ptx/$name.ptx is out of date: run cuda/kernels/build.sh"
  oldest=$(sed -n 's/^\.target sm_//p' "../ptx/$name.ptx")
  [[ $oldest != *a ]] || targets=("$oldest")
  for arch in "${targets[@]}"; do
    ((${arch%a} >= ${oldest%a})) || continue
    ptxas --gpu-name "sm_$arch" "../ptx/$name.ptx" -o "$work/sm_$arch.cubin" ||
      fail "cuda/ptx/$name.ptx does not assemble for sm_$arch"
  done
  for arch in $(stated "$name" 'sass on' 90); do check_machine_code "$name" "$arch"; done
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
