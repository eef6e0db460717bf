"""What a paving needs of a set."""

from typing import Literal, Protocol

from setregions.arithmetic.frame import Frame
from setregions.engine.inequalities import Inequalities
from setregions.runtime.arrays import Floats

Extent = Literal["bounded", "unbounded", "empty", "unknown"]


class Pavable(Protocol):
    """See `Set`, which documents these members."""

    names: list[str]
    frame: Frame
    exact_fit: bool
    is_quadratic: bool
    chart_radius: float | None
    nonlinear: list[int]

    @property
    def centre(self) -> Floats: ...

    def inequalities(self, frame: Frame, chart: Floats | None = None) -> Inequalities: ...

    def known_extent(self) -> tuple[Extent, float]: ...
