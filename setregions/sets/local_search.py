"""Witnesses for linear limits, by a random local search on the exact point test."""

import contextlib
from collections.abc import Sequence

import numpy as np

from setregions.arithmetic.rounding import SAFETY
from setregions.enclosures.membership.base import Test
from setregions.engine.budget import Budget
from setregions.engine.cut_builder import CutBuilder
from setregions.engine.search import DirectedSearch
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.deadline import heed_deadline
from setregions.runtime.work import count_work, with_work
from setregions.sets.domain import Domain
from setregions.sets.extremes import Extremes, LinearRange, offer

_SHARE = 0.15  # of the work of the search that it serves
_CALL_SECONDS, _BATCH_SECONDS, _LARGEST_BATCH = 3e-4, 4e-3, 64
_FIRST_STEP, _LAST_STEP, _RADIUS = 2.0, 4e-3, 4.0  # in units of the frame
_BOXES_TRIED, _POINTS_TRIED = 16, 4  # for each end, in each round
_MOST_MISSES = 2  # rounds for each parameter, in which likely members give no witness
# Without a time limit, a search ends after this much work, once it leaves this little open.
_MODEST_SECONDS, _MODEST_GAP = 2.0, 0.01


class LocalSearch:
    """The `Guide` of a `LinearRange`. Its draws are the same in every run."""

    def __init__(
        self, tests: Sequence[Test], domain: Domain, objective: LinearRange, budget: Budget
    ) -> None:
        self._tests, self._domain, self._objective = tests, domain, objective
        slopes = objective.rows @ domain.frame.matrix
        self._ahead = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
        self._steps = np.where(np.isfinite(self._ahead).all(axis=1), _FIRST_STEP, 0.0)
        self._point_seconds = sum(x.exact_seconds or x.point_seconds for x in tests)
        self._rng, self._began, self._spent = np.random.default_rng(0), budget.spent, 0.0
        self._misses = np.zeros(objective.count, int)

    def is_content(self, found: Extremes, budget: Budget) -> bool:
        outer, inner = (np.add(*np.split(x, 2)) for x in (found.upper, found.best))
        if budget.spent - self._began < _MODEST_SECONDS:
            return False
        return bool((inner >= (1.0 - _MODEST_GAP) * outer).all())

    def improve(self, found: Extremes, budget: Budget) -> None:
        while self._spent < _SHARE * (budget.spent - self._began) and not budget.is_over():
            is_open = found.upper > self._objective.goals(found.best)
            active = np.flatnonzero(is_open & (self._steps > _LAST_STEP))
            if not len(active):
                return
            size = _BATCH_SECONDS / (self._point_seconds * len(active))
            points = self._propose(found, active.repeat(int(np.clip(size, 1, _LARGEST_BATCH))))
            before, members = found.best[active], self._members(points)
            if len(members):
                offer(members, self._objective, found)
            self._steps[active] *= np.where(found.best[active] > before, 1.1, 0.7)
            seconds = _CALL_SECONDS + self._point_seconds * len(points)
            self._spent += seconds
            budget.spend(seconds)

    def look_within(self, search: DirectedSearch, found: Extremes, budget: Budget) -> None:
        """Try the points that a builder proposes, in boxes beyond each witness, farthest first."""
        objective, builders = self._objective, [x.builder for x in search.inequalities.sources]
        for builder in (x for x in builders if isinstance(x, CutBuilder)):
            centres, half, _ = search.boxes().geometry()
            values = objective.values(self._domain.frame.to_parameters(centres))
            for end in np.flatnonzero(found.upper > objective.goals(found.best)):
                budget.heed()
                beyond = np.flatnonzero(values[:, end] > found.best[end])
                beyond = beyond[np.argsort(-values[beyond, end])]
                step = max(_BOXES_TRIED, len(beyond) // builder.box_batch)
                chosen = np.append(beyond[:_BOXES_TRIED], beyond[_BOXES_TRIED::step])
                job = {"centres": centres[chosen], "half": half[chosen]}
                z, work = with_work(builder.likely_members, job)
                points = self._within(self._domain.frame.to_parameters(z))
                _, more = with_work(self._try_farthest, {"points": points}, end=end, found=found)
                budget.spend(work.seconds + more.seconds)

    def _try_farthest(self, points: Floats, end: int, found: Extremes) -> None:
        """Test likely members, and then the alternatives to those that would gain much."""
        objective, frame, row = self._objective, self._domain.frame, self._objective.rows[end]
        points = points[np.argsort(points @ row)[::-1][:_POINTS_TRIED]]
        self._offer(points[points @ row > found.best[end]], found)
        for point in points:
            if point @ row <= 0.75 * found.best[end] + 0.25 * objective.goals(found.best)[end]:
                break
            others = [x for test in self._tests for x in test.alternatives(point, frame)]
            self._offer(self._within(np.reshape(others, (-1, len(row)))), found)
        farthest = (points @ row).max(initial=-np.inf)
        if len(self._tests) == 1 and farthest > objective.goals(found.best)[end]:
            self._misses[end] += 1
            if self._misses[end] > _MOST_MISSES * len(row):
                objective.approached[end] = farthest

    def _offer(self, points: Floats, found: Extremes) -> None:
        count_work((_CALL_SECONDS + self._point_seconds) * bool(len(points)))
        if len(members := self._members(points)):
            offer(members, self._objective, found)

    def _propose(self, found: Extremes, ends: Ints) -> Floats:
        """For each end, a point ahead of its witness, and as far aside as a ball would allow."""
        frame, lattice, rng = *self._domain[:2], self._rng
        ahead, z = self._ahead[ends], np.nan_to_num(frame.to_frame(found.witnesses[ends]))
        gains = self._steps[ends, None] * 2.0 ** rng.uniform(-2.0, 1.0, (len(ends), 1))
        spread = np.sqrt(_RADIUS * gains / lattice.dimension) * rng.random(gains.shape) ** 2
        aside = spread * rng.normal(size=z.shape) - 0.5 * rng.random(gains.shape) ** 2 * z
        z += aside + (gains - (aside * ahead).sum(axis=1, keepdims=True)) * ahead
        points, box = frame.to_parameters(z), self._domain.box
        return self._within(points if box is None else points.clip(*box.T))

    def _within(self, points: Floats) -> Floats:
        """Those of these points that lie in the domain."""
        frame, lattice, box = self._domain[:3]
        inside = self._domain.shares(np.abs(frame.to_frame(points)) + lattice.slack) * SAFETY < 1.0
        if box is not None:
            inside &= ((box[:, 0] <= points) & (points <= box[:, 1])).all(axis=1)
        return points[inside]

    def _members(self, points: Floats) -> Floats:
        with contextlib.suppress(ValueError):  # the rank at some point cannot be decided
            for test in self._tests:
                heed_deadline()
                points = points[test.surely_passes(points)] if len(points) else points
            return points
        return points[:0]
