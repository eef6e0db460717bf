"""A test for the transient that a wrong initial state leaves in the residuals.

It is the likelihood ratio against a free initial state, for Student's t noise whose scale and
degrees of freedom are fitted, so that an outlier in the first samples is not taken for a transient.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, solve_toeplitz, solve_triangular, toeplitz
from scipy.linalg.lapack import dtbtrs

from setregions.runtime.arrays import Floats

_FREEDOMS = (1.0, 2.0, 4.0, 8.0, 16.0, 64.0)
_REFITS, _WHITENING_LAGS, _FEWEST, _EARLY = 12, 3, 8, 40
_PENALTY = 1e30  # in place of a residual that overflows, as the optimiser needs a finite one


def transient_columns(taps: dict[str, Floats], input_lag: int, n: int) -> Floats:
    """Columns that span what any initial state adds to the residuals; NaN if 1/C grows."""
    a, c, d, f = (taps[letter] for letter in "acdf")
    count = max(max(len(a) + len(f) - 2, input_lag) + len(d) - 1, len(c) + len(f) - 2)
    if np.abs(np.roots(c)).max(initial=0.0) > 1.0:
        return np.full((n, count), np.nan)
    bands = np.convolve(c, f)[:, None].repeat(n, axis=1)  # as lfilter, which is slow to import
    return np.asarray(dtbtrs(bands, np.eye(n, count), uplo="L")[0])


def fit_with_free_start(
    residuals: Callable[[Floats], Floats],
    transients: Callable[[Floats], Floats],
    starts: list[Floats],
) -> Floats:
    """Least squares with the initial state projected out. The first start is the fallback."""
    from scipy.optimize import least_squares

    def left(theta: Floats) -> Floats:
        errors, columns = residuals(theta), transients(theta)
        if not np.isfinite(errors @ errors + np.square(columns).sum()):
            return np.full(len(errors), _PENALTY)
        return _less(errors, columns)

    best = min(starts, key=lambda theta: float(np.square(left(theta)).sum()))
    size = float(np.linalg.norm(left(best))) or 1.0
    found = least_squares(lambda x: left(x) / size, best, x_scale="jac", ftol=1e-4, max_nfev=25)
    return np.asarray(found.x)


def transient_p_value(residuals: Floats, gradient: Floats, transients: Floats, lead: int) -> float:
    """Test all the transients and, as a long delay dilutes that test, the first `lead` alone."""
    from scipy.special import chdtrc

    (n, d), count = gradient.shape, transients.shape[1]
    data = np.column_stack([residuals, gradient, transients])
    if not np.isfinite(data).all():
        return 1.0
    data /= np.abs(data).max(axis=0).clip(1e-300)
    sizes = [size for size in sorted({lead, count}) if 0 < size <= n - d - _FEWEST]
    if not sizes:
        return 1.0
    data = data[:, : 1 + d + sizes[-1]]
    data = _whitened(data, _less(data[:, 0], data[:, 1:]))
    noise = np.abs(_less(data[:, 0], data[:, 1:]))
    scale = float(np.quantile(noise, 0.9)) + 1e-14
    floor, squares = 0.05 * scale, noise.clip(0.05 * scale, 2.0 * scale) ** 2
    # The noise may be larger at first, and the fitted parameters make the ratio too large.
    early = squares[sizes[-1] :][:_EARLY].mean() / squares.mean()
    discount = max(1.0 - 2.0 * (d + sizes[-1] + 1) / n, 0.25) / max(float(early), 1.0)
    (stated, _), least = _likelihood(data[:, 0], data[:, 1 : 1 + d], floor), 1.0
    for size in sizes:
        free, freedom = _likelihood(data[:, 0], data[:, 1 : 1 + d + size], floor)
        # An outlier gains (ν + 1)/ν times the logarithm of its rarity.
        ratio = 2.0 * (free - stated) * freedom / (freedom + 1.0) * discount
        least = min(least, len(sizes) * float(chdtrc(size, max(ratio, 0.0))))
    return least


def _less(values: Floats, columns: Floats, weights: Floats | None = None) -> Floats:
    """What weighted least squares on the columns leaves of the values."""
    roots = np.ones(len(values)) if weights is None else np.sqrt(weights)
    return values - columns @ np.linalg.lstsq(columns * roots[:, None], values * roots)[0]


def _whitened(data: Floats, noise: Floats) -> Floats:
    """Undo a clear serial correlation, as that of a stationary autoregression."""
    limit, p = 3.0 * np.quantile(np.abs(noise), 0.9), _WHITENING_LAGS
    noise = noise.clip(-limit, limit)
    sums = np.array([noise[lag:] @ noise[: len(noise) - lag] for lag in range(p + 1)])
    if np.abs(sums[1:]).max() <= 2.5 * sums[0] / math.sqrt(len(noise)):
        return data
    taps = solve_toeplitz(sums[:-1], sums[1:])
    scaled = np.append(1.0, -taps) / math.sqrt(sums[0] - taps @ sums[1:])
    white = np.apply_along_axis(np.convolve, 0, data, scaled)[: len(data)]
    white[:p] = solve_triangular(cholesky(toeplitz(sums[:-1]), lower=True), data[:p], lower=True)
    return np.asarray(white * math.sqrt(sums[0]))


def _likelihood(values: Floats, columns: Floats, floor: float) -> tuple[float, float]:
    """The largest log-likelihood of a regression with t noise, and its degrees of freedom."""
    errors, found = _less(values, columns), []
    variance = max(float(errors @ errors) / len(errors), floor**2)
    for nu in reversed(_FREEDOMS):  # each fit starts from the one with lighter tails
        for _ in range(_REFITS):
            weights = (nu + 1.0) / (nu + errors**2 / variance)
            errors, before = _less(errors, columns, weights), variance
            variance = max(float(weights @ errors**2 / weights.sum()), floor**2)
            if abs(variance - before) < 2e-3 * before:
                break
        each = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - math.log(nu * variance) / 2
        misfit = (nu + 1) / 2 * float(np.log1p(errors**2 / (nu * variance)).sum())
        found.append((len(errors) * each - misfit, nu))
        if found[-1] < max(found):
            break
    return max(found)
