"""Coverage studies: both tables of Carè, Csáji and Campi, with the simulation of their data."""

import time
from collections.abc import Iterator

from benchmarks.timing import Row, within
from examples.asymmetric_tables import report

COLUMNS = "work", "ours", "target", "met"
TRIALS, LIMIT = 100_000, 600.0


def rows() -> Iterator[Row]:
    list(report(10))  # compile first
    start = time.perf_counter()
    lines = list(report(TRIALS))
    yield within(f"Tables I and II, {TRIALS:,} trials", time.perf_counter() - start, LIMIT)
    print("", *lines, sep="\n")
