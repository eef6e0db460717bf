"""How kernels are compiled and cached, and how long that took."""

import contextlib
import functools
import gc
import inspect
import logging
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from setregions.runtime.compiler.cache import KernelCache
from setregions.runtime.compiler.pipeline import Callee, KernelCompiler, remembering_types
from setregions.runtime.float_state import standard_state

Function = TypeVar("Function", bound=Callable[..., Any])
_log = logging.getLogger("setregions")
# Kernels allocate nothing, so they need no reference counts, which would double their time.
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "_nrt": False}
_BUILT_WITH = "lanes.py", "lowering.py", "pipeline.py"


class _Kernel(CPUDispatcher):
    large_kernel = False

    def __init__(self, function: Any) -> None:
        used = [function.__globals__.get(name) for name in function.__code__.co_names]
        self.fingerprint = _fingerprint(function)
        function.__qualname__ += f"_{self.fingerprint:08x}"  # numba names its cache files so
        options = _OPTIONS | {"no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._callees = [x for x in used if isinstance(x, _Kernel)]

    def compile(self, signature: Any) -> Any:
        """LLVM folds some constants in the thread's floating-point state, and they are cached."""
        with global_compiler_lock, standard_state(), _compiler_settings(), remembering_types():
            return super().compile(signature)

    @property
    def is_large(self) -> bool:
        return self.large_kernel or any(x.is_large for x in self._callees)

    @functools.cached_property
    def _callee(self) -> Any:
        return Callee(self.py_func, self.targetoptions | {"forceinline": not self.is_large})

    @property
    def _numba_type_(self) -> Any:
        """What this name means within another kernel."""
        return self._callee._numba_type_


@contextlib.contextmanager
def _compiler_settings() -> Iterator[None]:
    """Pause the garbage collector, which would spend a tenth of the time here in vain.

    Lift NUMBA_DISABLE_JIT too: kernels cannot run as Python, and numba compiles its own helpers.
    """
    collecting, disabled = gc.isenabled(), config.DISABLE_JIT
    gc.disable()
    config.DISABLE_JIT = 0
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled
        if collecting:
            gc.enable()


def kernel(function: Function) -> Function:
    """Compile on first use, without fast-math, so that error analysis can follow the source."""
    compiled: Any = _Kernel(function)
    with contextlib.suppress(RuntimeError):  # raised where no cache folder is writable
        compiled._cache = KernelCache(function)
    return compiled


def large_kernel(compiled: Function) -> Function:
    """Mark a large kernel: its compilation is worth a notice, and callers do not inline it."""
    compiled.large_kernel = True  # type: ignore[attr-defined]
    return compiled


def _fingerprint(function: Any) -> int:
    """Hash what a kernel is built from; numba's cache misses changes in other files.

    All that its module imports counts, as a callee further down may use any of it.
    """
    names = list(function.__globals__.values())
    known = [x for x in names if isinstance(x, int | float | _Kernel)]
    parts = [getattr(x, "fingerprint", x) for x in known]
    parts += [getattr(x, "_fields", ()) for x in names if isinstance(x, type)]  # named tuples
    here = Path(__file__)  # the operators of lanes.py have no names that a kernel would use
    files = [Path(inspect.getfile(function)), here, *map(here.with_name, _BUILT_WITH)]
    return zlib.crc32(repr([*parts, *map(_file_hash, files)]).encode())


@functools.cache
def _file_hash(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


class _CompilerWatch(event.Listener):
    """Adds up the time that numba spends compiling, or loading from its cache."""

    seconds = 0.0
    _depth = 0
    _since = 0.0

    def now(self) -> float:
        """Another thread may be compiling."""
        return (self._since if self._depth else time.monotonic()) - self.seconds

    def on_start(self, _: Any) -> None:
        if self._depth == 0:
            self._since = time.monotonic()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        if self._depth == 1:
            self.seconds += time.monotonic() - self._since
        self._depth -= 1


class _FirstRunNotice(event.Listener):
    """Explains the wait, once, when a large kernel is not in the cache."""

    _told = False

    def on_start(self, compilation: Any) -> None:
        if not self._told and getattr(compilation.data["dispatcher"], "is_large", False):
            self._told = True
            _log.warning("setregions: compiling for this machine, which later runs will skip")

    def on_end(self, _: Any) -> None:
        """Nothing to add."""


_watch = _CompilerWatch()
event.register("numba:compiler_lock", _watch)
event.register("numba:compile", _FirstRunNotice())


def working_clock() -> float:
    """Seconds on a clock that stands still during compilation."""
    return _watch.now()
