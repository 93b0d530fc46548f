"""A bf16 matrix product on zeros or on normal values, with the loop marked as a phase.

Usage: python3 matmul.py zeros|normal
"""

import os
import sys

import torch

SIZE = 8192
PRODUCTS = 1500


def mark(line: str) -> None:
    """Tells flipwatt, if it is listening, once the card has finished what is queued."""
    torch.cuda.synchronize()
    with open(os.environ.get("FLIPWATT_PHASES", os.devnull), "w") as phases:
        print(line, file=phases)


make = {"zeros": torch.zeros, "normal": torch.randn}[sys.argv[1]]
a, b = (make(SIZE, SIZE, dtype=torch.bfloat16, device="cuda") for _ in range(2))
c = a @ b  # the first product loads its kernel

mark("begin matmul")
for _ in range(PRODUCTS):
    torch.matmul(a, b, out=c)
mark("end matmul")
