"""A paving, as users see it."""

import copy
import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.rounding import SAFETY
from setregions.engine.budget import Budget, Status
from setregions.engine.chunks import INSIDE, OPEN, OUTSIDE, Chunk
from setregions.engine.lattice import MAX_DIMENSION
from setregions.engine.search import DirectedSearch, relative_gap
from setregions.engine.subdivide import total_volume
from setregions.engine.tree import Tree
from setregions.runtime.arguments import PathLike, as_pair, as_points
from setregions.runtime.arrays import Bools, Floats
from setregions.runtime.cluster.remote import AnyExecutor
from setregions.runtime.guards import cached_in_standard_state, standard_fp_state
from setregions.runtime.presenting import Displayed, present
from setregions.sets.domain import Domain, Outcome
from setregions.sets.edges import open_sides
from setregions.sets.extremes import Extremes, LinearRange, Objective, maximise
from setregions.sets.geometry.support import hull, ranges
from setregions.sets.grid import Grid, as_grid
from setregions.sets.local_search import LocalSearch
from setregions.sets.outset import outset
from setregions.sets.pavable import Extent
from setregions.sets.paver import default_work, pave

if TYPE_CHECKING:
    from setregions.sets.geometry.outline import Outline
    from setregions.sets.set import Set

_CLEAR = 2.0**-20  # of the domain's width
_KINDS = {"inside": INSIDE, "outside": OUTSIDE, "undetermined": OPEN}


class Paving(Displayed):
    """Guaranteed inner and outer approximations of a region. Made by `pave`, `refine` or `load`.

    Where `complete` is False, everything describes only the region's part within `domain`.

    Attributes
    ----------
    region, names : the region, and the names of its parameters.
    volume : a lower and an upper bound on the region's volume.
    gap : (upper − lower) / upper, or 0 where upper is 0.
    status : why the search stopped: "converged", "time", "memory", "precision" or "interrupted".
    complete : True only if it is proven that no member lies beyond the searched domain.
    extent : "bounded", "unbounded", "empty" (each proven) or "unknown".
    frame : θ = frame.origin + frame.matrix·z, for the coordinates z of `boxes`.
    box : the box that was asked for, or None.
    windowed : whether only a window around the estimate was searched, for want of finite limits.
    """

    @standard_fp_state
    def __init__(self, region: "Set", domain: Domain, chunks: list[Chunk], status: Status) -> None:
        self.region, self.names, self.status = region, region.names, status
        self._domain, self._chunks = domain, chunks
        self.frame = copy.deepcopy(domain.frame)
        self.box = None if domain.box is None else domain.box.copy()
        self.complete, self.windowed = domain.complete, domain.windowed
        lower, upper = total_volume(chunks)
        lower *= 1.0 - domain.overhang()
        self.volume = domain.frame.volume(lower, upper)
        in_range = 1e-300 < self.volume[1] < np.inf
        self.gap = relative_gap(*self.volume) if in_range else relative_gap(lower, upper)
        self.extent: Extent = "empty" if self.complete and upper == 0.0 else domain.extent

    @property
    @standard_fp_state
    def domain(self) -> Floats:
        """d × 2 limits of what was searched: `box`, or the hull of a box in `frame`."""
        return self._domain.limits()

    @property
    def bounds(self) -> Floats:
        """The d × 2 hull of the outer approximation; NaN if that is empty."""
        return self._bounds.copy()

    @cached_in_standard_state
    def _bounds(self) -> Floats:
        return hull(self._domain, self._tree)

    @cached_in_standard_state
    def _tree(self) -> Tree:
        return Tree(self._domain.lattice, self._chunks)

    @standard_fp_state
    def classify(self, points: ArrayLike) -> Any:
        """Return +1 inside, −1 outside and 0 undetermined: an int for one θ, an array for k × d.

        Beyond the searched domain the answer is −1 if `complete`, and else 0.

        >>> paving.classify([[0.7, 0.3], [5.0, 5.0]]).tolist()
        [1, -1]
        """
        theta, single = as_points(points, len(self.names))
        verdicts = self._domain.classify(self._tree, theta)
        return int(verdicts[0]) if single else verdicts

    @standard_fp_state
    def well_within(self, points: Floats) -> Bools:
        """Which points lie in the searched domain, and clear of its edge."""
        frame, lattice = self._domain.frame, self._domain.lattice
        low, high = self.domain.T
        margin = _CLEAR * (high - low)
        in_root = np.abs(frame.to_frame(points)) < (1.0 - _CLEAR) * lattice.radius
        return (in_root & (low + margin < points) & (points < high - margin)).all(axis=1)

    @property
    def is_empty(self) -> bool:
        """Whether the searched domain is proven to hold no member."""
        return self.volume[1] == 0.0

    @property
    def reaches_edge(self) -> bool:
        """Whether the outer set reaches the edge of the window, or else of `box`."""
        return bool((self.open_sides if self.windowed else self.bounds == self.box).any())

    @standard_fp_state
    def boxes(self, kind: str) -> Floats:
        """Return the k × d × 2 boxes that are "inside", "outside" or "undetermined", in `frame`.

        Cut boxes are among the last. Boxes that lie wholly beyond `box` are of no kind.

        >>> paving.boxes("inside").shape[1:]
        (2, 2)
        """
        if kind not in _KINDS:
            raise ValueError(f'kind must be "inside", "outside" or "undetermined", not {kind!r}')
        return self._tree.boxes(_KINDS[kind])

    @standard_fp_state
    def outline(self, axes: tuple[int | str, int | str] = (0, 1)) -> "Outline":
        """Return an `Outline` with inner ⊆ region ⊆ outer, of the projection on two parameters.

        >>> inner, outer = paving.outline()
        """
        from setregions.sets.geometry.outline import outline

        return outline(self._domain, self._tree, as_pair(axes, self.names), self.names)

    @standard_fp_state
    def intervals(self) -> tuple[Floats, Floats]:
        """For one parameter, return k × 2 intervals inside the region, and k × 2 that cover it.

        >>> inner, outer = sr.SPS(sr.FIR(u, y, nb=1), rng=1).pave().intervals()
        """
        from setregions.sets.geometry.outline import approximations, intervals

        if len(self.names) != 1:
            raise ValueError("intervals are for one parameter; use bounds or outline for more")
        inner, outer = approximations(self._domain, self._tree)
        return intervals(self._domain, inner), intervals(self._domain, outer)

    @standard_fp_state
    def maximise(self, objective: Objective, budget: Budget) -> Extremes:
        """Bound functions over the paved set, refining only where they need it."""
        return self._directed(objective, budget, False)[0]

    @standard_fp_state
    def toward(self, objective: Objective, budget: Budget) -> "Paving":
        """For a paving from `outset`: the finer one on which `maximise` would end."""
        _, search = self._directed(objective, budget, True)
        return Paving(self.region, self._domain, search.chunks, budget.stop or self.status)

    def _directed(
        self, objective: Objective, budget: Budget, keeps_all: bool
    ) -> tuple[Extremes, DirectedSearch]:
        domain, guide = self._domain, None
        search = DirectedSearch(domain.search(self.region, self._chunks))
        if type(objective) is LinearRange:
            objective = objective if domain.box is None else objective.within(domain.box)
            guide = LocalSearch(self.region.tests, domain, objective, budget)
        return maximise(domain, search, objective, budget, guide, keeps_all), search

    @cached_in_standard_state
    def open_sides(self) -> Bools:
        """d × 2: the sides that have no known limit, as the outer set reaches the window's edge."""
        return self.sides_at_edge(np.eye(len(self.names)))

    @standard_fp_state
    def sides_at_edge(self, rows: Floats, budget: Budget | None = None) -> Bools:
        """The same for each row c of c·θ. With a budget, first try to clear the edge."""
        search = None if budget is None else functools.partial(self.maximise, budget=budget)
        return open_sides(self._domain, self._tree, rows, self.region.frame.origin, search)

    @property
    def limits(self) -> Floats:
        """`bounds`, with the open sides infinite or at the edge of `box`."""
        widest = np.array([-np.inf, np.inf]) if self.box is None else self.box
        return np.where(self.open_sides, widest, self.bounds)

    @standard_fp_state
    def enclosing_axes(self) -> tuple[Floats, Floats]:
        """A centre and a matrix, with the outer set in centre + matrix·(the unit ball)."""
        frame, lattice = self._domain.frame, self._domain.lattice
        low, high = np.nan_to_num(
            ranges(self._tree, np.eye(len(self.names))), posinf=0.0, neginf=0.0
        ).T
        middle, half, radius = 0.5 * (low + high), 0.5 * (high - low) + lattice.slack, 0.0
        for _, outer in self._tree.pieces():  # the slack covers the rounding of the centre
            corners = (np.abs(outer.centre - middle) + outer.half + lattice.slack) / half
            radius = max(radius, np.linalg.norm(corners, axis=1).max(initial=0.0))
        # SAFETY covers the roundings of the radius, which only adds and multiplies sizes.
        return frame.to_parameters(middle), frame.matrix * (half * radius * SAFETY)

    @standard_fp_state
    def refine(
        self,
        gap: float | None = None,
        *,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        workers: int | None = None,
        executor: "AnyExecutor | None" = None,
        progress: bool = False,
        checkpoint: PathLike | None = None,
    ) -> "Paving":
        """Continue the search, and return the finer paving. The arguments are those of `pave`.

        >>> paving.refine(gap=1e-5).gap <= 1e-5
        True
        """
        work = default_work(gap)
        budget = Budget(time_limit, memory_limit, workers, executor, 1.0, progress, work)
        return self.continued(gap, budget, checkpoint)

    def continued(
        self, gap: float | None, budget: Budget, checkpoint: PathLike | None = None
    ) -> "Paving":
        frame = None if self._domain.faces else "axes"
        file = None if checkpoint is None else present(self.region, "checkpoint", checkpoint)
        options = gap, self._domain.box, frame, budget, file, self.outcome
        return Paving(self.region, *pave(self.region, *options))

    def uninterrupted(self) -> "Paving":
        """For work that goes on from a paving: pass on the Ctrl-C that ended it, if one did."""
        if self.status == "interrupted":
            raise KeyboardInterrupt
        return self

    @property
    def outcome(self) -> Outcome:
        return Outcome(self._domain, self._chunks, self.status)

    @standard_fp_state
    def plot(
        self,
        ax: Any = None,
        *,
        axes: tuple[int | str, int | str] | None = None,
        boxes: bool = False,
    ) -> Any:
        """Draw the inner set, the undetermined part and the estimate; return the matplotlib axes.

        >>> ax = paving.plot(boxes=True)

        Parameters
        ----------
        ax : the axes to draw on; a new figure by default.
        axes : the two parameters to show. Above two parameters, a new figure shows all pairs.
        boxes : draw the boxes too, for two parameters.
        """
        return present(self, "plot", ax, axes, boxes)

    @standard_fp_state
    def compare(
        self, grid: "Grid | tuple[ArrayLike, ArrayLike]", *, same_signs: bool = False
    ) -> Any:
        """Return a `Comparison`, of a grid's verdicts and volume, with the parts that it missed.

        >>> paving.compare(region.grid(points=50)).contradictions
        0

        Parameters
        ----------
        grid : a `Grid`, or a pair of k × d points and k verdicts.
        same_signs : vouch that a grid which carries no signs used this region's signs and tie
            order. Without that, its disagreements are not counted as contradictions.
        """
        return present(self, "compare", as_grid(grid, self.names), same_signs)

    def save(self, path: PathLike) -> None:
        """Write one file that `load` opens, with the data, signs and tie order.

        >>> paving.save("region.npz")
        """
        present(self, "save", path)


def paved(
    region: "Set", gap: float, box: Floats | None, budget: Budget, start: Paving | None = None
) -> Paving:
    """A paving for further work, which may take half of the budget."""
    region.require_pavable()
    with budget.share(0.5):
        if start is not None:
            return start.continued(gap, budget)
        return Paving(region, *pave(region, gap, box, None, budget))


def paves_cheaply(region: "Set") -> bool:
    """Is a rough paving by volume a good start for a directed search?"""
    return len(region.names) <= (MAX_DIMENSION if region.is_quadratic else 3)


def unpaved(region: "Set", box: Floats | None, budget: Budget) -> Paving:
    """The start for the other regions. It says next to nothing of the volume."""
    with budget.share(0.8):
        return Paving(region, *outset(region, box, budget))
