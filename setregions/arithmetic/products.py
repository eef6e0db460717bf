"""Matrix products with a bound on their error."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from setregions.arithmetic.rounding import EPS, SAFETY, TINY, column_norm_up, column_norms_up, gamma
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel
from setregions.runtime.deadline import heed_deadline

_BLOCK = 512
_SMALL = 30_000  # products, below which calling BLAS costs more than it saves


class Columns(NamedTuple):
    """An exact matrix, known as `value` to within `error[j]` in the length of column j."""

    value: Floats
    error: Floats

    def lengths(self) -> Floats:
        """Bound the length of each column, computed or exact, from above."""
        return (column_norms_up(self.value) + self.error) * SAFETY

    def times(self, matrix: Floats) -> "Columns":
        """The product with an exact matrix. Each entry is a sum of len(matrix) terms."""
        error = (self.error + gamma(len(matrix)) * self.lengths()) @ np.abs(matrix)
        return Columns(self.value @ matrix, error * SAFETY + TINY)


@intrinsic
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return types.float64(types.float64, types.float64, types.float64), emit


@kernel
def compensated(
    left: Floats, right: Floats, unit: float, value: Floats, error: Floats, lengths: Floats
) -> None:
    """The work of `accurate_entries`. `lengths` gets those of the first columns of `error`."""
    terms = left.shape[1]
    for t in range(left.shape[0]):
        for j in range(right.shape[1]):
            total = lost = size = 0.0
            for k in range(terms):
                product = left[t, k] * right[k, j]
                new = total + product
                part = new - total
                # Both parts are exactly what the product and the sum just rounded away.
                lost += fused_multiply_add(left[t, k], right[k, j], -product) + (
                    (total - (new - part)) + (product - part)
                )
                total = new
                size += abs(product)
            value[t, j] = (total + lost) / unit
            # Ogita, Rump and Oishi's Dot2 errs by u·|result| + γ²·size, plus 5·2⁻¹⁰⁷⁴ per term on
            # underflow. EPS = 2u leaves room for the rounding of this bound.
            second_order = (terms * EPS) * (terms * EPS) * (size / unit) + terms * (
                2.0**-1070 / unit
            )
            error[t, j] = EPS * abs(value[t, j]) + second_order
    for j in range(len(lengths)):
        lengths[j] = column_norm_up(error, j)


def accurate_entries(left: Floats, right: Floats, unit: float = 1.0) -> tuple[Columns, Floats]:
    """Return left·right/unit as if in twice the precision, and a bound on each entry's error.

    `unit` is a power of two.
    """
    heed_deadline()
    shape = len(left), right.shape[1]
    value, error, lengths = np.empty(shape), np.empty(shape), np.empty(shape[1])
    compensated(writable(left), writable(right), unit, value, error, lengths)
    return Columns(value, lengths), error


def accurate_product(left: Floats, right: Floats, unit: float = 1.0) -> Columns:
    """The same, with only the error of each column."""
    columns, _ = accurate_entries(left, right, unit)
    return columns


def writable(array: Any) -> Any:
    """Give kernels one array type, so that each is compiled once."""
    return array if array.flags.carray else np.array(array, order="C")


def signed_products(signs: Ints, left: Columns, right: Columns) -> tuple[Floats, Floats]:
    """Return leftᵀ·diag(s)·right for each row s of `signs`, and a bound on each entry's error."""
    (n, p), k = left.value.shape, right.value.shape[1]
    total, error = np.zeros((len(signs), p, k)), np.empty((p, k))
    a, b = writable(left.value), writable(right.value)
    if n <= _BLOCK and n * total.size < _SMALL:
        _signed_sums(writable(signs), a, b, total)
    else:
        for start in range(0, n, _BLOCK):
            heed_deadline()
            rows = slice(start, start + _BLOCK)
            if len(signs) == 1:
                total[0] += (a[rows].T * signs[0, rows]) @ b[rows]
                continue
            terms = (a[rows, :, None] * b[rows, None, :]).reshape(-1, p * k)
            total += (signs[:, rows].astype(np.float64) @ terms).reshape(total.shape)
    # A term meets one product, one block's sum and the sum of the blocks.
    relative = gamma(min(n, _BLOCK) + n // _BLOCK + 2)
    _product_errors(a, left.error, b, right.error, relative, error)
    return total, error


@kernel
def _signed_sums(signs: Ints, left: Floats, right: Floats, total: Floats) -> None:
    for j in range(left.shape[1]):
        for k in range(right.shape[1]):
            for t in range(len(left)):
                term = left[t, j] * right[t, k]
                for i in range(len(signs)):
                    total[i, j, k] += signs[i, t] * term


@kernel
def _product_errors(
    left: Floats,
    left_error: Floats,
    right: Floats,
    right_error: Floats,
    relative: float,
    out: Floats,
) -> None:
    """By Cauchy–Schwarz, the lengths of two columns bound the sum of their absolute products.

    That gives the rounding and each side's error. Row 0 holds the right lengths until it is due.
    """
    for k in range(right.shape[1]):
        out[0, k] = column_norm_up(right, k) + right_error[k]
    for j in range(left.shape[1] - 1, -1, -1):
        a = column_norm_up(left, j) + left_error[j]
        for k in range(right.shape[1]):
            out[j, k] = ((relative * a + left_error[j]) * out[0, k] + a * right_error[k]) * SAFETY
