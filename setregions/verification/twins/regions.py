"""From Z values to ranks and membership. What balls leave open raises `Undecided`."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from flint import arb, ctx

from setregions.verification.twins.methods import ZValues
from setregions.verification.twins.numbers import Number, Undecided, Undefined, Vector, exact, sign


def rank_limits(z_values: Vector, tie_order: Sequence[int]) -> tuple[int, int]:
    """The least and the greatest rank that balls allow. A ball ties with itself."""
    (reference, place), *others = zip(z_values, map(int, tie_order), strict=True)
    below = doubtful = 0
    for z, other in others:
        try:
            side = 0 if z is reference else sign(reference - z)
            below += side > 0 or (side == 0 and place > other)
        except Undecided:
            doubtful += 1
    return 1 + below, 1 + below + doubtful


def rank(z_values: Vector, tie_order: Sequence[int]) -> int:
    """1 + the number of Z_i below Z_0, with ties settled by `tie_order`."""
    least, greatest = rank_limits(z_values, tie_order)
    if least != greatest:
        raise Undecided("sums tie to within the working precision")
    return least


class Region:
    """The θ with lowest ≤ rank ≤ highest."""

    def __init__(self, z_values: ZValues, tie_order: Any, highest: int, lowest: int = 1) -> None:
        self.z_values, self.tie_order = z_values, tie_order
        self.lowest, self.highest = lowest, highest

    def rank(self, theta: Any) -> int:
        return rank(self.z_values(exact(theta)), self.tie_order)

    def contains(self, theta: Any) -> bool:
        try:
            least, greatest = rank_limits(self.z_values(exact(theta)), self.tie_order)
        except Undefined:
            return False
        if greatest < self.lowest or least > self.highest:
            return False
        if self.lowest <= least and greatest <= self.highest:
            return True
        raise Undecided("sums tie to within the working precision")


class Robust(Region):
    """The least rank over every choice of flips among the samples in `free`."""

    def __init__(self, z_values: ZValues, tie_order: Any, highest: int, free: Sequence[int]):
        super().__init__(z_values, tie_order, highest)
        self.free = free

    @property
    def choices(self) -> list[tuple[int, ...]]:
        return [x for k in range(len(self.free) + 1) for x in itertools.combinations(self.free, k)]

    def ranks(self, theta: Any) -> Iterator[int]:
        return (rank(self.z_values(exact(theta), x), self.tie_order) for x in self.choices)

    def rank(self, theta: Any) -> int:
        return min(self.ranks(theta))

    def contains(self, theta: Any) -> bool:
        return any(x <= self.highest for x in self.ranks(theta))


class Intersection:
    """The θ in each of several regions."""

    def __init__(self, *regions: Any) -> None:
        self.tests = [test for region in regions for test in tests_of(region)]

    def rank(self, theta: Any) -> list[int]:
        return [test.rank(theta) for test in self.tests]

    def contains(self, theta: Any) -> bool:
        doubt = None
        for test in self.tests:
            try:
                if not test.contains(theta):
                    return False
            except Undecided as error:
                doubt = error
        if doubt is not None:
            raise doubt
        return True


def tests_of(region: Any) -> list[Any]:
    return list(getattr(region, "tests", [region]))


class Constraints:
    """The θ at which all but `relax` values are defined and within limits; None is no limit."""

    def __init__(
        self, f: Callable[[Vector], Vector], lower: Vector, upper: Vector, relax: int
    ) -> None:
        self._f, self._lower, self._upper, self._relax = f, lower, upper, relax

    def contains(self, theta: Vector) -> bool:
        failed = doubtful = 0
        for value, low, high in zip(self._f(theta), self._lower, self._upper, strict=True):
            try:
                failed += value is None or _is_less(value, low) or _is_less(high, value)
            except Undecided:
                doubtful += 1
        if failed <= self._relax < failed + doubtful:
            raise Undecided("a value meets its limit to within the working precision")
        return failed <= self._relax


def _is_less(a: Number, b: Number) -> bool:
    return a is not None and b is not None and sign(a - b) < 0


class Escalating:
    """Asks a region at rising precision. Each step gives its bits, and whether θ becomes balls."""

    def __init__(self, region: Any, steps: Sequence[tuple[int, bool]]) -> None:
        self._region, self._steps = region, steps

    def contains(self, theta: Vector) -> bool:
        for step in self._steps[:-1]:
            try:
                return self._ask(theta, *step)
            except Undecided:
                continue
        return self._ask(theta, *self._steps[-1])

    def _ask(self, theta: Vector, bits: int, as_balls: bool) -> bool:
        with ctx.workprec(bits):
            return bool(self._region.contains([arb(x) for x in theta] if as_balls else theta))
