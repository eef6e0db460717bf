"""The range of a frequency response over a set of plants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb

from setregions.arithmetic.arrays import Floats
from setregions.plants.peaks import Solver
from setregions.plants.polynomials import Family
from setregions.plants.ratios import DISTANCE, GAIN, HALF_TURN, LAG, LEAD, LOW_GAIN, Ratio
from setregions.plants.spectra import Arcs, Complexes, float_up

TOLERANCE = 0.007  # of the range, at each end
CEILING = 1e4  # a gain this many times the nominal is not followed further


@dataclass(frozen=True)
class Envelope:
    """Bounds on the frequency response of every member.

    Attributes
    ----------
    omega : the frequencies, in rad per time unit.
    gain, phase : k × 2 limits. Phases are in rad, about the nominal's unwrapped phase.
    nominal : the response of the estimate.
    radius : a bound on |G − nominal|.
    guaranteed : False if the bounds rest on a search that is incomplete, within no stated box.
    title : the level and the scope, in words.
    """

    omega: Floats
    gain: Floats
    phase: Floats
    nominal: Complexes
    radius: Floats
    guaranteed: bool
    title: str

    def bode(self, axes: Any = None) -> Any:
        """Draw the gain and phase bands on two matplotlib axes, new by default; return them."""
        from setregions.plants.figures import bode

        return bode(self, axes)

    plot = bode

    def nyquist(self, ax: Any = None) -> Any:
        """Draw the nominal curve with its discs; return the matplotlib axes."""
        from setregions.plants.figures import nyquist

        return nyquist(self, ax)


def response_limits(
    solver: Solver, top: Family, bottom: Family, estimate: Floats, omega: Floats, dt: float
) -> tuple[Floats, Floats, Complexes, Floats]:
    """The gain, phase, nominal and radius of an `Envelope`."""
    arcs = Arcs.at([arb(x) * dt for x in omega.tolist()])
    taps = (family.matrix @ np.append(1.0, estimate) for family in (top, bottom))
    nominal = np.divide(*(np.polyval(x[::-1], arcs.points) for x in taps))
    usable = np.where(np.isfinite(nominal), nominal, 0.0)

    def goals(best: Floats) -> Floats:
        high, low, distance, lead, lag = ends = best.reshape(5, -1)
        spreads = np.stack(
            [high + low, high + low, 2.0 * distance, 0.5 * (lead + lag), 0.5 * (lead + lag)]
        )
        wanted = (
            ends + TOLERANCE * spreads + 2.0**-36 * np.stack([high] * 3 + [np.ones_like(high)] * 2)
        )
        wanted[3:, np.maximum(lead, lag) > 0.95 * HALF_TURN] = HALF_TURN
        wanted[:, high > CEILING * np.median(high)] = np.inf
        return np.where(np.isfinite(ends), wanted, ends).ravel()

    ratio = Ratio.of(
        solver.frame, (top, bottom), arcs, [GAIN, LOW_GAIN, DISTANCE, LEAD, LAG], goals, usable
    )
    high, low, radius, lead, lag = solver.maximise(ratio).upper.reshape(5, -1)
    lead[usable == 0.0] = lag[usable == 0.0] = HALF_TURN
    radius[usable != nominal] = np.inf
    order, laps = np.argsort(omega), np.empty(len(omega))
    laps[order] = np.rint(
        (np.unwrap(np.angle(usable[order])) - np.angle(usable[order])) / (2.0 * np.pi)
    )
    phase = []
    for z, lap, ahead, behind in zip(usable.tolist(), laps.tolist(), lead, lag, strict=True):
        below_cut = z.imag == 0.0 and z.real < 0.0 and np.signbit(z.imag)  # Arb has no −0
        middle = arb.atan2(arb(z.imag), arb(z.real)) + 2 * (lap - int(below_cut)) * arb.pi()
        phase.append([-float_up(_angle(behind) - middle), float_up(middle + _angle(ahead))])
    return np.stack([0.0 - low, high], axis=1), np.array(phase), nominal, radius


def _angle(turn: float) -> arb:
    """From the diamond's measure to radians."""
    size = arb(min(abs(float(turn)), HALF_TURN))
    angle = arb.atan2(size if abs(turn) <= 1.0 else 2 - size, 1 - size)
    return angle if turn >= 0.0 else -angle
