"""The floating-point state that proofs assume: round to nearest, with gradual underflow.

Other libraries change it: importing Codac leaves rounding upward, and code built with fast-math
switches on flush-to-zero. The state belongs to a thread, so every entry to a proof sets it.
"""

import contextlib
import ctypes
import ctypes.util
import functools
import sys
from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

# Variables, so that the probes below are evaluated at run time.
_ONE, _SMALL, _LEAST_NORMAL = 1.0, 2.0**-60, sys.float_info.min


def proof(function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` in the standard state, and restore the caller's afterwards.

    Overflow and NaN raise no warning inside: they fail every test, and so leave things undecided.
    """
    quiet = np.errstate(all="ignore")(function)

    @functools.wraps(function)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        if _is_standard():
            return quiet(*args, **kwargs)
        with _standard_state():
            return quiet(*args, **kwargs)

    return guarded


def _is_standard() -> bool:
    to_nearest = _ONE + _SMALL == _ONE - _SMALL
    return to_nearest and (_LEAST_NORMAL / 2) * 2 == _LEAST_NORMAL


@functools.cache
def _c_library() -> ctypes.CDLL:
    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else ctypes.util.find_library("m"))


@contextlib.contextmanager
def _standard_state() -> Iterator[None]:
    library = _c_library()
    saved = ctypes.create_string_buffer(256)  # larger than any platform's fenv_t
    library.fegetenv(saved)
    try:
        if sys.platform == "linux":
            library.fesetenv(ctypes.c_void_p(-1))  # FE_DFL_ENV, which also ends flush-to-zero
        else:
            library.fesetround(0)  # FE_TONEAREST
        if not _is_standard():
            raise FloatingPointError(
                "another library has switched on flush-to-zero, under which nothing can be "
                "proven; run setregions in a process without that library"
            )
        yield
    finally:
        library.fesetenv(saved)
