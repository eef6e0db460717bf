"""How kernels are compiled and cached, and how long that took."""

import contextlib
import functools
import inspect
import logging
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])
_log = logging.getLogger("setregions")


def kernel(function: Function) -> Function:
    """Compile on first use, without fast-math, so that error analysis can follow the source."""
    fingerprint = _fingerprint(function)
    function.__qualname__ += f"_{fingerprint:08x}"  # numba names its cache files after this
    # Kernels allocate nothing, so they need no reference counts, which would double their time.
    compiled = numba.njit(nogil=True, error_model="numpy", _nrt=False, forceinline=True)(function)
    compiled.fingerprint = fingerprint
    with contextlib.suppress(RuntimeError):  # raised where no cache folder is writable
        compiled.enable_caching()
    return compiled


def announced(compiled: Function) -> Function:
    """Mark a kernel whose compilation takes long enough to tell the user."""
    compiled.announced = True  # type: ignore[attr-defined]
    return compiled


def _fingerprint(function: Any) -> int:
    """Hash what a kernel is built from; numba's cache misses changes in other files."""
    used = [function.__globals__.get(name) for name in function.__code__.co_names]
    parts = [x if isinstance(x, int | float) else getattr(x, "fingerprint", 0) for x in used]
    parts.append(
        _file_hash(str(Path(__file__).with_name("lanes.py")))
    )  # its operators have no name
    return zlib.crc32(repr(parts).encode(), _file_hash(inspect.getfile(function)))


@functools.cache
def _file_hash(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


class _CompilerWatch(event.Listener):
    """Adds up the time that numba spends compiling, or loading from its cache."""

    seconds = 0.0
    _depth = 0
    _since = 0.0

    def on_start(self, _: Any) -> None:
        if self._depth == 0:
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            self.seconds += time.monotonic() - self._since


class _FirstRunNotice(event.Listener):
    """Explains the wait, once, when an announced kernel is not in the cache."""

    _told = False

    def on_start(self, compilation: Any) -> None:
        if not self._told and hasattr(compilation.data["dispatcher"], "announced"):
            self._told = True
            _log.warning("setregions: compiling for this machine, which later runs will skip")

    def on_end(self, _: Any) -> None:
        """Nothing to add."""


_watch = _CompilerWatch()
event.register("numba:compiler_lock", _watch)
event.register("numba:compile", _FirstRunNotice())


def working_clock() -> float:
    """Seconds on a clock that stands still during compilation."""
    return time.monotonic() - _watch.seconds
