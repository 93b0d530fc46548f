"""Runs one version of a kernel for flipwatt's gate, and counts its calls.

Usage: python3 gate.py FILE

FILE defines inputs(), which returns the arguments, and kernel(*arguments), in PyTorch or Triton.
"""

import runpy
import sys
import time

import torch
from phases import phase

BATCH = 100

version = runpy.run_path(sys.argv[1])
torch.manual_seed(0)  # power depends on the data, so every version gets the same
arguments = version["inputs"]()


def run_for(seconds: float) -> int:
    """Returns the number of calls."""
    calls, end = 0, time.monotonic() + seconds
    while time.monotonic() < end:
        for _ in range(BATCH):
            version["kernel"](*arguments)
        torch.cuda.synchronize()
        calls += BATCH
    return calls


version["kernel"](*arguments)  # the first call compiles and tunes
run_for(1)  # and power takes a moment to settle
with phase("kernel") as measured:
    measured.count = run_for(2)
