"""What a search may spend, and who does its work."""

import contextlib
import math
from collections.abc import Callable, Generator, Hashable, Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Literal, TypeVar

from setregions.runtime.arguments import as_positive
from setregions.runtime.cluster.remote import AnyExecutor, Remote
from setregions.runtime.compiler.compiled import working_clock
from setregions.runtime.deadline import OutOfTime, deadline
from setregions.runtime.progress import progress_bar
from setregions.runtime.threads import cores, on_threads
from setregions.runtime.work import Work

Job = TypeVar("Job")
Result = TypeVar("Result")
Status = Literal["converged", "time", "memory", "precision", "interrupted"]
DEFAULT_WORK = 20.0  # nominal seconds of one core
DEFAULT_MEMORY = 1_000_000_000
_MODEST_MEMORY = 300_000_000  # with the default work; leaves room for the outline within 1 GB
_PER_THREAD = 2e8  # bytes of the limit; a further thread takes about a tenth of that
_BRIEF_SECONDS = 0.1  # for which a search may work in the caller's own thread


@dataclass
class Budget:
    """Limits for one call by a user. The clock starts when this is made."""

    time_limit: float | None = None
    memory_limit: float | None = None
    workers: int | None = None
    executor: "AnyExecutor | None" = None
    patience: float = 1.0
    """Scales the work that may go into a side question, such as whether a set is bounded."""
    progress: bool = False
    work_limit: float = DEFAULT_WORK
    """In nominal seconds, which are the same in every run. A time limit replaces it."""
    spent: float = 0.0
    stop: Status | None = None
    """Why a search under this budget was cut short, if one was."""
    after_job: Callable[[], None] = lambda: None
    held: float = 0.0
    """Bytes of the memory limit that are in other use."""
    has_long_jobs: bool = False
    """Whether even the first job should leave the caller's thread free."""
    _started: float = field(default_factory=working_clock)
    _bar: Callable[[float, str], None] | None = None
    _shared: set[Hashable] = field(default_factory=set)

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
        self.work_limit *= max(self.patience, 1.0) if self.time_limit is None else math.inf
        self._whole_work = self.work_limit
        self._end = self._started + (math.inf if self.time_limit is None else self.time_limit)

    def room(self, work_space: float) -> float:
        """The bytes that the leaves of a search may take."""
        default = DEFAULT_MEMORY if self.work_limit == math.inf else _MODEST_MEMORY
        limit = default if self.memory_limit is None else self.memory_limit
        return limit - min(work_space, 0.7 * limit) - self.held

    def time_left(self) -> float:
        return self._end - working_clock()

    def left(self) -> float:
        """Seconds, by the clock or by the count of work."""
        if self.stop == "interrupted":
            return 0.0
        return max(min(self.time_left(), self.work_limit - self.spent), 0.0)

    def out_of_time(self) -> bool:
        return self.time_left() <= 0.0

    def is_over(self) -> bool:
        return self.left() <= 0.0

    def heed(self) -> None:
        if self.is_over():
            raise OutOfTime

    def spend(self, seconds: float) -> None:
        """Count work that is done."""
        self.spent += seconds
        self.show()

    def spend_on(self, work: Work) -> float:
        """Count a job's work, less what an earlier job shared with it; return the seconds."""
        new = [x for name, x in work.shared.items() if name not in self._shared]
        self._shared.update(work.shared)
        self.spend(seconds := work.seconds + math.fsum(new))
        return seconds

    def show(self, done: float = 0.0, remark: str = "") -> None:
        """Show the share of the job that is done, or that of the budget if it is larger."""
        if self._bar is not None:
            timed = (working_clock() - self._started) / (self.time_limit or math.inf)
            self._bar(max(done, timed, self.spent / self._whole_work), remark)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The end of the budget, or Ctrl-C, ends the block and is noted in `stop`."""
        try:
            with deadline(self.out_of_time), self._showing():
                yield
        except OutOfTime:
            self.stop = self.stop or "time"
        except KeyboardInterrupt:
            self.stop = "interrupted"

    @contextlib.contextmanager
    def _showing(self) -> Iterator[None]:
        if not self.progress or self._bar is not None:
            yield
            return
        try:
            with progress_bar(working_clock() - self._started) as self._bar:
                yield
        finally:
            self._bar = None

    @contextlib.contextmanager
    def share(self, fraction: float) -> Iterator[None]:
        """Within the block, only this share of what is left may be spent."""
        work_limit, end = self.work_limit, self._end
        self.work_limit = min(work_limit, self.spent + fraction * (work_limit - self.spent))
        self._end = min(self._end, working_clock() + fraction * self.time_left())
        try:
            yield
        finally:
            self.work_limit, self._end = work_limit, end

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
