"""Sparing the garbage collector, and memory."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_cycle_collection() -> Iterator[None]:
    """For making millions of objects, none in a cycle: scanning them would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def release_freed_arrays() -> None:
    """glibc keeps the pages of freed arrays, which Python's small objects cannot use."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
