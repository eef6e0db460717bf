"""How work is timed and reported."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

import setregions as sr

MINUTE = 60.0


def seconds(work: Callable[[], Any], patience: float = 1.0) -> float:
    """The median of warm runs, repeated for `patience` seconds. One long run stands for itself."""
    times: list[float] = []
    while sum(times[1:]) < patience and sum(times[:1]) < 20.0:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def paving_seconds(build: Callable[[], sr.Region], gap: float, **options: Any) -> float:
    """From arrays to a paving that reaches the gap, on one core."""

    def work() -> None:
        paving = build().pave(gap, workers=1, **options)
        if paving.gap > gap:
            raise RuntimeError(f"stopped at gap {paving.gap} ({paving.status})")

    return seconds(work)


def peak_megabytes(work: Callable[[], Any]) -> float:
    """The most memory that the work allocates at once. Kernels allocate none of their own."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(time_taken: float) -> str:
    return f"{time_taken:.3g} s" if time_taken >= 1.0 else f"{1e3 * time_taken:.3g} ms"


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "yes", False: "NO", None: ""}[self.met]
        return "| " + " | ".join([*self[:5], verdict]) + " |"


def against(work: str, ours: float, name: str, peer: float, factor: float | None = None) -> Row:
    """A row whose target, if it has one, is to be `factor` times faster than a peer."""
    ratio = peer / ours
    result = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×"
    peer_text = f"{name}, {duration(peer)}"
    if factor is None:
        return Row(work, duration(ours), peer_text, result)
    return Row(work, duration(ours), peer_text, result, f"{factor:,g}×", ratio >= factor)


def within(work: str, ours: float, limit: float | None = None) -> Row:
    """A row whose target, if it has one, is a time."""
    if limit is None:
        return Row(work, duration(ours))
    return Row(work, duration(ours), target=duration(limit), met=ours <= limit)


def in_a_minute(name: str, build: Callable[[], sr.Region], gap: float) -> Row:
    """The result is the extent, since a gap within a window says less than one over all space."""
    extents = []

    def work() -> None:
        paving = build().pave(gap, workers=1, time_limit=5 * MINUTE)
        extents.append(f"extent {paving.extent}" if paving.gap <= gap else "")

    row = within(f"{name}, gap {gap:g}", seconds(work), MINUTE)
    if not all(extents):
        return row._replace(result="gap not reached", met=False)
    return row._replace(result=extents[-1])
