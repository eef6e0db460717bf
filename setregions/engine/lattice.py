"""The root box, and the fixed order in which it is halved."""

import numpy as np

from setregions.arithmetic.arrays import Floats

MAX_DIMENSION = 5
# The least slack, relative to the root. It keeps every centre an exact double, and every depth
# within a byte.
RESOLUTION = 2.0**-44


class Lattice:
    """The boxes that come from halving |z_j| ≤ radius[j], always across the widest side.

    Radii are powers of two, so all corners are exact, and neighbours share the same doubles.
    Every verdict on a box also holds up to `slack` beyond it. That pays, once and for all, for the
    rounding of whatever is later computed from the box: vertices, bounds and point look-ups.
    """

    def __init__(self, radius: Floats, slack: Floats) -> None:
        self.radius = radius
        self.slack = np.maximum(slack, RESOLUTION * radius.max())
        widths = radius[:, None] * 0.5 ** np.arange(45)
        order = np.argsort(-widths, axis=None, kind="stable")
        # Halving one side is of no use once another, far wider, cannot be halved.
        finest = 2.0 * np.maximum(self.slack, self.slack.max() / 16.0)
        order = order[(widths > finest[:, None]).ravel()[order]]
        self.axes = order // widths.shape[1]
        """The axis across which a box of each depth is split."""
        halvings = np.zeros((len(order) + 1, len(radius)), np.int32)
        halvings[np.arange(1, len(order) + 1), self.axes] = -1
        self.half = np.ldexp(radius, halvings.cumsum(axis=0, dtype=np.int32))
        """The half-widths of a box of each depth."""
        self.volumes = (2.0 * self.half).prod(axis=1)

    @property
    def dimension(self) -> int:
        return len(self.radius)
