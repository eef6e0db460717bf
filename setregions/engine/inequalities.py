"""What the engine is given: functions whose signs matter, and how many must be positive.

An inequality *holds* where its function is positive. Inequalities come in groups, and a point is a
member when at least `need[g]` of them hold in every group g.
"""

from typing import NamedTuple, Protocol

import numpy as np

from setregions.engine.enclosure_table import GROUP, NUMBER
from setregions.runtime.arrays import Floats, Ints

MOST_UNDECIDED = 1 << 16  # inequalities in one chunk


class EnclosureBuilder(Protocol):
    """Builds enclosures for single boxes. It travels to other processes, so it must pickle."""

    batch: int
    """How many it builds in some tens of milliseconds."""
    box_batch: int
    """For how many boxes it builds one each in that time."""
    probes: bool
    """Whether a box that wants many should first try one."""

    def fit(self, centres: Floats, half: Floats, boxes: Ints, functions: Ints) -> Floats:
        """Row k encloses functions[k] on the box centres[boxes[k]] ± half[boxes[k]]."""


def used_boxes(centres: Floats, half: Floats, boxes: Ints) -> tuple[Floats, Floats, Ints]:
    """A builder's arguments, without the boxes that no enclosure is for."""
    used = np.zeros(len(centres), bool)
    used[boxes] = True
    if used.all():
        return centres, half, boxes
    return centres[used], half[used], (used.cumsum() - 1)[boxes]


class Source(NamedTuple):
    """The builder of the inequalities numbered from `first` up to `stop`."""

    first: int
    stop: int
    builder: EnclosureBuilder
    opposite: bool


class Inequalities(NamedTuple):
    """A rule for membership."""

    table: Floats
    """Row k encloses inequality number k everywhere."""
    undecided: Ints
    """The inequalities that are not settled in advance, sorted by group."""
    need: Ints
    """How many of each group's undecided inequalities must hold."""
    sources: tuple[Source, ...] = ()

    @property
    def batch(self) -> int:
        """How many undecided inequalities make some tens of milliseconds of work."""
        return min([MOST_UNDECIDED, *(source.builder.batch for source in self.sources)])

    @property
    def box_batch(self) -> int:
        """How many boxes do."""
        return min([MOST_UNDECIDED, *(source.builder.box_batch for source in self.sources)])

    @property
    def work_space(self) -> float:
        """About how many bytes two jobs take while they are under way."""
        return 3e7 if self.sources else 5e6

    def effort(self, undecided: int, boundary: int) -> float:
        """The work on so many inequalities in so many boxes, in full batches."""
        return max(undecided / self.batch, boundary / self.box_batch)

    @classmethod
    def at_least(
        cls,
        need: int,
        rows: Floats,
        undecided: Ints | None = None,
        builder: EnclosureBuilder | None = None,
        opposite: bool = False,
    ) -> "Inequalities":
        """One group, which takes over `rows`. The builder's are negated if `opposite`."""
        numbers = np.arange(len(rows), dtype=np.int32)
        rows[:, GROUP], rows[:, NUMBER] = 0, numbers
        chosen = numbers if undecided is None else undecided.astype(np.int32)
        sources = () if builder is None else (Source(0, len(rows), builder, opposite),)
        return cls(rows, chosen, np.array([need], np.int32), sources)

    def intersect(self, other: "Inequalities") -> "Inequalities":
        """The rule of the points that meet both rules."""
        shifted, shift = other.table.copy(), len(self.table)
        shifted[:, GROUP] += len(self.need)
        shifted[:, NUMBER] += shift
        sources = (x._replace(first=x.first + shift, stop=x.stop + shift) for x in other.sources)
        return Inequalities(
            np.concatenate([self.table, shifted]),
            np.concatenate([self.undecided, other.undecided + np.int32(shift)]),
            np.concatenate([self.need, other.need]),
            (*self.sources, *sources),
        )
