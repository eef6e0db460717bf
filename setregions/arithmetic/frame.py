"""The map between paving coordinates z and parameters θ, with its rounding error."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from setregions.arithmetic.cholesky import forward
from setregions.arithmetic.products import writable
from setregions.arithmetic.rounding import EPS, SAFETY, gamma, powers_of_two_above
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.compiler.compiled import kernel


@kernel
def _substitute(matrix: Floats, origin: Floats, rows: Floats) -> None:
    for k in range(len(rows)):
        for j in range(len(matrix)):
            rows[k, j] -= origin[j]
        forward(matrix, len(matrix), rows[k])


def solve_lower(matrix: Floats, rows: Floats, origin: Floats | None = None) -> Floats:
    """Solve matrix·x = b − origin for each row b of `rows`; `matrix` is lower triangular."""
    solution = np.array(rows, order="C", ndmin=2)
    origin = np.zeros(len(matrix)) if origin is None else origin
    _substitute(writable(matrix), writable(origin), solution)
    return solution.reshape(rows.shape)


def homogeneous(points: Floats) -> Floats:
    """A column (1, θ) for each row θ."""
    columns = np.empty((1 + points.shape[1], len(points)))
    columns[0], columns[1:] = 1.0, points.T
    return columns


class Frame(NamedTuple):
    """θ = origin + matrix·z, exactly. The matrix is lower triangular, with a positive diagonal.

    So the first parameters, which are a model's poles, depend on the first coordinates only.
    """

    origin: Floats
    matrix: Floats

    def to_parameters(self, z: Floats) -> Floats:
        """Map rows of z to θ, to within `rounding`."""
        return self.origin + z @ self.matrix.T

    def to_frame(self, theta: Floats) -> Floats:
        """Map rows of θ to z, to within `rounding`."""
        return solve_lower(self.matrix, theta, self.origin)

    def radius(self, spread: Floats) -> Floats:
        """Bound |z| over all θ within `spread` of the origin.

        The inverse of the comparison matrix bounds |matrix⁻¹| (Higham, theorem 8.12), and solving
        with it only adds and multiplies non-negative numbers.
        """
        comparison = -np.abs(self.matrix)
        comparison.flat[:: len(comparison) + 1] *= -1.0
        return solve_lower(comparison, spread) * SAFETY

    def rounding_in_parameters(self, size: Floats) -> Floats:
        """Bound how far either map moves a point with |z| ≤ `size`, in units of θ.

        Each θ_j is a sum of d + 1 terms. Substitution is exact for a matrix within d roundings
        of this one (Higham, theorem 8.5), after one rounded subtraction.
        """
        d = len(self.origin)
        relative = gamma(d + 1) * (size @ np.abs(self.matrix).T) + EPS * np.abs(self.origin)
        underflow = 2.0**-1070 * (d + self.matrix.diagonal())
        return relative + underflow

    def rounding(self, size: Floats) -> Floats:
        """The same bound in units of z."""
        return self.radius(self.rounding_in_parameters(size))

    def led_by(self, parameters: Sequence[int]) -> "Frame":
        """About the same frame, turned so that these parameters depend on the first axes only."""
        order = [*dict.fromkeys([*parameters, *range(len(self.origin))])]
        if order == sorted(order):
            return self
        scales = powers_of_two_above(np.abs(self.matrix).max(axis=1, keepdims=True))
        lower = np.linalg.qr((self.matrix / scales)[order].T).R.T
        return _Reordered(
            self.origin, (lower * np.sign(lower.diagonal()))[np.argsort(order)] * scales
        )

    def homogeneous(self) -> Floats:
        """The matrix that takes (1, z) to (1, θ)."""
        result = np.eye(len(self.origin) + 1)
        result[1:, 0], result[1:, 1:] = self.origin, self.matrix
        return result

    def volume(self, lower: float, upper: float) -> tuple[float, float]:
        """Turn bounds on a volume in z into bounds on that volume in θ."""
        parts = [math.frexp(entry) for entry in self.matrix.diagonal().tolist()]
        fraction, exponent = math.prod(p[0] for p in parts), sum(p[1] for p in parts)
        error = gamma(len(parts) + 3)  # the products here; ldexp rounds only out of range
        low = float(np.ldexp(lower * fraction * (1.0 - error), exponent))
        high = float(np.ldexp(upper * fraction * (1.0 + error), exponent))
        return math.nextafter(low, 0.0), math.nextafter(high, math.inf) if upper else 0.0


class _Reordered(Frame):
    """A frame whose matrix is lower triangular once its rows are sorted."""

    def _sorted(self) -> tuple[Frame, Ints]:
        order = np.argsort(-(self.matrix[:, ::-1] != 0.0).argmax(axis=1))
        return Frame(self.origin[order], self.matrix[order]), order

    def to_frame(self, theta: Floats) -> Floats:
        frame, order = self._sorted()
        return frame.to_frame(theta[..., order])

    def radius(self, spread: Floats) -> Floats:
        frame, order = self._sorted()
        return frame.radius(spread[..., order])

    def rounding_in_parameters(self, size: Floats) -> Floats:
        frame, order = self._sorted()
        return frame.rounding_in_parameters(size)[..., np.argsort(order)]

    def volume(self, lower: float, upper: float) -> tuple[float, float]:
        return self._sorted()[0].volume(lower, upper)
