"""What every confidence region offers."""

import functools
from concurrent.futures import Executor
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.inputs import as_points
from setregions.arithmetic.processor import proof
from setregions.arithmetic.whitening import Fit
from setregions.engine.budget import Budget
from setregions.engine.comparisons import Comparisons
from setregions.methods.perturbations import MOST_ROWS
from setregions.methods.rank_test import Test
from setregions.models.linear import LinearModel
from setregions.paving.paver import pave
from setregions.paving.result import Paving
from setregions.paving.summary import describe_region


class Region:
    """The parameters that pass one or more rank tests.

    Attributes
    ----------
    model, names : the model, and the names of its parameters.
    estimate : the point estimate.
    confidence : the level.
    guarantee : in which sense the level holds, and under which assumption.
    """

    guarantee: str
    if_empty = "the data reject the model"
    if_stuck = "stopped at the limit of double precision"
    _rank_per_test = False

    def __init__(self, model: LinearModel, confidence: float, fit: Fit, tests: list[Test]) -> None:
        self.model, self.names, self.terms = model, model.names, model.terms
        self.confidence = confidence
        self.frame, self.exact_fit = fit.frame, fit.exact
        self._fit, self._tests = fit, tests

    @property
    def estimate(self) -> Floats:
        return self.frame.origin.copy()

    @proof
    def rank(self, theta: ArrayLike) -> Any:
        """The exact rank of Z_0, from 1 to m: an int for one θ, an array for k × d.

        For LSCR and intersections there is one rank for each test, along a last axis.
        """
        points, single = as_points(theta, len(self.names))
        ranks = np.stack([test.rank(points) for test in self._tests], axis=1)
        if self._rank_per_test:
            return ranks[0] if single else ranks
        return int(ranks[0, 0]) if single else ranks[:, 0]

    @proof
    def contains(self, theta: ArrayLike) -> Any:
        """Whether θ is a member, exactly: a bool for one θ, an array for k × d."""
        points, single = as_points(theta, len(self.names))
        members = self._tests[0].passes(points)
        for test in self._tests[1:]:
            members[members] = test.passes(points[members])
        return bool(members[0]) if single else members

    def __and__(self, other: "Region") -> "Intersection":
        return Intersection(self, other) if isinstance(other, Region) else NotImplemented

    def pave(
        self,
        gap: float | None = None,
        *,
        box: ArrayLike | None = None,
        frame: Literal["axes"] | None = None,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: bool = False,
        patience: float = 1.0,
    ) -> Paving:
        """Bracket the region: inner ⊆ region ⊆ outer, rounding included, however the run ends.

        Parameters
        ----------
        gap : the share of the outer volume that may stay undetermined; the default suits the
            dimension.
        box : d × 2 limits, which may be infinite. The result describes the region's part in them.
        frame : "axes" aligns the boxes with the parameters' axes, which is slower.
        time_limit : seconds, compilation aside.
        memory_limit : bytes for the paving; 1 GB by default.
        workers : the number of threads; all cores by default. It never changes the result.
        executor : runs the work instead of those threads.
        progress : show a progress bar on long work.
        patience : multiplies the work that may go into proving the region bounded.
        """
        budget = Budget(time_limit, memory_limit, workers, executor, patience)
        return Paving(self, *pave(self, gap, box, frame, budget, progress))

    def __repr__(self) -> str:
        return describe_region(self)

    # What the paving layer asks of a region: see `Pavable`.

    @property
    def method(self) -> str:
        return type(self).__name__

    @property
    def setting(self) -> str:
        raise NotImplementedError

    @property
    def remarks(self) -> list[str]:
        return list(self.model.remarks)

    @property
    def horizon(self) -> float | None:
        return max((x.horizon for x in self._tests if x.horizon is not None), default=None)

    @property
    def is_quadratic(self) -> bool:
        return all(test.is_quadratic for test in self._tests)

    def comparisons(self, frame: Frame, chart: Floats | None = None) -> Comparisons:
        parts = (test.comparisons(frame, chart) for test in self._tests)
        return functools.reduce(Comparisons.intersect, parts)

    def known_radius(self) -> float:
        return min(test.radius(self.frame) for test in self._tests)

    def record(self) -> dict[str, Any]:
        raise NotImplementedError


class Intersection(Region):
    """`a & b`: the parameters in all of several regions, whose level is the union bound."""

    _rank_per_test = True

    @proof
    def __init__(self, *regions: Region) -> None:
        self.parts: list[Region] = [
            x for region in regions for x in getattr(region, "parts", [region])
        ]
        first = self.parts[0]
        for other in self.parts[1:]:
            if other.names != first.names:
                raise ValueError(f"the regions' parameters differ: {first.names} and {other.names}")
        risk = sum(1 - Fraction(x.confidence).limit_denominator(MOST_ROWS) for x in self.parts)
        tests = [test for part in self.parts for test in part._tests]
        super().__init__(first.model, float(max(1 - risk, 0)), first._fit, tests)
        self.exact_fit = any(part.exact_fit for part in self.parts)
        own = " ".join(f"{part.method}: {part.guarantee}" for part in self.parts)
        self.guarantee = (
            f"The level is a lower bound, at least {self.confidence:.6g}, by the union bound over "
            f"{len(self.parts)} regions, if the assumptions of each hold. {own}"
        )

    @property
    def estimate(self) -> Floats:
        return self.parts[0].estimate

    @property
    def method(self) -> str:
        return " & ".join(part.method for part in self.parts)

    @property
    def setting(self) -> str:
        return "; ".join(part.setting for part in self.parts)

    def record(self) -> dict[str, Any]:
        return {"kind": "Intersection", "parts": [part.record() for part in self.parts]}
