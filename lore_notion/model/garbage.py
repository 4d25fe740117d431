"""Slows Python's cycle collector, for work that makes many lasting objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

NEVER = 0


@contextmanager
def collecting_every(allocations: int) -> Iterator[None]:
    usual = gc.get_threshold()
    gc.set_threshold(allocations)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
