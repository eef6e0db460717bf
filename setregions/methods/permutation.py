"""The permutation test, for exchangeable noise."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.whitening import least_squares, whiten
from setregions.enclosures.quadratic.other_quadrics import Permuted
from setregions.methods.assumptions import Exchangeable
from setregions.methods.method import Method, as_model
from setregions.methods.perturbations import Draw, Seed
from setregions.models.linear import LinearModel, as_exogenous, lost_offset
from setregions.runtime.arrays import Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.guards import standard_fp_state
from setregions.runtime.sizes import check_rows

_DRAWS_AT_ONCE = 1 << 16


class Permutation(Method):
    """Z_i is the squared projection of the permuted residuals on X. The noise may be skewed.

    A permutation cannot see an offset, so that is dropped from θ.

    >>> sr.Permutation(model, rng=1).permutations.shape
    (100, 50)

    Parameters
    ----------
    permutations : m × n indices of your own, with row 0 the identity. Row i gives
        ε[permutations[i]].

    The others are those of `SPS`.
    """

    @standard_fp_state
    def __init__(
        self,
        model: LinearModel,
        confidence: float = 0.95,
        *,
        m: int | None = None,
        rng: Seed = None,
        permutations: ArrayLike | None = None,
        tie_order: ArrayLike | None = None,
    ) -> None:
        model = as_exogenous(as_model(model, "Permutation"), "Permutation")
        kept, offset = model.without_offset("Permutation"), model.offset_index
        orders = None if permutations is None else _checked(permutations, model.n, m)
        draw = Draw(confidence, m if orders is None else len(orders), rng, tie_order)
        check_rows(draw.m, model.n, len(model.names), 4)
        # With the offset last, the frame of the other parameters is the leading part of the whole.
        order = kept if offset is None else [*kept, offset]
        data, basis, fit, d = model.data, model.basis, model.fit, len(kept)
        if order != sorted(order):
            data = data.take([0, *(1 + j for j in order)], axis=1)
            basis = whiten(-data[:, 1:], [model.terms[j] for j in order])
            fit = least_squares(data, basis)
        fit = fit._replace(frame=Frame(fit.frame.origin[:d], fit.frame.matrix[:d, :d].copy()))
        if orders is None:
            # Skip the bits that other methods take for signs, so that a seed keeps its meaning.
            draw.generator.bit_generator.random_raw(-(-draw.m * model.n // 64), output=False)
            orders = _drawn(draw.generator, draw.m, model.n)
        self.permutations = draw.perturbations = orders
        sums = Permuted(orders, data[:, 1:], basis, data[:, : 1 + d], fit, offset is not None)
        super().__init__(model, draw, [draw.test(sums)], Exchangeable(), fit, permutations=orders)
        self.names, self.terms = [model.names[j] for j in kept], [model.terms[j] for j in kept]

    @property
    def remarks(self) -> list[str]:
        dropped = len(self.names) < len(self.model.names)
        own = [lost_offset(self.model, "A permutation")] * dropped
        alike = "Permutations mix the experiments, so all need the same distribution of the noise."
        return super().remarks + own + [alike] * (self.model.experiments > 1)


def _drawn(generator: np.random.Generator, m: int, n: int) -> Ints:
    """The identity, and m − 1 uniform permutations.

    With all its draws made first, a long shuffle waits for memory far less than NumPy's does.
    """
    orders, rows = np.empty((m, n), np.int32), 1 + (_DRAWS_AT_ONCE - 1) // n
    orders[0] = np.arange(n)
    for first in range(1, m, rows):
        block = orders[first : first + rows]
        for start in range(0, n, _DRAWS_AT_ONCE):  # in one step, unless the block is one row
            own = slice(start, start + _DRAWS_AT_ONCE)
            block[:, own] = generator.integers(
                orders[0, own] + 1, size=block[:, own].shape, dtype=np.int32
            )
        _shuffle(block)
    return orders


@kernel
def _shuffle(rows: Ints) -> None:
    """Fisher–Yates, inside out: entry t holds the place, from 0 to t, at which t comes in."""
    for i in range(len(rows)):
        for t in range(rows.shape[1]):
            place = rows[i, t]
            rows[i, t] = rows[i, place]
            rows[i, place] = t


def _checked(permutations: Any, n: int, m: int | None) -> Ints:
    array = np.asarray(permutations)
    if array.ndim != 2 or array.shape[1] != n or len(array) < 2 or m not in (None, len(array)):
        raise ValueError(f"permutations must be {m or 'm'} × {n}, but its shape is {array.shape}")
    if not ((np.sort(array, axis=1) == np.arange(n)).all() and (array[0] == np.arange(n)).all()):
        raise ValueError(f"each row of permutations must reorder 0…{n - 1}, and row 0 keep them")
    return array.astype(np.int32)
