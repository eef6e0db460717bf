"""The same jobs in Python and on the command line, on a small and a large file.

The systems are those of the survey, on which nothing was tuned. Python's time runs from the arrays
to the limits. The command's is that of a new process, which also reads the file, checks the
assumptions and prints. Both are CPU time, with default options but `tol=0.05`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import setregions as sr
from benchmarks import unseen
from benchmarks.timing import Row, duration
from benchmarks.unseen import SEED

COLUMNS = "work", "ours", "peer", "result"
HEADINGS = {"ours": "Python", "peer": "Command line"}


class Job(NamedTuple):
    data: Callable[[int], Any]
    answer: Callable[..., Any]
    command: str
    sizes: tuple[int, int] = 300, 30_000


def _log(*orders: int, **noise: float) -> Callable[[int], Any]:
    return lambda n: unseen.log(n, *orders, **noise)


def _limits(method: Any, model: Any, *orders: int, **options: Any) -> Callable[..., Any]:
    return lambda u, y: method(model(u, y, *orders, **options), rng=SEED).bounds(tol=0.05)


def _with_gaps(n: int) -> Any:
    u, y = unseen.log(n, 2, 2)
    return u, np.where(np.arange(n) % 97 == 50, np.nan, y)


def _sigmoid(x: Any, a: Any, b: Any, c: Any) -> Any:
    return a / (1.0 + np.exp(b * (c - x)))


def _curve(x: Any, y: Any) -> sr.Region:
    return sr.SPS(sr.NonlinearRegression(_sigmoid, x, y, [5.0, 1.0, 3.0]), rng=SEED)


def _plants(u: Any, y: Any) -> Any:
    regions = [sr.IVSPS(sr.ARX(u, y, 1, 1, nk), rng=SEED) for nk in (1, 2, 3)]
    return str(sr.PlantSet(regions))


_BOUNDS, _LONG = f"bounds --u u --no-offset --tol 0.05 --seed {SEED}", (300, 1_000_000)
_CURVE = f"bounds --formula a/(1+exp(b*(c-u))) --start a 5 --start b 1 --start c 3 --seed {SEED}"
JOBS = {
    "IVSPS, ARX(3,3)": Job(
        _log(3, 3),
        _limits(sr.IVSPS, sr.ARX, 3, 3),
        f"{_BOUNDS} --na 3 --nb 3 --method ivsps",
        _LONG,
    ),
    "IVSPS, ARX(2,2), 1% missing": Job(
        _with_gaps,
        _limits(sr.IVSPS, sr.ARX, 2, 2, missing="skip"),
        f"{_BOUNDS} --na 2 --nb 2 --method ivsps --missing skip",
        _LONG,
    ),
    "IVSPS, output error, d = 4": Job(
        _log(2, 0, 2),
        _limits(sr.IVSPS, sr.OutputError, 2, 2),
        f"{_BOUNDS} --nf 2 --nb 2 --method ivsps",
        _LONG,
    ),
    "SPS, ARX(2,2)": Job(_log(2, 2), _limits(sr.SPS, sr.ARX, 2, 2), f"{_BOUNDS} --na 2 --nb 2"),
    "SPCR, ARX(2,2)": Job(
        _log(2, 2), _limits(sr.SPCR, sr.ARX, 2, 2), f"{_BOUNDS} --na 2 --nb 2 --method spcr"
    ),
    "SPS, output error, d = 5": Job(
        _log(4, 0, 1), _limits(sr.SPS, sr.OutputError, 4, 1), f"{_BOUNDS} --nf 1 --nb 4"
    ),
    "SPS, ARMAX, d = 4": Job(
        _log(2, 1, c=0.3), _limits(sr.SPS, sr.ARMAX, 1, 2, 1), f"{_BOUNDS} --na 1 --nb 2 --nc 1"
    ),
    "SPS, Box–Jenkins, d = 4": Job(
        _log(1, 0, 1, c=0.3, d=0.6),
        _limits(sr.SPS, sr.BoxJenkins, 1, 1, 1, 1),
        f"{_BOUNDS} --nb 1 --nc 1 --nd 1 --nf 1",
    ),
    "LADSPS, FIR, d = 4": Job(
        _log(4), _limits(sr.LADSPS, sr.FIR, 4), f"{_BOUNDS} --nb 4 --method lad"
    ),
    "a sigmoid, d = 3": Job(
        unseen.sigmoid_data, lambda *x: _curve(*x).bounds(tol=0.05), f"{_CURVE} --tol 0.05"
    ),
    "the summary of a plant set of three delays": Job(
        _log(1, 1), _plants, f"control --u u --no-offset --na 1 --delays 1:3 --seed {SEED}"
    ),
    "`identify`": Job(
        _log(1, 0, 1), lambda *x: sr.identify(*x, rng=SEED).tune(), f"identify --u u --seed {SEED}"
    ),
}


def _children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def row(name: str, n: int, path: Path) -> Row:
    job, start = JOBS[name], _children()
    data, (action, *options) = job.data(n), job.command.split()
    np.savetxt(path, np.column_stack(data), "%.17g", ",", header="u,y", comments="")
    command = [sys.executable, "-m", "setregions", action, str(path), "--y=y", *options]
    subprocess.run(command, check=True, capture_output=True)
    outside, start = _children() - start, time.process_time()
    found = job.answer(*data)
    inside = time.process_time() - start
    result = f"gap {found.gap:.2g}" if isinstance(found, sr.Bounds) else ""
    return Row(f"{name}, n = {n:,}", duration(inside), duration(outside), result)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, job in JOBS.items():
            job.answer(*job.data(job.sizes[0]))  # compile first
            yield from (row(name, n, Path(folder) / "log.csv") for n in job.sizes)
