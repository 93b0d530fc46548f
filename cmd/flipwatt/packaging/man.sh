#!/bin/bash
# Prints the man page of the binary FLIPWATT, made from its own help.
set -euo pipefail
flipwatt=${1:?usage: man.sh FLIPWATT}

verbatim() {
  echo .nf
  "$flipwatt" "$@" --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^/\\\&/'
  echo .fi
}

cat <<EOF
.\" -*- coding: UTF-8 -*-
.TH FLIPWATT 1 "" "$("$flipwatt" --version)"
.SH NAME
flipwatt \- measure how the data a GPU moves changes the energy it burns
.SH DESCRIPTION
EOF
verbatim
for verb in $("$flipwatt" __complete '' 2>/dev/null | cut -sf1 | grep -vx help); do
  echo ".SH FLIPWATT ${verb^^}"
  verbatim "$verb"
done
cat <<'EOF'
.SH SEE ALSO
The manual is README.md and the folder docs, in share/doc/flipwatt.
EOF
