"""SIVIA's outer loop: refine a paving in rounds, so that it is valid and even at any stop."""

import contextlib
import functools
import math
import sys
from collections.abc import Callable

import numpy as np

from setregions.engine.budget import Budget, Status
from setregions.engine.chunks import INNER_CUT, INSIDE, PRIORITY, Chunk, nbytes
from setregions.engine.enclosure_table import is_given_up
from setregions.engine.inequalities import Inequalities
from setregions.engine.lattice import Lattice
from setregions.engine.refit import BATCH_SECONDS, SPARING_DIMENSION, stale_load
from setregions.engine.subdivide import subdivide, total_volume
from setregions.engine.tree import Tree
from setregions.runtime.arrays import Bools
from setregions.runtime.work import with_work

_SMALL_PAVING = 512
_MANY_INEQUALITIES, _FEW_BOXES = 2000, 32  # past these, even the first job may take long
_JOB_BYTES = 3e6
_DIRECTED_LOAD = 4.0  # batches in a job, of which most turn out not to be needed
_LEAST_LOAD = 1 / 16  # of a batch, for copying a chunk


def relative_gap(lower: float, upper: float) -> float:
    """(upper − lower) / upper, or 0 where upper is 0."""
    return (upper - lower) / upper if upper else 0.0


class Search:
    """A paving in progress. `chunks` is a valid paving at every moment."""

    _directed = False

    def __init__(
        self,
        inequalities: Inequalities,
        lattice: Lattice,
        own_groups: int | None = None,
        chunks: list[Chunk] | None = None,
    ) -> None:
        """Groups from `own_groups` on mark the search box rather than the set."""
        self.inequalities, self.lattice = inequalities, lattice
        self.own_groups = len(inequalities.need) if own_groups is None else own_groups
        begun = chunks is not None and chunks[0].is_judged
        self._slots = [chunks if chunks and begun else [Chunk.root(lattice, inequalities)]]
        self._gap = self.effort = 0.0
        """The work so far, in full batches. Unlike time, it is the same in every run."""
        shared = {"inequalities": inequalities, "own_groups": self.own_groups, "lattice": lattice}
        self._work = functools.partial(with_work, subdivide, directed=self._directed, **shared)

    @property
    def chunks(self) -> list[Chunk]:
        return [chunk for slot in self._slots for chunk in slot]

    @property
    def boundary_boxes(self) -> int:
        return sum(len(chunk.boundary) for chunk in self.chunks)

    def refine(
        self, gap: float, budget: Budget, give_up: Callable[[], bool] = lambda: False
    ) -> Status:
        """Work until the gap is reached, the memory is spent, or `give_up` says so.

        `OutOfTime` and Ctrl-C pass through, and leave `chunks` valid.
        """
        self._gap = gap
        while True:
            lower, upper = total_volume(self.chunks)
            if relative_gap(lower, upper) <= gap:
                return "converged"
            if self._is_stuck(upper - lower, gap * upper):
                return "precision"
            tolerance = self._next_tolerance(gap, lower, upper, budget)
            while any(chunk.priority > tolerance for chunk in self.chunks):
                budget.heed()
                if not self._pass(tolerance, budget):
                    return "memory"
                if give_up():
                    return "precision"

    def _is_stuck(self, undetermined: float, allowed: float) -> bool:
        """Is most of the gap, and more than is allowed, beyond what splitting can gain?"""
        if sum(chunk.priority * len(chunk.boundary) for chunk in self.chunks) > undetermined:
            return False  # the usual case, found without reading the boxes
        gainable = sum(float(chunk.boundary[:, PRIORITY].sum()) for chunk in self.chunks)
        return gainable == 0.0 or undetermined - gainable > max(allowed, 4.0 * gainable)

    def _next_tolerance(self, gap: float, lower: float, upper: float, budget: Budget) -> float:
        """Aim just past the gap, without multiplying the boxes by much in one round.

        Cut boxes of side h number h^(1−d), and each leaves h^(d+1) undetermined.
        """
        d = self.lattice.dimension
        priority = min(max(chunk.priority for chunk in self.chunks), upper)
        room = budget.room(self.inequalities.work_space) / nbytes(self.chunks)
        growth = max(min(max(4.0, _SMALL_PAVING / self.boundary_boxes), 0.8 * room), 1.2)
        fastest = max(growth ** -((d + 1) / max(d - 1, 0.5)), 2.0**-16)
        expected = 0.5 * (lower + upper)
        wanted = (0.93 * gap * expected / (upper - lower)) ** ((d + 1) / 2)
        return priority * min(max(wanted, fastest), 0.8)

    def _pass(self, tolerance: float, budget: Budget) -> bool:
        """Refine each chunk that is above the tolerance, once; was there the memory?"""
        self._slots = self._grouped(tolerance)  # so that each old chunk is freed as it is replaced
        due = [slot for slot in self._slots if slot[0].priority > tolerance]
        used, (lower, upper) = nbytes(self.chunks), total_volume(self.chunks)
        many = len(self.inequalities.table) > _MANY_INEQUALITIES
        budget.has_long_jobs = many or self.inequalities.box_batch < _FEW_BOXES
        jobs = [{"job": slot, "tolerance": tolerance} for slot in due]
        with contextlib.closing(budget.run(self._work, jobs)) as results:
            for slot, (chunks, work) in zip(due, results, strict=True):
                seconds = budget.spend_on(work)
                used += nbytes(chunks) - nbytes(slot)
                if used > budget.room(self.inequalities.work_space):
                    return False
                effort = sum(
                    self.inequalities.effort(len(x.undecided), len(x.boundary)) for x in slot
                )
                is_sparing = (
                    self.inequalities.sources and self.lattice.dimension >= SPARING_DIMENSION
                )
                self.effort += min(effort, seconds / BATCH_SECONDS) if is_sparing else effort
                if budget.progress and self._gap:
                    lower += sum(x.inner for x in chunks) - sum(x.inner for x in slot)
                    upper += sum(x.outer for x in chunks) - sum(x.outer for x in slot)
                    self._show(relative_gap(lower, upper), budget)
                slot[:] = chunks  # one step, so Ctrl-C finds the old chunks or the new ones
                budget.after_job()
                budget.heed()
        return True

    def _show(self, gap: float, budget: Budget) -> None:
        """The exponent is that with which the boxes grow as the gap falls."""
        done = (self._gap / max(gap, self._gap)) ** (max(self.lattice.dimension - 1, 1) / 2)
        budget.show(done, f"gap {gap:.2g}, aiming at {self._gap:.2g}")

    def _grouped(self, tolerance: float) -> list[list[Chunk]]:
        """The chunks in order. Neighbours with few enclosures to build share a job."""
        slots: list[list[Chunk]] = []
        room, chunks = 0.0, self.chunks
        for chunk in chunks:
            load = math.inf
            if self.inequalities.sources and chunk.priority > tolerance and len(chunks) > 1:
                load = self.inequalities.effort(*stale_load(chunk, tolerance))
                load = _LEAST_LOAD + max(load, nbytes([chunk]) / _JOB_BYTES)
            if load > room:
                slots.append([])
                room = _DIRECTED_LOAD if self._directed else 1.0
            slots[-1].append(chunk)
            room -= load
        return slots


class DirectedSearch(Search):
    """Boxes that may hold members. The caller chooses which are split, and which are kept.

    From a start with no inside box, the chunks form a paving for as long as all boxes are kept.
    """

    _directed = True

    def __init__(self, start: Search) -> None:
        super().__init__(start.inequalities, start.lattice, start.own_groups)
        self._slots = [start.chunks]
        if any((chunk.kinds == INSIDE).any() for chunk in start.chunks):
            boxes = Tree(self.lattice, start.chunks).walk(INSIDE)
            self._slots.append([Chunk.inside(self.lattice, *boxes, len(self.inequalities.need))])

    def boxes(self) -> Chunk:
        """The places and cuts of all boundary boxes, to be read only."""
        chunks = self.chunks
        return chunks[0]._replace(boundary=np.concatenate([chunk.boundary for chunk in chunks]))

    def splittable(self, chunk: Chunk) -> Bools:
        """The boxes with a side that may be halved, unless they were given up."""
        lost = (chunk.boundary[:, PRIORITY] == 0.0) & is_given_up(chunk.boundary[:, INNER_CUT])
        _, halves, _ = chunk.geometry()
        return (halves > self.lattice.finest).any(axis=1) & ~lost

    def split(self, chosen: Bools, budget: Budget, kept: Bools | None = None) -> bool:
        """Halve the chosen ones of `boxes`, and drop any not `kept`; was there the memory?"""
        chunks, first = [], 0
        for chunk in self.chunks:
            own = slice(first, first := first + len(chunk.boundary))
            if kept is None:
                chunks.append(chunk.to_split(chosen[own]))
            elif kept[own].any():
                chunks.append(chunk.to_split(chosen[own]).only(kept[own]))
        self._slots = [chunks]
        return self._pass(sys.float_info.max, budget)
