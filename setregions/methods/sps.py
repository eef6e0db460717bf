"""Sign-Perturbed Sums."""

from numpy.typing import ArrayLike

from setregions.arithmetic.processor import proof
from setregions.enclosures.fixed_span import FixedSpan
from setregions.enclosures.whitening import least_squares, whiten
from setregions.methods.perturbations import Seed, as_level, perturbations
from setregions.methods.rank_test import RankTest
from setregions.methods.region import Region
from setregions.models.dynamic import FIR
from setregions.models.linear import LinearModel


class SPS(Region):
    """Sign-Perturbed Sums: Z_i is the squared length of the projection of s_i∘ε(θ) on X.

    The region is star-shaped about the least-squares estimate, and holds the true parameter with
    probability exactly `confidence` if the noise is jointly symmetric and independent of X.

    Parameters
    ----------
    model : a `LinearRegression` or `FIR`.
    confidence : the level, which must equal 1 − q/m for a whole number q.
    m : the number of sums; by default the least from 100 on that gives the level.
    rng : a seed or a NumPy generator; a fresh seed by default.
    signs : m × n signs of your own, with row 0 all +1.
    tie_order : a permutation of 0…m − 1 of your own, which settles ties.
    """

    if_empty = "too few samples are informative, and the ties went against it"

    @proof
    def __init__(
        self,
        model: LinearModel,
        confidence: float = 0.95,
        *,
        m: int | None = None,
        rng: Seed = None,
        signs: ArrayLike | None = None,
        tie_order: ArrayLike | None = None,
    ) -> None:
        if not isinstance(model, LinearModel):
            raise ValueError(
                f"SPS needs a model, such as LinearRegression(X, y); got {model!r:.60}"
            )
        level = as_level(confidence)
        drawn = perturbations(model.n, level, m, rng, signs, tie_order)
        regressors = model.regressors
        basis = whiten(regressors, model.terms)
        fit = least_squares(model.data, basis)
        differences = FixedSpan(drawn.signs, regressors, basis, model.data, fit)
        test = RankTest(differences, drawn.tie_order, int(level * len(drawn.signs)))
        super().__init__(model, float(level), drawn, fit, test)
        self.q = self.m - test.highest
        source = "the input (open loop)" if isinstance(model, FIR) else "the regressors"
        self.guarantee = (
            f"The level is exact, 1 - {self.q}/{self.m}, if the model is right and the noise is "
            f"jointly symmetric about zero and independent of {source}."
        )
