"""Whether the outputs of a `Program` are defined and within limits.

Output k gives inequality 2k, "defined and not below", and 2k + 1, "undefined or not above". At most
one of the two fails, so the failing inequalities count the failing outputs.
"""

import contextlib

import numpy as np

from setregions.arithmetic.frame import Frame
from setregions.arithmetic.functions import enclosing
from setregions.arithmetic.functions.enclosing import FIRST, HIGH, LOW, REMAINDER, Enclosures
from setregions.arithmetic.functions.evaluating import (
    PRECISIONS,
    Undecided,
    as_rational,
    certain_sign,
    evaluate,
)
from setregions.arithmetic.functions.program import EVERYWHERE, NOWHERE, Program
from setregions.arithmetic.monomials import monomials
from setregions.arithmetic.rounding import EPS, powers_of_two_above
from setregions.engine.enclosure_table import local_enclosures
from setregions.engine.inequalities import MOST_UNDECIDED, used_boxes
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.precision import working_precision


class Limits:
    """A program with limits on its outputs. It tests points, and is an `EnclosureBuilder`."""

    probes = True

    def __init__(
        self, program: Program, lower: Floats, upper: Floats, frame: Frame, counted: bool
    ) -> None:
        """Unless failures are `counted`, one output may fail both of its inequalities."""
        self._counted = counted
        self.program, self.lower, self.upper, self._frame = program, lower, upper, frame
        self.batch, self.box_batch = MOST_UNDECIDED, enclosing.boxes_at_once(program)

    def _verdicts(self, found: Enclosures) -> Ints:
        """[box, inequality]: ±1 where intervals settle it, and else 0."""
        low, high, defined = found.rows[..., LOW], found.rows[..., HIGH], found.defined
        always, never = defined == EVERYWHERE, defined == NOWHERE
        first = 1 * (always & (low >= self.lower)) - (never | (high < self.lower))
        second = 1 * (never | (high <= self.upper)) - (
            (always | ~never & (not self._counted)) & (low > self.upper)
        )
        return np.stack([first, second], axis=2).reshape(len(low), -1)

    def failures(self, points: Floats) -> Ints:
        """The exact number of outputs that fail at each θ."""
        counts = np.empty(len(points), np.int64)
        for start in range(0, len(points), self.box_batch):
            batch = points[start : start + self.box_batch]
            verdicts = self._verdicts(enclosing.at_points(self.program, batch))
            counts[start : start + self.box_batch] = (verdicts < 0).sum(axis=1)
            for k in np.flatnonzero((verdicts == 0).any(axis=1)):
                counts[start + k] = self._exact_failures(batch[k])
        return counts

    def _exact_failures(self, point: Floats) -> int:
        def beyond(value: object, limit: float, side: int) -> bool:
            return abs(limit) < np.inf and certain_sign(value - as_rational(limit)) == side

        def fails(value: object, low: float, high: float) -> bool:
            return value is None or beyond(value, low, -1) or beyond(value, high, 1)

        for bits in PRECISIONS:
            with working_precision(bits), contextlib.suppress(Undecided):
                values = evaluate(self.program, point.tolist())
                return sum(map(fails, values, self.lower.tolist(), self.upper.tolist()))
        raise ValueError(
            f"membership of {point.tolist()} cannot be decided: it may lie exactly on a limit"
        )

    def fit(self, centres: Floats, half: Floats, boxes: Ints, functions: Ints) -> Floats:
        (centres, half, boxes), d = used_boxes(centres, half, boxes), centres.shape[1]
        middle, slopes = self._frame.to_parameters(centres), self._frame.matrix * half[:, None]
        theta = np.concatenate([middle[..., None], slopes], axis=2)
        errors = self._frame.rounding_in_parameters(np.abs(centres) + half)
        found = enclosing.enclose(self.program, d, theta, errors)
        outputs, sides = functions // 2, 1.0 - 2.0 * (functions % 2)
        rows = found.rows[boxes, outputs]
        limits = np.where(sides > 0.0, self.lower[outputs], self.upper[outputs])
        quadratics = rows[:, FIRST:] * sides[:, None]
        quadratics[:, 0] -= sides * limits
        remainders = rows[:, REMAINDER] + EPS * np.abs(quadratics[:, 0])  # the subtraction rounds
        # A model holds only where its output is defined, so elsewhere it must leave the sign open.
        verdicts = self._verdicts(found)[boxes, functions]
        constant = (verdicts != 0) | (found.defined[boxes, outputs] != EVERYWHERE)
        quadratics[constant], remainders[constant] = 0.0, verdicts[constant] == 0
        quadratics[constant, 0] = verdicts[constant]
        scales = powers_of_two_above(np.abs(quadratics).max(axis=1) + remainders)
        forms = monomials(d, 4).forms(quadratics / scales[:, None])
        return local_enclosures(forms, centres[boxes], half[boxes], remainders / scales)
