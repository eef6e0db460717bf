"""The largest |N/D| over all members and all frequencies, also between the sampled ones."""

from typing import NamedTuple, Protocol

import numpy as np
from flint import arb

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.paving.extremes import Extremes
from setregions.plants.polynomials import Family
from setregions.plants.ratios import GAIN, Ratio
from setregions.plants.spectra import Arcs

_MOST_ARCS = 20_000
_PI_UP = 3.1415927
# A peak this many times that of the estimate counts as infinite.
CEILING = 1e6


class Solver(Protocol):
    """A paving, or `Slices`."""

    frame: Frame

    def maximise(self, objective: Ratio) -> Extremes: ...


class Peak(NamedTuple):
    upper: float
    best: float
    witness: Floats
    angle: float
    """Where the witness reaches `best`, in half turns."""


def peak(solver: Solver, top: Family, bottom: Family, tolerance: float) -> Peak:
    """Halve arcs until they suit the members found so far, then bound them over all."""
    edges = np.unique(np.concatenate([np.arange(33) / 32, 0.5 ** np.arange(6, 14)]))
    arcs = np.stack([edges[:-1], edges[1:]], axis=1)  # in half turns, and exact

    def ratio(arcs: Floats, wide: bool, goal: float) -> Ratio:
        angles = [arb.pi() * x for x in arcs.mean(axis=1).tolist()]
        points = Arcs.at(angles, wide * 0.5 * _PI_UP * (arcs[:, 1] - arcs[:, 0]))
        return Ratio.of(
            solver.frame,
            (top, bottom),
            points,
            [GAIN],
            lambda best: np.full(len(best), goals(best, goal)),
        )

    def goals(best: Floats, least: float) -> float:
        goal = max(best.max() * (1.0 + tolerance), least)
        return goal if goal < ceiling else np.inf

    ceiling, origin = np.inf, np.zeros((1, len(solver.frame.origin)))
    typical = ratio(arcs, False, 0.0)
    first = solver.maximise(Ratio(typical.frame, typical.top, typical.bottom, [GAIN], _rough))
    ceiling = CEILING * max(np.median(first.best), np.median(typical.at(origin, exact=True)))
    found = Peak(0.0, -np.inf, first.witnesses[0], 0.0)
    cloud = np.unique(first.witnesses[~np.isnan(first.witnesses[:, 0])], axis=0)
    if not len(cloud):
        return found._replace(upper=np.inf if first.upper.max() > -np.inf else -np.inf)
    for attempt in range(4):
        settled, share = [], 0.5 ** (1 + attempt) * tolerance
        while len(arcs):
            wide = ratio(arcs, True, 0.0)
            found = _better(found, wide.values(cloud), cloud[:, None], arcs)
            coarse = wide.at(solver.frame.to_frame(cloud), exact=False).max(axis=0) > found.best * (
                1.0 + share
            )
            settled.append(arcs[~coarse])
            arcs = _halved(arcs[coarse])
            too_fine = len(arcs) and (
                np.diff(arcs).min() < 2.0**-40 or len(arcs) + sum(map(len, settled)) > _MOST_ARCS
            )
            if too_fine or found.best > ceiling:
                settled.append(arcs)
                break
        arcs = np.concatenate(settled)
        extremes = solver.maximise(ratio(arcs, True, found.best * (1.0 + tolerance)))
        found = _better(found, extremes.best[None], extremes.witnesses[None], arcs)
        failed = (
            (extremes.upper > found.best * (1.0 + 1.01 * tolerance))
            & (attempt < 3)
            & (found.best < ceiling)
        )
        found = found._replace(upper=max(found.upper, extremes.upper[~failed].max(initial=0.0)))
        if not failed.any():
            break
        worst = np.flatnonzero(failed)[np.argsort(-extremes.best[failed])[:32]]
        arcs, cloud = _halved(arcs[failed]), extremes.witnesses[worst]
    return found


def _rough(best: Floats) -> Floats:
    return np.where(best < 1e3 * np.median(best), 1.3 * best, np.inf)


def _halved(arcs: Floats) -> Floats:
    middles = arcs.mean(axis=1)
    return np.stack([np.append(arcs[:, 0], middles), np.append(middles, arcs[:, 1])], axis=1)


def _better(found: Peak, values: Floats, points: Floats, arcs: Floats) -> Peak:
    """`values` is members × arcs, and `points` broadcasts to it."""
    member, arc = np.unravel_index(np.nan_to_num(values, nan=-np.inf).argmax(), values.shape)
    if not values[member, arc] > found.best:
        return found
    witness = np.broadcast_to(points, (*values.shape, points.shape[-1]))[member, arc]
    return Peak(found.upper, float(values[member, arc]), witness, float(arcs[arc].mean()))
