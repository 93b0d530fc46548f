"""Marks phases for flipwatt measure. Copy this file beside your program.

    with phase("request", count=0) as request:
        for token in generate(prompt):
            request.count += 1

Outside flipwatt it does nothing. In a notebook, start `flipwatt measure --shared` in a terminal, and set
os.environ["FLIPWATT_PHASES"] to the path that it prints.
"""

import math
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass


@dataclass
class Phase:
    count: float  # of tokens, images or other units


@contextmanager
def phase(name: str, count: float = math.nan, wait: bool = True) -> Iterator[Phase]:
    """Marks a block. Each mark waits for the work that PyTorch has queued; a server whose requests overlap says wait=False."""
    this = Phase(count)
    try:
        # Without O_NONBLOCK, this would wait for ever at a pipe that nothing reads.
        pipe = os.open(os.environ["FLIPWATT_PHASES"], os.O_WRONLY | os.O_NONBLOCK)
    except (KeyError, OSError):
        pipe = None
    if pipe is None:
        yield this
        return
    os.set_blocking(pipe, True)
    try:
        _mark(pipe, f"begin {name}", wait)
        try:
            yield this
        except BaseException as error:
            # Ctrl-C stops a job that flipwatt has started, which then leaves out the work in progress.
            if not (isinstance(error, KeyboardInterrupt) and "FLIPWATT_RUN" in os.environ):
                _mark(pipe, f"end {name} 0", wait=False)  # work that broke off has delivered nothing
            raise
        _mark(pipe, f"end {name}" if math.isnan(this.count) else f"end {name} {float(this.count)}", wait)
    finally:
        os.close(pipe)


def _mark(pipe: int, line: str, wait: bool) -> None:
    torch = sys.modules.get("torch")
    if wait and torch is not None and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    with suppress(BrokenPipeError):  # flipwatt has ended
        os.write(pipe, f"{line} @{time.monotonic():.6f}\n".encode())
