"""Catch past outputs among the regressors, where they would void the confidence level."""

from collections.abc import Sequence

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.compiler.compiled import kernel
from setregions.arithmetic.products import writable

_LONGEST_LAG = 1000


@kernel
def _delay(X: Floats, column: int, y: Floats) -> int:
    """The least lag at which the column is y or −y, or 0 if there is none."""
    for lag in range(1, min(len(y) // 2, _LONGEST_LAG) + 1):
        same = opposite = True
        t = lag
        while t < len(y) and (same or opposite):
            same &= X[t, column] == y[t - lag]
            opposite &= X[t, column] == -y[t - lag]
            t += 1
        if same or opposite:
            return lag
    return 0


def refuse_delayed_output(
    X: Floats, y: Floats, terms: Sequence[str], noun: str = "regressor", remedy: str = "use ARX"
) -> None:
    """Raise if a column repeats y with a delay, in a way that chance or a trend cannot explain."""
    X, y = writable(X), writable(y)
    for column, term in enumerate(terms):
        lag = _delay(X, column, y)
        if lag and _is_telling(y[:-lag]):
            raise ValueError(
                f"the {noun} {term!r} (column {column + 1}) is y delayed by {lag} sample(s); "
                f"lagged outputs as fixed {noun}s void the confidence level, so {remedy}"
            )


def _is_telling(values: Floats) -> bool:
    irregular = np.count_nonzero(np.diff(values, 2))
    return int(irregular) >= (2 if len(np.unique(values)) > 3 else 16)
