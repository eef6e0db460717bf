"""Plain set inversion, on the same engine."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.functions.tracing import Tape
from setregions.arithmetic.inputs import as_numbers, as_whole
from setregions.arithmetic.processor import proof
from setregions.arithmetic.whitening import Fit
from setregions.methods.region import Region
from setregions.methods.rules.limits import LimitTest
from setregions.paving.bounds import Bounds
from setregions.paving.domain import as_box
from setregions.paving.extent import NEAR
from setregions.paving.result import Paving


class Constraints:
    """The θ at which all but `relax` components of f(θ) are defined and within their limits.

    With the residuals as f, this is bounded-error estimation that allows `relax` outliers.

    Parameters
    ----------
    f : plain NumPy code, as for `NonlinearRegression`, that returns one value or several.
    lower, upper : the limits, which belong to the set; numbers, or one for each component. They
        may be infinite.
    relax : how many components may fail.
    names : a name for each parameter.
    """

    @proof
    def __init__(
        self,
        f: Callable[[Any], ArrayLike],
        lower: ArrayLike,
        upper: ArrayLike,
        relax: int = 0,
        *,
        names: list[str] | None = None,
    ) -> None:
        self.f, self.relax, self.names = f, as_whole(relax, "relax", 0), names
        self.lower, self.upper = (
            as_numbers(lower, "lower").ravel(),
            as_numbers(upper, "upper").ravel(),
        )
        fit = 1 in (self.lower.size, self.upper.size) or self.lower.size == self.upper.size
        if not (
            fit
            and ((self.lower <= self.upper) & (self.lower < np.inf) & (self.upper > -np.inf)).all()
        ):
            raise ValueError("lower and upper must be limits of equal length, with lower ≤ upper")
        self._programs: dict[int, Program] = {}

    @proof
    def within(self, box: Any) -> "ConstraintSet":
        """The set as a region, whose dimension and scale come from a finite box."""
        if box is None:
            raise ValueError(
                "Constraints needs a box, which gives its dimension and where to search"
            )
        d = 1 if hasattr(box, "extrema") or np.isscalar(box[0]) else len(box)
        names = self.names or [f"theta{j + 1}" for j in range(d)]
        limits = as_box(box, names)
        if not np.isfinite(limits).all():
            raise ValueError("Constraints needs a box with finite limits")
        if d not in self._programs:
            tape = Tape()
            self._programs[d] = tape.program(tape.call(self.f, "f", tape.inputs(d)))
        return ConstraintSet(self._programs[d], self.lower, self.upper, self.relax, names, limits)

    def contains(self, theta: ArrayLike) -> Any:
        """Whether θ is a member, exactly: a bool for one θ, an array for k × d."""
        d = len(self.names) if self.names else np.atleast_1d(as_numbers(theta, "theta")).shape[-1]
        return self.within([[0.0, 1.0]] * d).contains(theta)

    def pave(
        self, gap: float | None = None, *, box: ArrayLike | None = None, **options: Any
    ) -> Paving:
        """As `Region.pave`, but the box is required, and the boxes follow the axes."""
        options["frame"] = options.get("frame") or "axes"
        return self.within(box).pave(gap, box=box, **options)

    def bounds(
        self, c: ArrayLike | None = None, tol: float = 1e-6, box: ArrayLike | None = None
    ) -> Bounds:
        """As `Region.bounds`, but the box is required."""
        return self.within(box).bounds(c, tol, box)

    def grid(self, box: ArrayLike | None = None, points: int = 200) -> Any:
        """As `Region.grid`, but the box is required."""
        return self.within(box).grid(box, points)


class ConstraintSet(Region):
    """`Constraints` in one dimension and at one scale. It has no level and no estimate."""

    if_empty = "no point meets the constraints"
    if_stuck = "stopped for precision: the set may have no volume, or be finer than doubles resolve"

    @proof
    def __init__(
        self, f: Program, lower: Floats, upper: Floats, relax: int, names: list[str], box: Floats
    ) -> None:
        count = len(f.outputs)
        f.require_inputs(len(names))
        if not {len(lower), len(upper)} <= {1, count}:
            raise ValueError(
                f"f returns {count} value(s), but there are {max(len(lower), len(upper))} limits"
            )
        frame = Frame(box.mean(axis=1), np.diag((0.5 * box[:, 1] - 0.5 * box[:, 0]) / NEAR))
        test = LimitTest(
            f, np.broadcast_to(lower, count), np.broadcast_to(upper, count), relax, frame
        )
        self._start(list(names), list(names), np.nan, Fit(frame, 1.0, False), [test])
        self._arguments = {
            "f": f.record(),
            "lower": lower,
            "upper": upper,
            "relax": relax,
            "names": names,
            "box": box,
        }
        self._setting = f"{count} constraint(s), of which {relax} may fail"
        self.guarantee = "This is a set of constraints, with no confidence level."

    @property
    def estimate(self) -> Floats:
        return np.full(len(self.names), np.nan)

    @property
    def method(self) -> str:
        return "Constraints"

    @property
    def setting(self) -> str:
        return self._setting

    @property
    def remarks(self) -> list[str]:
        return []

    def record(self) -> dict[str, Any]:
        return {"kind": "ConstraintSet", "arguments": self._arguments}
