"""Least squares in a nearly orthonormal basis, which keeps ill-conditioned data accurate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from setregions.arithmetic import exact
from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame, solve_lower
from setregions.arithmetic.products import Columns, accurate_product, signed_products
from setregions.arithmetic.rounding import (
    EPS,
    SAFETY,
    gamma,
    power_of_two_above,
    powers_of_two_above,
)

_MOST_SKEW = 2.0**-6


class Basis(NamedTuple):
    """A = X·whitener, which spans the columns of X and has AᵀA close to I."""

    whitener: Floats
    columns: Columns
    inverse_gram: Floats
    error: float
    """Bounds the spectral norm of (AᵀA)⁻¹ − inverse_gram."""
    skew: float
    """Bounds that of (AᵀA)⁻¹ − I."""


def whiten(matrix: Floats, names: Sequence[str], noun: str = "regressors") -> Basis:
    """Find a basis, and with it prove that the columns are independent."""
    if len(matrix) < matrix.shape[1]:
        raise ValueError(f"too few samples: {len(matrix)}, for {matrix.shape[1]} {noun}")
    identity = np.eye(matrix.shape[1])
    scales = powers_of_two_above(np.abs(matrix).max(axis=0))
    triangle = _triangle(matrix / scales)
    whitener = solve_lower(triangle, identity).T / scales[:, None]
    columns = accurate_product(matrix, whitener)
    grams, errors = signed_products(np.ones((1, len(matrix)), np.int8), columns, columns)
    # With AᵀA = I + E: (I + E)⁻¹ = I − E + E²(I + E)⁻¹. Sums of absolute entries bound the norms.
    blur = float(errors.sum()) + EPS * len(identity)
    skew = float(np.abs(grams[0] - identity).sum()) + blur
    if not skew <= _MOST_SKEW:
        raise ValueError(_dependence(triangle, names, noun))
    error = (blur + skew * skew / (1.0 - skew)) * SAFETY
    return Basis(whitener, columns, 2.0 * identity - grams[0], error, skew / (1.0 - skew) * SAFETY)


def independent(matrix: Floats, names: Sequence[str], noun: str) -> tuple[Floats, Basis]:
    """Drop the columns that the others span exactly, and whiten the rest."""
    try:
        return matrix, whiten(matrix, names, noun)
    except ValueError:
        kept = exact.independent_columns(exact.scaled_integers(matrix))
        if len(kept) in (0, matrix.shape[1]):
            raise
    return matrix[:, kept], whiten(matrix[:, kept], [names[j] for j in kept], noun)


def _dependence(triangle: Floats, names: Sequence[str], noun: str) -> str:
    lengths = np.linalg.norm(triangle, axis=0)
    if not lengths.all():
        zero = ", ".join(name for name, x in zip(names, lengths, strict=True) if x == 0)
        return f"the {noun} are linearly dependent: {zero} is zero in every sample; drop it"
    _, singular, directions = np.linalg.svd(triangle / lengths)
    if singular[-1] > 2.0**-30:
        return f"the {noun} are too small or too large for double precision; change their units"
    weights = np.abs(directions[singular <= max(16.0 * singular[-1], 2.0**-48)]).max(axis=0)
    involved = ", ".join(name for name, x in zip(names, weights, strict=True) if x > 2.0**-20)
    return (
        f"the {noun} are linearly dependent (exactly, or to within rounding): {involved}; "
        "the data cannot tell their parameters apart, so drop one"
    )


class Fit(NamedTuple):
    """A least-squares fit, with the frame in which its region is nearly a ball a few units wide."""

    frame: Frame
    unit: float
    """A power of two near the residuals' size."""
    exact: bool
    """Whether the residuals are no larger than the rounding of the data."""


def residual_map(data: Floats, frame: Frame, unit: float) -> Columns:
    """The matrix E with residuals/unit = E·(1, z), where `data` takes (1, θ) to the residuals."""
    return accurate_product(data, frame.homogeneous(), unit)


def least_squares(data: Floats, basis: Basis) -> Fit:
    """Fit by iterative refinement. This only proposes a frame: no proof rests on it."""
    n, d = basis.columns.value.shape
    point, residuals = np.zeros((d + 1, 1)), data[:, :1]
    point[0] = 1.0
    for _ in range(2 if basis.error < 2.0**-36 else 6):
        point[1:] += basis.whitener @ (basis.inverse_gram @ (basis.columns.value.T @ residuals))
        residuals = accurate_product(data, point).value
    noise = _root_mean_square(residuals) * math.sqrt(n / max(n - d, 1))
    rounding = gamma(d + 1) * _root_mean_square(np.abs(data) @ np.abs(point))
    scale = 0.75 * max(noise, 2.0**10 * math.sqrt(n) * rounding) or 1.0
    frame, unit = Frame(point[1:, 0], basis.whitener * scale), power_of_two_above(scale)
    if not (np.abs(frame.homogeneous()).max() < 1e280 and frame.matrix.diagonal().min() > 1e-280):
        raise ValueError(
            "the parameters are too small or too large for double precision; change units"
        )
    return Fit(frame, unit, noise <= 4.0 * rounding)


def instrumental(data: Floats, fit: Fit, instruments: Basis) -> Fit:
    """Move a fit to where the residuals' projection on the instruments is least; a proposal too."""
    n, d = len(data), len(fit.frame.origin)
    residuals = residual_map(data, fit.frame, fit.unit).value
    sums, step = instruments.columns.value.T @ residuals, np.linalg.norm(residuals[:, 1])
    centre = np.linalg.lstsq(sums[:, 1:], -sums[:, 0])[0]
    # Weak instruments stretch the region; the added rows keep the frame finite.
    triangle = _triangle(np.concatenate([sums[:, 1:] / step, np.eye(d) / math.sqrt(n)]))
    matrix = fit.frame.matrix @ solve_lower(triangle, np.eye(d)).T
    return fit._replace(frame=Frame(fit.frame.to_parameters(centre.astype(float)), matrix))


def _triangle(matrix: Floats) -> Floats:
    """The L of a QL factorisation, with a non-negative diagonal."""
    triangle = np.asarray(np.linalg.qr(matrix[:, ::-1], mode="r"))[::-1, ::-1]
    return triangle * np.copysign(1.0, triangle.diagonal())[:, None]


def _root_mean_square(column: Floats) -> float:
    scale = power_of_two_above(float(np.abs(column).max()))
    scaled = column[:, 0] / scale
    return scale * math.sqrt(scaled @ scaled / len(scaled))
