"""A loop of 20 ms steps, each marked as a phase with its count of tokens, in turn with the same loop marked once.

Usage: flipwatt measure --rounds 1 -- python3 steps.py [STEPS_PER_TURN]
"""

import os
import sys

import torch

SIZE = 8192  # a step's tokens, and the width of its layers
LAYERS = 15  # 20 ms on an H100
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 150

# Opened once and without a buffer, so that a mark is one write.
phases = os.open(os.environ.get("FLIPWATT_PHASES", os.devnull), os.O_WRONLY)
# Constant values draw far less than the power limit, where a pause would be made up for by a higher clock.
tokens, weights, out = (torch.ones(SIZE, SIZE, dtype=torch.bfloat16, device="cuda") for _ in range(3))


def mark(line: str) -> None:
    """Tells flipwatt, if it is listening, once the card has finished what is queued."""
    torch.cuda.synchronize()
    os.write(phases, f"{line}\n".encode())


def step() -> None:
    for _ in range(LAYERS):
        torch.matmul(tokens, weights, out=out)


def marked_step_by_step() -> None:
    mark("begin around-steps")
    for _ in range(STEPS):
        mark("begin step")
        step()
        mark(f"end step {SIZE}")
    mark(f"end around-steps {STEPS * SIZE}")


def marked_once() -> None:
    mark("begin once")
    for _ in range(STEPS):
        step()
    mark(f"end once {STEPS * SIZE}")


for _ in range(STEPS // 3):  # loads the kernel, and lets the clocks settle
    step()
for turn in "ABBABAAB":  # an order in which drift cancels
    {"A": marked_step_by_step, "B": marked_once}[turn]()
