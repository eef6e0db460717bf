"""What a region asks of each test that its members pass."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from setregions.arithmetic.frame import Frame
from setregions.enclosures.quadratic.quadric_set import Group
from setregions.engine.inequalities import Inequalities
from setregions.runtime.arrays import Bools, Floats, Ints


class Test(ABC):
    """One test, at points and in the engine's terms."""

    is_quadratic = False
    chart_radius: float | None = None
    """As in `Differences`; None if charts do not apply."""
    point_cost = 0
    """How many enclosures could be built for the work of one point test."""
    point_seconds = 1e-6
    """The nominal work of `passes_roughly` at one point."""
    exact_seconds = 0.0
    """That of `passes`, where it is far more."""
    nonlinear: Sequence[int] = ()
    """Parameters for which enclosures cost least if they have the frame's first axes."""

    @abstractmethod
    def rank(self, points: Floats) -> Ints: ...

    @abstractmethod
    def passes(self, points: Floats) -> Bools: ...

    @abstractmethod
    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities: ...

    def surely_passes(self, points: Floats) -> Bools:
        """As `passes`, but it may be False where the answer would take long."""
        return self.passes(points)

    def alternatives(self, point: Floats, frame: Frame) -> list[Floats]:
        """Points to try instead of one that fails, where members may fill no volume."""
        return []

    def passes_roughly(self, points: Floats, frame: Frame) -> Bools:
        """As `passes`, in plain floating point where that is faster."""
        return self.passes(points)

    def grid_seconds(self, points: int, d: int) -> float:
        """Its nominal work on a grid with this many values of each of d parameters."""
        return self.point_seconds * float(points) ** d

    def radius(self, frame: Frame) -> float:
        """A length of z beyond which no point passes; infinite if none is at hand."""
        return math.inf

    def quadrics(self) -> Group | None:
        """The same test for work in any dimension, if it is one-sided and of quadrics."""
        return None
