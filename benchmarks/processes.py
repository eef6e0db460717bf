"""Work in a fresh process. This file imports little, so that it adds little to that process."""

import contextlib
import io
import multiprocessing
import re
import runpy
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def apart(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result, and the peak resident megabytes of a fresh process that does the work."""
    return apart(_with_peak, work, *arguments)


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result = work(*arguments)
    # getrusage would report the parent's peak, which a child inherits.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return result, int(kibibytes) * 1024 / 1e6


def command_line(arguments: list[str]) -> None:
    """Become `python -m setregions`, with the output dropped."""
    sys.argv[1:] = arguments
    with contextlib.redirect_stdout(io.StringIO()):
        try:
            runpy.run_module("setregions", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"exit status {stop.code} from {arguments}") from None
