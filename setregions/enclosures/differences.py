"""What a rank test needs to know about its functions."""

from typing import Protocol

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.frame import Frame


class Differences(Protocol):
    """The functions D_i = Z_i − Z_0 for i = 1…m − 1, numbered from 0."""

    def rows(self, frame: Frame, chart: Floats | None = None) -> Floats:
        """Enclose each function, up to a positive factor, in the coordinates z of `frame`.

        With a `chart`, the coordinates are w instead, where chart·(1, w) is a multiple of (1, z).
        """

    def radii(self) -> Floats:
        """For each function, a length of z in its own frame beyond which it is negative."""

    def vanishing(self) -> Ints:
        """Functions that are proven to be zero everywhere."""

    def signs_at(self, points: Floats) -> Ints:
        """The sign of each function at each θ, or 0 where rounding leaves it in doubt."""

    def exact_signs_at(self, point: Floats, chosen: Ints) -> list[int]:
        """The exact signs of the chosen functions at one θ."""
