"""Frequency responses over an SPS region of an FIR model, in any dimension.

At one frequency only two linear functions of θ matter. Their joint range lies in a polygon, whose
sides come from `Convex`; cut boxes that cover the polygon then go to the usual bounds. The polygon
is convex and holds the estimate, so the bounds hold on the whole way from there to any member.
"""

import numpy as np

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.rounding import SAFETY, column_norms_up, gamma, power_of_two_above
from setregions.engine.tree import Pieces
from setregions.methods.rules.convex import Convex
from setregions.paving.extremes import Extremes
from setregions.plants.ratios import Ratio
from setregions.plants.spectra import Spectrum, modulus_up

_TOLERANCE = 2e-3
_TURNS = 2.0 * np.pi * np.arange(32) / 32
_SIDES = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)  # any directions would be sound
_STEPS = 48  # boxes across the polygon


class Slices:
    """Maximises a `Ratio` of which only the top or only the bottom depends on θ."""

    def __init__(self, convex: Convex, box: Floats | None) -> None:
        """A box narrows the set only if it holds the estimate, from which the search starts."""
        origin = convex.frame.origin
        usable = box is not None and ((box[:, 0] < origin) & (origin < box[:, 1])).all()
        self._subsets = convex.within(box) if box is not None and usable else None
        self._convex, self.frame = convex, convex.frame
        self._radius = float(convex.semi_axes().max())
        self.suspects: list[Floats] = []
        """Points z on the rim, at frequencies where the bottom may vanish."""

    def maximise(self, ratio: Ratio) -> Extremes:
        """The witnesses are only proposals."""
        arcs, d = len(ratio.nominals), len(self.frame.origin)
        upper, best = np.full((2, len(ratio.kinds), arcs), np.inf)
        points = np.zeros((len(ratio.kinds), arcs, d))
        best[:] = ratio.at(np.zeros((1, d)), exact=True).reshape(best.shape)
        if self._radius < np.inf:
            planes = [self._plane(ratio, arc) for arc in range(arcs)]
            # unseen: covered, by the SAFETY of semi_axes
            disc = _cover(np.full(len(_SIDES), self._radius * SAFETY), _STEPS // 4)
            for arc, (_, flat) in enumerate(planes):
                upper[:, arc] = flat.bounds(self.frame, disc, np.full(flat.count, -np.inf)).max(
                    axis=0
                )
            for arc in np.argsort(-upper[0]):
                if (upper[:, arc] > ratio.goals(best.ravel()).reshape(best.shape)[:, arc]).any():
                    upper[:, arc], best[:, arc], points[:, arc] = self._tighten(
                        planes[arc], upper[:, arc]
                    )
        upper[np.isnan(upper)] = np.inf
        return Extremes(
            upper.ravel(), best.ravel(), self.frame.to_parameters(points.reshape(-1, d))
        )

    def _plane(self, ratio: Ratio, arc: int) -> tuple[Floats, Ratio]:
        """Two directions of z, and the ratio on one arc as a function of those two."""
        slopes = ratio.top.values[arc, 1:] + ratio.bottom.values[arc, 1:]
        axes = np.linalg.qr(np.stack([slopes.real, slopes.imag], axis=1))[0].T

        def flattened(spectrum: Spectrum) -> Spectrum:
            start, slopes, errors = (
                spectrum.values[arc, 0],
                spectrum.values[arc, 1:],
                spectrum.errors[arc],
            )
            along = axes @ slopes
            # What the two directions miss counts as error, over all of ‖z‖ ≤ radius.
            missed = modulus_up(slopes - along @ axes) + gamma(8) * (
                modulus_up(along) @ np.abs(axes)
            )
            unit = power_of_two_above((errors[1:] + missed).max())  # so that no square underflows
            length = column_norms_up((errors[1:] + missed)[:, None] / unit)[0] * unit
            error = errors[0] + length * self._radius
            return Spectrum(np.append(start, along)[None], np.array([[error * SAFETY, 0.0, 0.0]]))

        parts = flattened(ratio.top), flattened(ratio.bottom), ratio.kinds, ratio.goals
        return axes, Ratio(self.frame, *parts, ratio.nominals[[arc]])

    def _tighten(self, plane: tuple[Floats, Ratio], known: Floats) -> tuple[Floats, Floats, Floats]:
        axes, flat = plane
        errors = np.full(
            len(_SIDES), gamma(8)
        )  # of each direction's two terms, of length at most 1
        limits, points = self._convex.reaches(_SIDES @ axes, errors, _TOLERANCE, self._subsets)
        limits = np.maximum(limits, 0.0)  # the estimate is rounded, and need not be a member
        upper = np.minimum(
            known,
            flat.bounds(self.frame, _cover(limits, _STEPS), np.full(flat.count, -np.inf)).max(
                axis=0
            ),
        )
        points *= 1.0 - _TOLERANCE
        if upper[0] == np.inf:
            self.suspects.append(points)
        values = flat.at(points @ axes.T, exact=True)
        return upper, values.max(axis=0), points[values.argmax(axis=0)]


def _cover(limits: Floats, steps: int) -> Pieces:
    """Boxes over the polygon _SIDES·p ≤ limits, each cut by the side that takes most of it."""
    # unseen term: covered, by SAFETY below
    half = 1.05 * limits.max() / steps  # the square holds the polygon, whose sides are 11° apart
    ticks = half * np.arange(1 - steps, steps, 2)
    centres = np.stack(np.meshgrid(ticks, ticks), axis=2).reshape(-1, 2)
    room = (
        limits - centres @ _SIDES.T + 2.0**-40 * limits.max()
    )  # the last term covers the rounding
    sides, cuts = room.argmin(axis=1), room.min(axis=1)
    kept = cuts >= -1.5 * half
    pieces = Pieces.whole(centres[kept], np.full((np.count_nonzero(kept), 2), half * SAFETY))
    return pieces._replace(normal=_SIDES[sides[kept]], cut=cuts[kept])
