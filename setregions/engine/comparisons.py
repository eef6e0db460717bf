"""What the engine is given: functions whose signs matter, and how many must be positive.

A comparison *holds* where its function is positive. Comparisons come in groups, and a point is a
member when at least `need[g]` of them hold in every group g.

Each function is enclosed by one row of a table. With δ = z − centre, it differs from
value + gradient·δ + δᵀ·hessian·δ by at most remainder + noise·(1 + ‖δ‖₁)².
"""

from typing import NamedTuple

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.rounding import SAFETY, TINY, gamma

# The columns of a row. After the scalars come four d-vectors, then the d × d hessian.
GROUP, NUMBER, REMAINDER, NOISE, VALUE, VECTORS = range(6)
CENTRE, GRADIENT, BEND_LOW, BEND_HIGH, HESSIAN = range(5)


def quadratic_rows(forms: Floats, noise: Floats | float) -> Floats:
    """Enclose functions that are within noise·‖x‖₁² of xᵀ·form·x, where x = (1, z)."""
    count, d = len(forms), forms.shape[1] - 1
    symmetric = 0.5 * (forms + forms.transpose(0, 2, 1))
    hessian = symmetric[:, 1:, 1:]
    rows = _blank_rows(count, d)
    vectors = rows[:, VECTORS:].reshape(count, HESSIAN + d, d)
    rows[:, VALUE] = symmetric[:, 0, 0]
    vectors[:, GRADIENT] = 2.0 * symmetric[:, 0, 1:]
    vectors[:, HESSIAN:] = hessian
    # As 2|xy| ≤ x² + y², xᵀ·hessian·x lies between Σ bend_low·x² and Σ bend_high·x².
    diagonal = hessian.diagonal(axis1=1, axis2=2)
    others = np.abs(hessian).sum(axis=2) - np.abs(diagonal)
    vectors[:, BEND_LOW] = np.minimum(diagonal - others, 0.0)
    vectors[:, BEND_HIGH] = np.maximum(diagonal + others, 0.0)
    # Every bound that the engine derives from a row is a sum of terms that add up to at most
    # d·largest·(1 + ‖δ‖₁)² in absolute value.
    largest = np.abs(forms).max(axis=(1, 2))
    rows[:, NOISE] = (noise + d * gamma(_operations(d)) * largest + TINY) * SAFETY
    return rows


def linear_rows(values: Floats, gradients: Floats, radius: Floats) -> Floats:
    """Enclose value + gradient·z for |z| ≤ 2·radius; each value may be off by one rounding."""
    count, d = gradients.shape
    rows = _blank_rows(count, d)
    rows[:, VALUE] = values
    rows[:, VECTORS + GRADIENT * d :][:, :d] = gradients
    sizes = np.abs(values) + 2.0 * np.abs(gradients) @ radius
    rows[:, REMAINDER] = gamma(_operations(d) + 1) * sizes + TINY
    return rows


def _blank_rows(count: int, d: int) -> Floats:
    return np.zeros((count, VECTORS + (HESSIAN + d) * d))


def _operations(d: int) -> int:
    """The longest chain of roundings between a row and a verdict or cut."""
    return 4 * d + 12


class Comparisons(NamedTuple):
    """A rule for membership."""

    table: Floats
    """Row k encloses comparison number k everywhere."""
    live: Ints
    """The comparisons that are not settled in advance, sorted by group."""
    need: Ints
    """How many of each group's live comparisons must hold."""

    @classmethod
    def at_least(cls, need: int, rows: Floats, live: Ints | None = None) -> "Comparisons":
        """One group; takes over `rows`."""
        numbers = np.arange(len(rows), dtype=np.int32)
        rows[:, GROUP], rows[:, NUMBER] = 0, numbers
        chosen = numbers if live is None else live.astype(np.int32)
        return cls(rows, chosen, np.array([need], np.int32))

    def intersect(self, other: "Comparisons") -> "Comparisons":
        """The rule of the points that meet both rules."""
        shifted = other.table.copy()
        shifted[:, GROUP] += len(self.need)
        shifted[:, NUMBER] += len(self.table)
        return Comparisons(
            np.concatenate([self.table, shifted]),
            np.concatenate([self.live, other.live + np.int32(len(self.table))]),
            np.concatenate([self.need, other.need]),
        )
