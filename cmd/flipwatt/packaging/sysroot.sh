# Sourced at the top of the checkout. Sets SYSROOT and SYSROOT_ARM64 to copies of glibc 2.28 for x86-64 and aarch64,
# and fetches them if need be.
if [[ ! ${SYSROOT:-} || ! ${SYSROOT_ARM64:-} ]]; then
  fetched=$PWD/.tools/sysroot
  if [[ ! -d $fetched/x86_64-conda-linux-gnu || ! -d $fetched/aarch64-conda-linux-gnu ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Packages need glibc 2.28: install micromamba, or set SYSROOT and SYSROOT_ARM64 to copies of" \
        "conda-forge's sysroot_linux-64 and sysroot_linux-aarch64 2.28." >&2
      exit 1
    fi
    rm -rf "$fetched"
    micromamba create -y -q -p "$fetched" -c conda-forge sysroot_linux-64=2.28 sysroot_linux-aarch64=2.28
  fi
  : "${SYSROOT:=$fetched/x86_64-conda-linux-gnu/sysroot}" "${SYSROOT_ARM64:=$fetched/aarch64-conda-linux-gnu/sysroot}"
fi

# need PROGRAM PACKAGE ends the script if a program is not installed.
need() {
  command -v "$1" >/dev/null || { echo "$1 was not found: install $2." >&2; exit 1; }
}
