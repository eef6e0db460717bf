"""A test of whether a function's values are defined and within limits."""

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.program import Program
from setregions.enclosures.constraints import Limits
from setregions.enclosures.membership.base import Test
from setregions.engine.enclosure_table import blank_enclosures
from setregions.engine.inequalities import Inequalities
from setregions.runtime.arrays import Bools, Floats, Ints


class LimitTest(Test):
    """θ passes when at most `relax` outputs fail. Its rank is 1 more than the number that do."""

    def __init__(
        self, program: Program, lower: Floats, upper: Floats, relax: int, frame: Frame
    ) -> None:
        self._parts, self._relax = (program, lower, upper), relax
        self._limits = Limits(*self._parts, frame, counted=True)

    @classmethod
    def of_domain(cls, program: Program, frame: Frame) -> "LimitTest | None":
        """Passes where the program is defined; None if that is everywhere."""
        partial = program.partial_nodes()
        endless = np.full(len(partial), np.inf)
        if not len(partial):
            return None
        return cls(program._replace(outputs=partial), -endless, endless, 0, frame)

    def rank(self, points: Floats) -> Ints:
        return 1 + self._limits.failures(points)

    def passes(self, points: Floats) -> Bools:
        return self._limits.failures(points) <= self._relax

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities:
        rows = blank_enclosures(2 * len(self._limits.lower), len(frame.origin))
        builder = Limits(*self._parts, frame, self._relax > 0) if chart is None else None
        return Inequalities.at_least(len(rows) - self._relax, rows, builder=builder)


class WhereDefined(Test):
    """A rank test that only points in a function's domain pass. The others rank m + 1."""

    def __init__(self, test: Test, domain: LimitTest, m: int) -> None:
        self._test, self._domain, self._m = test, domain, m
        self.point_cost, self.exact_seconds = test.point_cost, test.exact_seconds
        self.nonlinear = test.nonlinear

    def rank(self, points: Floats) -> Ints:
        ranks, defined = np.full(len(points), self._m + 1), self._domain.passes(points)
        ranks[defined] = self._test.rank(points[defined])
        return ranks

    def passes(self, points: Floats) -> Bools:
        members = self._domain.passes(points)
        members[members] = self._test.passes(points[members])
        return members

    def passes_roughly(self, points: Floats, frame: Frame) -> Bools:
        """In floating point an undefined sum is NaN, which fails by itself."""
        return self._test.passes_roughly(points, frame)

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities:
        defined = self._domain.inequalities(frame, chart)
        return defined.intersect(self._test.inequalities(frame, chart))
