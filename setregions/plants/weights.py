"""Uncertainty weights that are proven to cover a set of plants at every frequency."""

import numpy as np
from flint import arb

from setregions.arithmetic.arrays import Floats
from setregions.plants.fitting import covering_filter
from setregions.plants.members import NEXT_STEP, Members
from setregions.plants.peaks import peak
from setregions.plants.polynomials import Family, is_stable, rational
from setregions.plants.ratios import GAIN, Ratio
from setregions.plants.spectra import Arcs

MOST_ORDER = 12  # a stable polynomial of this order has taps below 2¹⁰
_TOLERANCE = 0.08
_ANGLES = np.unique(np.append(np.geomspace(1e-4, 1.0, 70), np.linspace(0.0, 1.0, 31)))


def covering_weight(
    members: Members,
    top: Family,
    bottom: Family,
    nominal: tuple[Floats, Floats],
    order: int,
    relative: bool,
) -> tuple[Floats, Floats]:
    """The taps of a stable, minimum-phase W with |G − G₀| ≤ |W|, or ≤ |W·G₀| if `relative`."""
    if not members.guaranteed:
        raise ValueError(
            f"a weight must cover every member, but the search is incomplete; {NEXT_STEP}"
        )
    solver, (own_top, own_bottom) = members.solver, map(rational, nominal)
    error = top * own_bottom + bottom * -own_top
    scale = bottom * (own_top if relative else own_bottom)
    arcs = Arcs.at([arb.pi() * x for x in _ANGLES.tolist()])
    gains = solver.maximise(Ratio.of(solver.frame, (error, scale), arcs, [GAIN], _loosely)).upper
    if np.isfinite(gains).all():
        zeros, poles = covering_filter(np.pi * _ANGLES, gains, order)
        zeros = np.ldexp(np.rint(np.ldexp(zeros, 30)), -30)  # leaves bits for an exact scaling
        if is_stable(rational(zeros)) and is_stable(rational(poles)):
            bound = peak(solver, error * rational(poles), scale * rational(zeros), _TOLERANCE).upper
            if bound < np.inf:
                return _scaled(zeros, bound), poles
    cause = "the set has, or cannot be told from having, a pole on the unit circle"
    if relative and _has_zero_on_circle(nominal[0]):
        cause = 'the nominal model has a zero on the unit circle; try kind="additive"'
    raise ValueError(f"no weight covers this set: {cause}")


def _loosely(best: Floats) -> Floats:
    return np.where(best < 1e4 * np.median(best), best * (1.0 + _TOLERANCE), np.inf)


def _scaled(taps: Floats, bound: float) -> Floats:
    """taps·(at least `bound`). The taps have at most 43 bits, so 10 more do not round."""
    fraction, exponent = np.frexp(max(bound, 2.0**-900))  # which keeps the products from underflow
    return taps * np.ldexp(np.ceil(np.ldexp(fraction, 10)), exponent - 10)


def _has_zero_on_circle(taps: Floats) -> bool:
    return not taps.any() or bool((np.abs(np.abs(np.roots(taps)) - 1.0) < 1e-5).any())
