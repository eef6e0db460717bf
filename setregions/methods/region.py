"""What every confidence region offers."""

from concurrent.futures import Executor
from typing import Any, Literal

from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.inputs import as_points
from setregions.arithmetic.processor import proof
from setregions.enclosures.whitening import Fit
from setregions.engine.budget import Budget
from setregions.engine.comparisons import Comparisons
from setregions.methods.perturbations import Perturbations
from setregions.methods.rank_test import RankTest
from setregions.models.linear import LinearModel
from setregions.paving.result import Paving, pave
from setregions.paving.summary import describe_region


class Region:
    """The parameters that pass a rank test.

    Attributes
    ----------
    model, names : the model, and the names of its parameters.
    estimate : the point estimate.
    confidence : the level.
    guarantee : in which sense the level holds, and under which assumption.
    signs, tie_order, m : the random part of the test, and its number of rows.
    seed : passing this as `rng` draws the same again; None if nothing was drawn.
    """

    guarantee: str
    if_empty = "the data reject the model"

    def __init__(
        self, model: LinearModel, confidence: float, drawn: Perturbations, fit: Fit, test: RankTest
    ) -> None:
        self.model, self.names, self.terms = model, model.names, model.terms
        self.confidence = confidence
        self.signs, self.tie_order, self.seed = drawn
        self.m = len(self.tie_order)
        self.estimate = fit.frame.origin.copy()
        self.frame, self.exact_fit = fit.frame, fit.exact
        self._test = test

    @proof
    def rank(self, theta: ArrayLike) -> Any:
        """The exact rank of Z_0, from 1 to m: an int for one θ, an array for k × d."""
        points, single = as_points(theta, len(self.names))
        ranks = self._test.rank(points)
        return int(ranks[0]) if single else ranks

    def contains(self, theta: ArrayLike) -> Any:
        """Whether θ is a member, exactly: a bool for one θ, an array for k × d."""
        return self.rank(theta) <= self._test.highest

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
        """
        budget = Budget(time_limit, memory_limit, workers, executor)
        return pave(self, gap, box, frame, budget, progress)

    def __repr__(self) -> str:
        return describe_region(self)

    # What the paving layer asks of a region: see `Pavable`.

    @property
    def method(self) -> str:
        return type(self).__name__

    @property
    def setting(self) -> str:
        seed = "" if self.seed is None else f", seed {self.seed}"
        return f"{type(self.model).__name__}, n = {self.model.n}, m = {self.m}{seed}"

    def comparisons(self, frame: Frame, chart: Floats | None = None) -> Comparisons:
        return self._test.comparisons(frame, chart)

    def known_radius(self) -> float:
        return self._test.radius()

    def record(self) -> dict[str, Any]:
        model = {"kind": type(self.model).__name__, "arguments": self.model.arguments()}
        arguments = {
            "confidence": self.confidence,
            "signs": self.signs,
            "tie_order": self.tie_order,
        }
        return {"kind": self.method, "model": model, "arguments": arguments, "seed": self.seed}
