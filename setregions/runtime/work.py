"""Counts work in nominal seconds of one core, estimated from sizes so that every run agrees."""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass
class Work:
    """What one job counted."""

    seconds: float = 0.0
    shared: dict[Hashable, float] = field(default_factory=dict)
    """Work whose results jobs keep for each other. Who did it first depends on timing, so each job
    names all that it used, and the budget counts each name once."""


_counted: ContextVar[Work] = ContextVar("counted")


def count_work(seconds: float) -> None:
    """Add to the work of the job that is under way, if there is one."""
    _counted.get(Work()).seconds += seconds


def count_shared(work: dict[Hashable, float]) -> None:
    """The same for `Work.shared`."""
    _counted.get(Work()).shared |= work


def with_work(
    task: Callable[..., Result], job: dict[str, Any], /, **shared: Any
) -> tuple[Result, Work]:
    """The result of a job, given as keywords, and the work that it counted."""
    token = _counted.set(counted := Work())
    try:
        return task(**job, **shared), counted
    finally:
        _counted.reset(token)
