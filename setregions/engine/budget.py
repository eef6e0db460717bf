"""What a search may spend, and who does its work."""

import functools
import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TypeVar

from setregions.arithmetic.compiler.compiled import working_clock
from setregions.arithmetic.inputs import as_positive
from setregions.engine.cluster.links import cores
from setregions.engine.cluster.remote import AnyExecutor, Remote

Job = TypeVar("Job")
Result = TypeVar("Result")
DEFAULT_MEMORY = 1_000_000_000


@dataclass
class Budget:
    """Limits for one call of `pave` or `refine`. The clock starts when this is made."""

    time_limit: float | None = None
    memory_limit: float | None = None
    workers: int | None = None
    executor: "AnyExecutor | None" = None
    patience: float = 1.0
    """Scales the work that may go into a side question, such as whether a set is bounded."""
    progress: Callable[[float], None] | None = None
    """Called after each job with the gap so far."""
    _started: float = field(default_factory=working_clock)

    def __post_init__(self) -> None:
        for name, unit in ("time_limit", "seconds"), ("memory_limit", "bytes"):
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, Real) and float(limit) >= 0):
                raise ValueError(f"{name} must be a number of {unit}, not {limit!r}")
        as_positive(self.patience, "patience")
        workers = self.workers
        if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
            raise ValueError(f"workers must be a whole number from 1, not {workers!r}")
        self._remote = None if self.executor is None else Remote(self.executor, workers)

    @property
    def memory(self) -> float:
        return DEFAULT_MEMORY if self.memory_limit is None else self.memory_limit

    def out_of_time(self) -> bool:
        limit = math.inf if self.time_limit is None else self.time_limit
        return working_clock() - self._started >= limit

    def run(self, work: Callable[[Job], Result], jobs: list[Job]) -> Generator[Result]:
        """Yield the results in the order of the jobs, so that workers cannot change the outcome.

        Raises `OutOfTime` rather than wait for an executor beyond the time limit.
        """
        if self._remote is None:
            return self._run_here(work, jobs)
        return self._remote.run(work, jobs, self._run_here, self.out_of_time)

    def _run_here(self, work: Callable[[Job], Result], jobs: list[Job]) -> Generator[Result]:
        workers = self.workers or cores()
        if workers > 1 and len(jobs) > 1:
            yield from _in_order(_pool(workers, os.getpid()), work, jobs, 2 * workers)
        else:
            yield from map(work, jobs)


@functools.lru_cache(1)
def _pool(workers: int, _process: int) -> Executor:
    """Threads are kept, with their work space. Those of a parent process do not survive a fork."""
    return ThreadPoolExecutor(workers, "setregions")


def _in_order(
    executor: Executor, work: Callable[[Job], Result], jobs: list[Job], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(executor.submit(work, job))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
