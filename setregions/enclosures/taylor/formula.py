"""What a method supplies when its Z is not a quadratic."""

from collections.abc import Sequence
from typing import Any

from setregions.arithmetic.signals.spaces import Affine, Space
from setregions.runtime.arrays import Bools, Floats, Ints


class Formula:
    """Z as a function of signals."""

    sources: list[Affine]
    """The affine signals that it uses."""
    projects = True
    """Z is the squared projection of the last signal on the others; else the product of two."""
    is_even = True
    """Whether reversing all signs leaves Z as it is."""
    switches = False
    """Whether it runs one program with switches. Z_i − Z_0 is affine in each that can be 0."""
    degree: int | None = None
    """The signals' highest degree in θ, if they are homogeneous polynomials in (1, θ)."""
    nonlinear: Sequence[int] = ()
    """If there are any: with these parameters held, the signals are affine in the rest."""
    filter_parameters = 0
    """Their number, if they come first and no program runs. A grid then shares their filters."""
    variant: "Formula | None" = None
    """Other signals with the same Z, which are easier to enclose where it `applies`."""

    def signals(self, space: Space, signs: Ints) -> list[Any]:
        """The signals for each row of `signs`."""
        raise NotImplementedError

    def applies(self, points: Floats) -> Bools:
        """For a variant: is it the better choice about each θ?"""
        raise NotImplementedError

    def ties(self, signs: Ints) -> Bools:
        """For each row of `signs`, whether its form shows that it gives the same Z as row 0."""
        return (signs == (signs[:, :1] if self.is_even else 1)).all(axis=1)
