"""What a search may spend, and who does its work."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TypeVar

from setregions.arithmetic.compiler.compiled import working_clock
from setregions.arithmetic.deadline import OutOfTime
from setregions.arithmetic.inputs import as_positive
from setregions.engine.cluster.remote import AnyExecutor, Remote
from setregions.engine.threads import cores, on_threads

Job = TypeVar("Job")
Result = TypeVar("Result")
DEFAULT_MEMORY = 1_000_000_000
_PER_THREAD = 2e8  # bytes of the limit; a further thread takes about a tenth of that
_BRIEF_SECONDS = 0.1  # for which a search may work in the caller's own thread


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
    after_job: Callable[[], None] = lambda: None
    held: float = 0.0
    """Bytes of the memory limit that are in other use."""
    has_long_jobs: bool = False
    """Whether even the first job should leave the caller's thread free."""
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

    def room(self, work_space: float) -> float:
        """The bytes that the leaves of a search may take."""
        limit = DEFAULT_MEMORY if self.memory_limit is None else self.memory_limit
        return limit - min(work_space, 0.7 * limit) - self.held

    def time_left(self) -> float:
        limit = math.inf if self.time_limit is None else self.time_limit
        return self._started + limit - working_clock()

    def out_of_time(self) -> bool:
        return self.time_left() <= 0.0

    def heed_time(self) -> None:
        if self.out_of_time():
            raise OutOfTime

    def run(self, work: Callable[[Job], Result], jobs: list[Job]) -> Generator[Result]:
        """Yield the results in the order of the jobs, so that workers cannot change the outcome.

        Raises `OutOfTime` rather than wait for a job beyond the time limit.
        """
        if self._remote is None:
            return self._run_here(work, jobs)
        return self._remote.run(work, jobs, self._run_here, self.out_of_time)

    def _run_here(self, work: Callable[[Job], Result], jobs: list[Job]) -> Generator[Result]:
        affordable = math.inf if self.memory_limit is None else 2 + self.memory_limit / _PER_THREAD
        workers = self.workers or int(min(cores(), affordable))
        is_long = self.has_long_jobs or working_clock() - self._started > _BRIEF_SECONDS
        if is_long or self.time_limit is not None or (workers > 1 and len(jobs) > 1):
            yield from on_threads(work, jobs, workers, self.out_of_time)
        else:
            yield from map(work, jobs)
