"""Sign-Perturbed Sums."""

import functools
import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.whitening import Basis, Fit, independent, least_squares, whiten
from setregions.enclosures.differences import Differences
from setregions.enclosures.quadratic.fixed_span import FixedSpan, PerturbedSpans
from setregions.enclosures.separable.form import SeparableTest
from setregions.enclosures.taylor.differences import LocalDifferences
from setregions.enclosures.taylor.resimulation import Resimulation
from setregions.enclosures.taylor.traced import GradientProjection
from setregions.methods.assumptions import Symmetric, SymmetricInput
from setregions.methods.method import SignMethod, as_model
from setregions.methods.perturbations import Seed, Signs
from setregions.models.base import Model, SignalModel
from setregions.models.dynamic import DynamicModel
from setregions.models.linear import LinearModel, as_linear
from setregions.runtime.arguments import as_positive, as_whole
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.guards import cached_in_standard_state, standard_fp_state

_MOST_SEPARABLE_SIGNS = 1 << 24  # that search holds them as doubles


class SPS(SignMethod):
    """Sign-Perturbed Sums: Z_i is the squared projection of s_i∘ε(θ) on the regressors.

    Lagged outputs among them are simulated again from θ and the perturbed residuals. The region
    holds the least-squares estimate; without lagged outputs it is star-shaped about it.

    >>> sr.SPS(model, confidence=0.9, rng=1).contains([0.7, 0.3])
    True

    Parameters
    ----------
    model : any model.
    confidence : the level, which must equal 1 − q/m for a whole number q.
    m : the number of sums; by default the least from 100 on that gives the level.
    rng : a seed or a NumPy generator; a fresh seed by default.
    signs : m × n signs of your own, with row 0 all +1.
    tie_order : a permutation of 0…m − 1 of your own, which settles ties.
    block : draw one sign for each block of this many samples, for correlated noise.
    ridge : λ; appends the rows √λ·I with target 0 and sign +1, except for the offset.
    perturb : "input" flips the signs of an FIR model's input instead, one for each input sample.
        The input must then be symmetric, and the noise may be anything.
    """

    if_empty = "too few samples are informative, and the ties went against it"

    @standard_fp_state
    def __init__(
        self,
        model: Model,
        confidence: float = 0.95,
        *,
        m: int | None = None,
        rng: Seed = None,
        signs: ArrayLike | None = None,
        tie_order: ArrayLike | None = None,
        block: int | None = None,
        ridge: float | None = None,
        perturb: Literal["noise", "input"] = "noise",
    ) -> None:
        model, block = as_model(model, "SPS"), 1 if block is None else as_whole(block, "block", 1)
        ridge = as_positive(ridge, "ridge") if ridge else None
        flipped = _flipped_input(model, perturb)
        model.require_simulation("SPS")
        n = len(flipped.u) if flipped else model.n
        blocks = model.blocks(block, flipped is not None) if block > 1 else None
        draw = Signs(model, confidence, m, rng, signs, tie_order, block=block, n=n, blocks=blocks)
        if isinstance(model, LinearModel):
            differences, fit = _linear(model, draw.signs, ridge, flipped)
        else:
            assert isinstance(model, SignalModel)
            if ridge:
                as_linear(model, "SPS with ridge")
            formula = GradientProjection(
                model.projection_signals, model.sources, not model.noise_order
            )
            formula.switches, formula.nonlinear = model.has_kinks, model.nonlinear
            differences, fit = LocalDifferences(formula, draw.signs), model.fit
        assumption = (
            SymmetricInput(np.nan_to_num(flipped.u), block) if flipped else Symmetric(block)
        )
        options = {"block": block, "ridge": ridge, "perturb": perturb}
        self._test = draw.test(differences)
        super().__init__(model, draw, [self._test], assumption, fit, **options)

    @cached_in_standard_state
    def separable(self) -> SeparableTest | None:
        if not isinstance(self.model, SignalModel) or self.signs.size > _MOST_SEPARABLE_SIGNS:
            return None
        form, (rows, need) = self.model.separable_form(), self._test.one_sided()
        if form is None or not 0 < need <= len(rows):
            return None
        return SeparableTest(form, self.signs[[0, *rows]], need)

    @cached_in_standard_state
    def vanished(self) -> bool:
        # On a linear model Z_0 is 0 at the estimate, and many signs leave no ties: its rank is 1.
        outputs = self.model.y[self.model.times]
        is_long = np.count_nonzero(outputs) > 1000 * self.options["block"]
        return not (is_long and isinstance(self.model, LinearModel)) and super().vanished


def _linear(
    model: LinearModel, signs: Ints, ridge: float | None, flipped: DynamicModel | None
) -> tuple[Differences, Fit]:
    penalty, data, rows = _penalty_rows(model, ridge), model.data, signs
    if ridge:  # in front, where they leave a simulation at rest
        data = np.concatenate([np.insert(-penalty, 0, 0.0, axis=1), data])
        rows = np.concatenate([np.ones((len(rows), len(penalty)), np.int8), rows], axis=1)
    regressors = -data[:, 1:]
    basis = whiten(regressors, model.terms) if ridge else model.basis
    fit = least_squares(data, basis) if ridge else model.fit
    if flipped is not None:
        span_of = functools.partial(_input_span, flipped, signs, penalty)
        return PerturbedSpans(len(rows), span_of, data, fit), fit
    if model.na:
        restarts = (len(penalty) + model.restarts).tolist()
        formula = Resimulation(data, model.na, basis.whitener, fit.unit, restarts)
        return LocalDifferences(formula, rows), fit
    return FixedSpan(rows, regressors, basis, data, fit), fit


def _flipped_input(model: Model, perturb: str) -> DynamicModel | None:
    if perturb not in ("noise", "input"):
        raise ValueError(f'perturb must be "noise" or "input", not {perturb!r}')
    if perturb == "noise":
        return None
    if not isinstance(model, DynamicModel) or model.na or not model.inputs:
        raise ValueError(
            'perturb="input" keeps its level only for an FIR model; for this one use plain SPS '
            "(no --perturb), with block= (--block) if the noise is correlated"
        )
    return model


def _input_span(
    model: DynamicModel, signs: Ints, penalty: Floats, row: int
) -> tuple[Floats, Basis]:
    regressors = model.input_regressors(signs[row, :, None] * model.u)
    return independent(np.concatenate([penalty, regressors]), model.terms, "perturbed regressors")


def _penalty_rows(model: LinearModel, ridge: float | None) -> Floats:
    """Rows that act exactly as √λ·I does: multiples of I whose squares add up to λ."""
    d = len(model.names)
    if not ridge:
        return np.empty((0, d))
    whole, denominator = ridge.as_integer_ratio()
    half = denominator.bit_length() // 2
    whole, roots = whole * 4**half // denominator, []
    while whole:
        spare = max(whole.bit_length() - 104, 0) // 2  # keeps the root within a double
        root = math.isqrt(whole) >> spare << spare
        roots.append(math.ldexp(root, -half))
        whole -= root * root
    offset = model.offset_index
    identity = np.eye(d)[[j != offset for j in range(d)]]
    return np.concatenate([root * identity for root in roots])
