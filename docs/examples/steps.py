"""A loop of 20 ms steps, each marked as a phase with its count of tokens, in turn with the same loop marked once.

Usage: flipwatt measure --rounds 1 -- python3 steps.py [STEPS_PER_TURN]
"""

import sys

import torch
from phases import phase

SIZE = 8192  # a step's tokens, and the width of its layers
LAYERS = 15  # 20 ms on an H100
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 150

# Constant values draw far less than the power limit, where a pause would be made up for by a higher clock.
tokens, weights, out = (torch.ones(SIZE, SIZE, dtype=torch.bfloat16, device="cuda") for _ in range(3))


def step() -> None:
    for _ in range(LAYERS):
        torch.matmul(tokens, weights, out=out)


def marked_step_by_step() -> None:
    with phase("around-steps", STEPS * SIZE):
        for _ in range(STEPS):
            with phase("step", SIZE):
                step()


def marked_once() -> None:
    with phase("once", STEPS * SIZE):
        for _ in range(STEPS):
            step()


for _ in range(STEPS // 3):  # loads the kernel, and lets the clocks settle
    step()
for turn in "ABBABAAB":  # an order in which drift cancels
    {"A": marked_step_by_step, "B": marked_once}[turn]()
