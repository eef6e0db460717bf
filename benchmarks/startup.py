"""The command line, as a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.timing import Row, seconds, within


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> None:
            command = [sys.executable, "-m", "setregions", *arguments]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run(command, env=environment, check=True, capture_output=True)

        start = time.perf_counter()
        run("demo")
        yield within("first `setregions demo`, which compiles", time.perf_counter() - start, 30.0)
        yield within("later `setregions demo`", seconds(lambda: run("demo"), 3.0), 3.0)
        yield within("`setregions --help`", seconds(lambda: run("--help")))
