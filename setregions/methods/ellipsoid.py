"""The textbook region, for comparison."""

from typing import Any

import numpy as np

from setregions.arithmetic.processor import proof
from setregions.enclosures.other_quadrics import ChiSquared
from setregions.methods.method import as_model
from setregions.methods.perturbations import as_probability
from setregions.methods.rank_test import RankTest
from setregions.methods.region import Region
from setregions.models.linear import LinearModel


class AsymptoticEllipsoid(Region):
    """(θ − estimate)ᵀXᵀX(θ − estimate) ≤ χ²·RSS/(n − d). It has no finite-sample guarantee.

    Its shape is certified as that of any region. `rank` is 1 inside and 2 outside.
    """

    seed = m = None

    @proof
    def __init__(self, model: LinearModel, confidence: float = 0.95) -> None:
        from scipy.special import gammaincinv

        model, level = as_model(model, "AsymptoticEllipsoid"), as_probability(confidence)
        quantile = 2.0 * float(gammaincinv(len(model.names) / 2, level))
        differences = ChiSquared(quantile, model.basis, model.data, model.fit)
        super().__init__(model, level, model.fit, [RankTest(differences, np.arange(2), 1)])
        self.guarantee = (
            "The level is only asymptotic, for independent noise of equal variance: there is no "
            "finite-sample guarantee."
        )

    @property
    def setting(self) -> str:
        return f"{type(self.model).__name__}, n = {self.model.n}"

    def record(self) -> dict[str, Any]:
        arguments = {"model": self.model.record(), "confidence": self.confidence}
        return {"kind": self.method, "arguments": arguments}
