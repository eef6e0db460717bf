"""A set of parameter vectors: its members, and guaranteed approximations of it."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.frame import Frame
from setregions.enclosures.membership.base import Test
from setregions.enclosures.quadratic.quadric_set import QuadricSet
from setregions.enclosures.separable.form import SeparableTest
from setregions.engine.budget import DEFAULT_WORK, Budget
from setregions.engine.inequalities import Inequalities
from setregions.engine.lattice import MAX_DIMENSION, MAX_DIRECTED
from setregions.runtime.arguments import PathLike, as_pair, as_points
from setregions.runtime.arrays import Bools, Floats
from setregions.runtime.cluster.remote import AnyExecutor
from setregions.runtime.guards import cached_in_standard_state, standard_fp_state
from setregions.runtime.presenting import Displayed, present
from setregions.runtime.threads import aside
from setregions.sets import bounding, function_bounds
from setregions.sets.bounds import Bounds
from setregions.sets.domain import as_box
from setregions.sets.grid import Grid, grid
from setregions.sets.many_points import classify_by_paving
from setregions.sets.pavable import Extent
from setregions.sets.paver import default_work, pave
from setregions.sets.paving import Paving, paves_cheaply
from setregions.sets.quantities import traced

if TYPE_CHECKING:
    from setregions.sets.geometry.outline import Outline

_GRID_RADIUS = 6.0  # units of the frame
_GRID_POINTS = 8.1e6  # allows 200 an axis for three parameters
_LOOSE = 32.0  # a closed-form radius above this is worth tightening


class Set(Displayed):
    """The parameters that pass some membership tests.

    Attributes
    ----------
    names : the names of the parameters.
    frame : coordinates in which the set is expected to be round, and a few units wide.
    is_exact : whether `contains` is exact.
    """

    method: str
    is_exact = True
    exact_fit = False
    """Whether the frame's unit is as small as the data's rounding errors."""
    has_long_setup = False
    """Whether building the enclosures could hold up a time limit."""
    has_rank_per_test = False
    precision_limit = ""
    """Why splitting may gain no more, if this kind of set has a cause of its own."""
    alternative = "test single points with contains and rank"
    """What works with too many parameters for a paving."""

    def __init__(self, names: list[str], frame: Frame, tests: list[Test]) -> None:
        self.names, self.frame, self.tests = names, frame, tests
        self.is_quadratic = all(test.is_quadratic for test in tests)
        radii = [test.chart_radius for test in tests if test.chart_radius is not None]
        self.chart_radius = max(radii, default=None)
        """Where projective charts take over, in units of the frame; None if they do not apply."""
        self.nonlinear = [j for test in tests for j in test.nonlinear]
        """The parameters to which a directed search gives the first axes."""

    @property
    def setting(self) -> str:
        """What the set was built from, and its sizes."""
        raise NotImplementedError

    @property
    def centre(self) -> Floats:
        """The point about which windows and grids are laid."""
        return self.frame.origin.copy()

    @property
    def parts(self) -> list[Any]:
        """The sets of an intersection, or else this one."""
        return [self]

    @property
    def labels(self) -> list[str]:
        return self.names

    @standard_fp_state
    def rank(self, theta: ArrayLike) -> Any:
        """Return the exact rank of Z_0, from 1 to m: an int for one θ, an array for k × d.

        For LSCR and intersections there is one rank for each test, along a last axis.

        >>> region.rank(region.estimate)
        1
        """
        points, single = as_points(theta, len(self.names))
        ranks = np.stack([test.rank(points) for test in self.tests], axis=1, dtype=int)
        if self.has_rank_per_test:
            return ranks[0] if single else ranks
        return int(ranks[0, 0]) if single else ranks[:, 0]

    @standard_fp_state
    def contains(self, theta: ArrayLike) -> Any:
        """Return whether θ is a member, exactly: a bool for one θ, an array for k × d.

        >>> region.contains([0.7, 0.3])
        True
        """
        points, single = as_points(theta, len(self.names))
        cost = 0 if single else sum(test.point_cost for test in self.tests)
        verdicts = classify_by_paving(self, points, cost)
        if verdicts is None:
            members = self._passing(points, lambda test, left: test.passes(left))
        else:
            members, undecided = verdicts > 0, verdicts == 0
            members[undecided] = self._passing(points[undecided], lambda x, left: x.passes(left))
        return bool(members[0]) if single else members

    def _passing(self, points: Floats, passes: Callable[[Test, Floats], Bools]) -> Bools:
        members = passes(self.tests[0], points)
        for test in self.tests[1:]:
            members[members] = passes(test, points[members])
        return members

    @standard_fp_state
    def pave(
        self,
        gap: float | None = None,
        *,
        box: ArrayLike | None = None,
        frame: Literal["axes"] | None = None,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        workers: int | None = None,
        executor: "AnyExecutor | None" = None,
        progress: bool = False,
        patience: float = 1.0,
        checkpoint: PathLike | None = None,
    ) -> Paving:
        """Return a `Paving` with inner ⊆ region ⊆ outer, rounding included, however the run ends.

        >>> region.pave(gap=1e-3).complete
        True

        Parameters
        ----------
        gap : the share of the outer volume that may stay undetermined; the default suits the
            dimension. With neither this nor `time_limit`, the search stops after a fixed amount of
            work.
        box : d × 2 limits, which may be infinite. The result describes the region's part in them.
        frame : "axes" aligns the boxes with the parameters' axes, which is slower.
        time_limit : seconds, compilation aside.
        memory_limit : bytes for the paving and the search.
        workers : the number of threads; all cores by default. It never changes the result.
        executor : a Dask `Client` or `concurrent.futures` executor, to do the work instead.
        progress : show a progress bar on long work.
        patience : multiplies the work that may go into proving the region bounded.
        checkpoint : a file to which the search is saved as it goes. If it holds this search
            already, that is continued; if it holds anything else, the call is refused.
        """
        self.require_pavable()
        work = default_work(gap)
        budget = Budget(time_limit, memory_limit, workers, executor, patience, progress, work)
        file = None if checkpoint is None else present(self, "checkpoint", checkpoint)
        return Paving(self, *pave(self, gap, box, frame, budget, file))

    def require_pavable(self, user: str = "pave takes", most: int = MAX_DIMENSION) -> None:
        if (d := len(self.names)) > most:
            advice = f"take fewer, or {self.alternative}"
            if d <= MAX_DIRECTED:
                advice = f"bounds takes up to {MAX_DIRECTED}; or {self.alternative}"
            if self.quadrics is not None:
                advice = "bounds, contains and rank work in any dimension"
            raise ValueError(f"{user} at most {most} parameters, and this model has {d}; {advice}")

    @standard_fp_state
    def bounds(
        self,
        c: ArrayLike | Callable[..., Any] | None = None,
        tol: float = 1e-6,
        box: ArrayLike | None = None,
        *,
        time_limit: float | None = None,
        workers: int | None = None,
        progress: bool = False,
    ) -> Bounds:
        """Return guaranteed `Bounds` on each parameter or function of them, with members near them.

        Quadratic regions (SPS without lagged outputs, IVSPS, and their intersections) may have any
        dimension, and others up to eight. The result's `gap` says how close the search came.

        >>> low, high = region.bounds([1, 1]).outer[0]  # the limits of b1 + b2
        >>> region.bounds(lambda b1, b2: b2 / b1).outer.shape
        (1, 2)

        Parameters
        ----------
        c : d numbers or k rows of them, for the limits of c·θ. Or a NumPy function, g(theta) or
            g(a, b) with any of the parameters' names, that returns a value, several, or a dict.
        tol : how much wider than the true range the limits may be, as a share of its width.
        box, time_limit, workers, progress : as for `pave`. Ctrl-C returns the limits so far.
        """
        budget = Budget(time_limit, workers=workers, progress=progress)
        if callable(c):
            program, names = traced(c, self.names, self.frame)
            return function_bounds.bounds(self, program, names, tol, box, budget, Set)
        return bounding.bounds(self, c, tol, box, budget)

    @standard_fp_state
    def grid(self, box: ArrayLike | None = None, points: int | None = None) -> Grid:
        """Return the uncertified test on a `Grid`, by default about the estimate.

        `points` is the number of values per axis: 200, or fewer where those would take too long.

        >>> region.grid(points=50).inside.shape
        (2500,)
        """
        if points is None:
            d = len(self.names)
            points = int(np.clip(_GRID_POINTS ** (1 / d), 2, 200))
            while points > 2 and sum(x.grid_seconds(points, d) for x in self.tests) > DEFAULT_WORK:
                points -= 1
        spread = _GRID_RADIUS * np.linalg.norm(self.frame.matrix, axis=1)
        around = np.stack([self.centre - spread, self.centre + spread], axis=1)
        test = functools.partial(
            self._passing, passes=lambda x, at: x.passes_roughly(at, self.frame)
        )
        return grid(test, around if box is None else as_box(box, self.names), points, self)

    @standard_fp_state
    def ellipsoid(self) -> bounding.Ellipsoid:
        """Return an `Ellipsoid` that holds every member. Raises unless that is proven possible.

        >>> center, shape = region.ellipsoid()
        """
        return bounding.ellipsoid(self)

    @standard_fp_state
    def outline(self, axes: tuple[int | str, int | str] = (0, 1)) -> "Outline":
        """Return the `Outline` of the projection on two parameters.

        A quadratic region may have any dimension, and others up to eight. Unless `complete`, only a
        window is outlined.

        >>> inner, outer = region.outline(("b1", "b2"))
        """
        from setregions.sets.geometry.outline import outline_between

        pair = as_pair(axes, self.names)
        if self.is_outlined_by_paving:
            cheap = paves_cheaply(self)
            paving = self.pave() if cheap else bounding.for_outlines(self, [pair])
            return paving.outline(axes)
        assert self.quadrics is not None
        return outline_between(*self.quadrics.shadow(pair), [self.names[j] for j in pair])

    def plot(self, ax: Any = None, *, axes: tuple[int | str, int | str] | None = None) -> Any:
        """Draw as `Paving.plot` does, a quadratic region in any dimension; return the axes.

        >>> ax = region.plot()
        """
        return present(self, "plot", ax, axes)

    @property
    def is_outlined_by_paving(self) -> bool:
        """Whether the projections of quadrics are missing, or worse than a paving's."""
        d = len(self.names)
        if d <= 3 or self.quadrics is None:
            return True
        return d <= MAX_DIMENSION and self.known_extent()[0] != "bounded"

    @cached_in_standard_state
    def quadrics(self) -> QuadricSet | None:
        """The form that a search in any dimension can use, if the set has it."""
        groups = [group for test in self.tests if (group := test.quadrics()) is not None]
        return QuadricSet(groups, self.frame) if len(groups) == len(self.tests) else None

    @cached_in_standard_state
    def separable(self) -> SeparableTest | None:
        """The form for a search that splits only the nonlinear parameters, if the set has it."""
        return None

    @property
    @standard_fp_state
    def direction(self) -> Floats | None:
        """For a quadratic region: a direction in θ in which members reach infinity, or None."""
        quadrics = self.quadrics
        if quadrics is None or min(test.radius(self.frame) for test in self.tests) < np.inf:
            return None
        return quadrics.extent[1]

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities:
        """The enclosures in the coordinates z of `frame`, or in w with chart·(1, w) ∝ (1, z)."""

        def build() -> Inequalities:
            parts = (test.inequalities(frame, chart) for test in self.tests)
            return functools.reduce(Inequalities.intersect, parts)

        return aside(standard_fp_state(build)) if self.has_long_setup else build()

    @standard_fp_state
    def known_extent(self) -> tuple[Extent, float]:
        """What is proven without paving, and a bound on every |z_j| of a member."""
        radius = min(test.radius(self.frame) for test in self.tests)
        quadrics = self.quadrics if radius > _LOOSE else None
        if quadrics is not None:
            radii, direction = quadrics.extent
            if direction is not None:
                return "unbounded", np.inf
            radius = min(radius, float(radii.max()))
        return ("bounded" if radius < np.inf else "unknown"), radius

    def record(self) -> dict[str, Any]:
        """Plain values and arrays from which the set can be built again."""
        raise NotImplementedError
