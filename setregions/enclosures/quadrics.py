"""Differences that are exactly quadratic in θ, so that the data are read only once."""

import functools
import math

import numpy as np

from setregions.arithmetic.arrays import Floats, Ints
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.rounding import EPS, SAFETY, column_norms_up, gamma
from setregions.engine.comparisons import quadratic_rows


class Quadrics:
    """Functions D_i that are within noise[i]·‖x‖₁² of xᵀ·forms[i]·x, where x = (1, z)."""

    def __init__(self, forms: Floats, noise: Floats) -> None:
        self.forms, self.noise = forms, noise

    def rows(self) -> Floats:
        return quadratic_rows(self.forms, self.noise)

    def may_vanish(self) -> Ints:
        """The functions that could be zero everywhere."""
        return np.flatnonzero(~(np.abs(self.forms).max(axis=(1, 2)) > self.noise))

    def signs_at(self, frame: Frame, points: Floats) -> Ints:
        """The sign of each function at each θ, or 0 where rounding leaves it in doubt."""
        z = frame.to_frame(points)
        x = np.concatenate([np.ones((len(z), 1)), z], axis=1)
        width = x.shape[1]
        values = (x[:, :, None] * x[:, None, :]).reshape(len(x), -1) @ self._coefficients
        # z is off by `shift` in all, which moves xᵀHx by at most max|H|·shift·2·size.
        shift = frame.rounding(np.abs(z)).sum(axis=1)
        size = np.abs(x).sum(axis=1) + shift
        noise = self.noise.max() + gamma(width * width + 2) * self._largest
        doubt = ((noise * size + 2.0 * self._largest * shift) * size * SAFETY)[:, None]
        doubt[size * size * self._largest > 2.0**1000] = np.inf  # the values may have overflowed
        return (values > doubt).view(np.int8) - (values < -doubt).view(np.int8)

    @functools.cached_property
    def _coefficients(self) -> Floats:
        return self.forms.reshape(len(self.forms), -1).T

    @functools.cached_property
    def _largest(self) -> float:
        return max(float(np.abs(self.forms).max()), 1.0)

    def radii(self) -> Floats:
        """For each function, a length of z beyond which it is negative, or else infinity."""
        d = self.forms.shape[1] - 1
        absolute = np.abs(self.forms)
        absolute = 0.5 * (absolute + absolute.transpose(0, 2, 1))
        # ‖x‖₁² ≤ (d + 1)(1 + ‖z‖²). The second term covers the rounding of the sums below.
        noise = (d + 1) * (self.noise + gamma(d + 6) * absolute.max(axis=(1, 2))) * SAFETY
        diagonal = self.forms.diagonal(axis1=1, axis2=2)[:, 1:]
        others = absolute[:, 1:, 1:].sum(axis=2) - np.abs(diagonal)
        # By Gershgorin's theorem, D ≤ peak + 2·slope·‖z‖ − fall·‖z‖².
        fall = -(diagonal + others).max(axis=1) - noise
        slope = column_norms_up(absolute[:, 1:, :1])[:, 0] * (1.0 + EPS)
        peak = absolute[:, 0, 0] + noise
        radii = (slope + np.sqrt(slope * slope + fall * peak)) / fall * SAFETY
        return np.where((fall > 0.0) & (radii < math.inf), radii, math.inf)
