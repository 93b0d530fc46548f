# Sourced at the top of the checkout. Sets SYSROOT to a copy of glibc 2.28, and fetches one if need be.
if [[ ! ${SYSROOT:-} ]]; then
  SYSROOT=$PWD/.tools/sysroot/x86_64-conda-linux-gnu/sysroot
  if [[ ! -d $SYSROOT ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "Packages need glibc 2.28: install micromamba, or set SYSROOT to a copy of conda-forge's sysroot_linux-64 2.28." >&2
      exit 1
    fi
    micromamba create -y -q -p "$PWD/.tools/sysroot" -c conda-forge sysroot_linux-64=2.28
  fi
fi
