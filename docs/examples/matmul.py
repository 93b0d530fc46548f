"""A bf16 matrix product on zeros or on normal values, with the loop marked as a phase.

Usage: python3 matmul.py zeros|normal
"""

import sys

import torch
from phases import phase

SIZE = 8192
PRODUCTS = 1500

make = {"zeros": torch.zeros, "normal": torch.randn}[sys.argv[1]]
a, b = (make(SIZE, SIZE, dtype=torch.bfloat16, device="cuda") for _ in range(2))
c = a @ b  # the first product loads its kernel

with phase("matmul"):
    for _ in range(PRODUCTS):
        torch.matmul(a, b, out=c)
