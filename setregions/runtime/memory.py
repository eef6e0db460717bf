"""Large temporary arrays that use their memory again, as the system is slow to supply it anew."""

import contextlib
import math
import threading
import weakref
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

from setregions.runtime.arrays import Floats

_LONG = 1 << 17  # samples; shorter signals come in batches of too many sizes
_spare: ContextVar[dict[tuple[int, int], list[Floats]]] = ContextVar("spare")


def keep_freed_memory() -> None:
    """Freeing one large block stops glibc from returning smaller ones to the system each time.

    That would triple the cost of a batch of signals. See M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(3 << 20)


@contextlib.contextmanager
def reusing_memory() -> Iterator[None]:
    """Within the block, the memory of each large `temporary` is kept for the next of its size."""
    token = _spare.set({})
    try:
        yield
    finally:
        _spare.reset(token)


def temporary(*shape: int) -> Floats:
    """As `np.empty`, for signals with their samples along the last axis."""
    if shape[-1] < _LONG:
        return np.empty(shape)
    size = math.prod(shape)
    spare = _spare.get({}).setdefault((threading.get_ident(), size), [])
    memory = spare.pop() if spare else np.empty(size)
    whole = np.frombuffer(memory.data)  # the base of all views, so it outlives them
    weakref.finalize(whole, spare.append, memory)
    return whole.reshape(shape)
