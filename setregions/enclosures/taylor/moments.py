"""The inner products of Taylor models: all that a projection or a correlation needs of the data."""

from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.rounding import TINY, gamma
from setregions.arithmetic.signals.taylor import Taylor
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.compiler.lanes import WIDTH, add_product, every, lane_sum, stretch
from setregions.runtime.deadline import heed_deadline

_CHUNK = 1024  # samples that stay in the cache while all members use them


class Moments(NamedTuple):
    """A batch of Gram matrices, over all coefficients of several signals."""

    grams: Floats
    starts: Ints
    """Signal j has the rows from starts[j] up to starts[j + 1]."""
    errors: Floats
    """For each member and signal, a bound on the length of its remainder."""
    lengths: Floats
    """For each member and row, a bound on the coefficient's length."""
    rounding: float
    """An entry errs by at most this, times the lengths of its row and column."""

    @classmethod
    def of(cls, signals: list[Taylor]) -> "Moments":
        parts = [signal.factors() for signal in signals]
        starts = np.cumsum([0, *(coefficients.shape[1] for coefficients, _, _ in parts)])
        coefficients, rows, _ = parts[0]
        grams, weights = np.zeros((len(rows), starts[-1], starts[-1])), np.empty(_CHUNK)
        used = np.empty((2, starts[-1]), np.int64)
        widest_last = np.argsort(np.diff(starts), kind="stable").tolist()
        for place, j in enumerate(widest_last):
            for k in widest_last[: place + 1]:
                heed_deadline()
                _inner_products(parts[j], parts[k], starts[j], starts[k], weights, used, grams)
        rounding = gamma(coefficients.shape[2] + 4)  # a sum over the samples, and Cauchy–Schwarz
        lengths = np.sqrt(grams.diagonal(axis1=1, axis2=2)) * (1.0 + rounding) + TINY
        errors = np.array([signal.error[signal.rows(True)] for signal in signals]).T.copy()
        return cls(grams, starts, errors, lengths, rounding)

    @classmethod
    def joined(cls, parts: list["Moments"]) -> "Moments":
        """A signal may have a lower degree in some batches, as the reference's has."""
        starts = np.cumsum([0, *np.max([np.diff(x.starts) for x in parts], axis=0)])
        grams, _, errors, lengths, _ = zip(*(x._padded(starts) for x in parts), strict=True)
        join = np.concatenate
        return cls(join(grams), starts, join(errors), join(lengths), parts[0].rounding)

    def _padded(self, starts: Ints) -> "Moments":
        """With zeros for the further coefficients."""
        if starts[-1] == self.starts[-1]:
            return self
        own = np.arange(self.starts[-1]) + (starts - self.starts)[:-1].repeat(np.diff(self.starts))
        lengths = np.full((len(self.grams), starts[-1]), TINY)
        grams = np.zeros((*lengths.shape, starts[-1]))
        grams[:, own[:, None], own], lengths[:, own] = self.grams, self.lengths
        return self._replace(grams=grams, starts=starts, lengths=lengths)


@kernel
def _inner_products(
    left_factors: tuple[Floats, Ints, Ints],
    right_factors: tuple[Floats, Ints, Ints],
    top: int,
    side: int,
    weights: Floats,
    used: Ints,
    out: Floats,
) -> None:
    """Fill one block of each Gram matrix, and its mirror image, three entries at a time."""
    (left, left_rows, left_signs), (right, right_rows, right_signs) = left_factors, right_factors
    (_, high, n), wide = left.shape, right.shape[1]
    for start in range(0, n, _CHUNK):
        own = weights[: min(_CHUNK, n - start)]
        for t in range(len(own)):
            own[t] = 1.0
        was_plain = True
        for m in range(len(out)):
            gram, i, j, plain = out[m], left_rows[m], right_rows[m], True
            if len(left_signs) or len(right_signs):
                plain = _weigh(left_signs, right_signs, m, start, own)
            # A copy takes over all chunks so far, so with signs only the first can be shared.
            shared = m > 0 and i == left_rows[m - 1] and j == right_rows[m - 1]
            shared, was_plain = shared and plain and was_plain, plain
            shared &= start == 0 or not (len(left_signs) or len(right_signs))
            if shared:
                for a in range(top, top + high):
                    for b in range(side, side + wide):
                        gram[a, b] = gram[b, a] = out[m - 1, a, b]
                continue
            count = _nonzero_rows(left[i], start, len(own), used[0])
            others = _nonzero_rows(right[j], start, len(own), used[1])
            for a in range(0, count, 3):
                rows = used[0, a], used[0, min(a + 1, count - 1)], used[0, min(a + 2, count - 1)]
                for b in range(min(a + 3, count) if top == side else others):
                    signal = right[j, used[1, b], start : start + len(own)]
                    if plain:  # a constant, so that this loop is compiled without the weights
                        sums = _three_sums(left[i], rows, start, signal, own, False)
                    else:
                        sums = _three_sums(left[i], rows, start, signal, own, True)
                    for k in range(min(3, count - a)):
                        row, column = top + rows[k], side + used[1, b]
                        if top != side or column <= row:
                            gram[row, column] = gram[column, row] = gram[row, column] + sums[k]


@kernel
def _nonzero_rows(signal: Floats, start: int, length: int, rows: Ints) -> int:
    """List the coefficients that do not vanish here, as those of a linear parameter's square do."""
    count = 0
    for row in range(len(signal)):
        for t in range(0, length, WIDTH):
            if not every(stretch(signal, row * signal.shape[1] + start + t, length - t) == 0.0):
                rows[count] = row
                count += 1
                break
    return count


@kernel
def _weigh(left: Ints, right: Ints, member: int, start: int, weights: Floats) -> bool:
    """Fill `weights` with the product of the signs that there are; is it 1 throughout?"""
    a, b = (left, right) if len(left) else (right, left)
    x, y, others = a[member, start:], (b if len(b) else a)[member, start:], 0
    for t in range(len(weights)):
        weights[t] = x[t] * (y[t] if len(b) else 1)
        others += weights[t] != 1.0
    return others == 0


@kernel
def _three_sums(
    left: Floats, rows: Any, start: int, right: Floats, weights: Floats, weighted: bool
) -> tuple[float, float, float]:
    """More sums at once would not fit into the registers of AVX2."""
    n, whole = left.shape[1], len(right) // WIDTH * WIDTH
    i, j, k = rows[0] * n + start, rows[1] * n + start, rows[2] * n + start
    rest = len(right) - whole
    x = stretch(right, whole, rest) * stretch(weights, whole, rest)  # exact
    a, b = x * stretch(left, i + whole, rest), x * stretch(left, j + whole, rest)
    c = x * stretch(left, k + whole, rest)
    for t in range(0, whole, WIDTH):
        x = stretch(right, t, WIDTH)
        if weighted:
            x = x * stretch(weights, t, WIDTH)
        a = add_product(a, x, stretch(left, i + t, WIDTH))
        b = add_product(b, x, stretch(left, j + t, WIDTH))
        c = add_product(c, x, stretch(left, k + t, WIDTH))
    return lane_sum(a), lane_sum(b), lane_sum(c)
