"""The plants that a confidence region allows."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.inputs import as_numbers, as_whole
from setregions.arithmetic.processor import proof
from setregions.methods.region import Region
from setregions.models.dynamic import InputOutput
from setregions.paving import summary
from setregions.paving.atomic import PathLike
from setregions.paving.bounds import Bounds
from setregions.paving.extremes import LinearRange
from setregions.paving.result import Paving
from setregions.paving.verdict import Verdict
from setregions.plants import export, loops, ranges
from setregions.plants.envelope import TOLERANCE, Envelope, response_limits
from setregions.plants.members import Members
from setregions.plants.polynomials import Family, as_system, controller_taps, plant_families
from setregions.plants.stability import PoleRadius

_MOST_STEPS, _MOST_FREQUENCIES = 100_000, 100_000


class PlantSet:
    """The transfer functions of a region's members. Every result holds for all of them.

    Frequencies are in rad per time unit, and controllers act in negative feedback.

    Parameters
    ----------
    source : a region or a paving of a dynamic model. The plant is the part from the input.
    box : d × 2 limits that you know to hold the true parameters; results then rest on them.
    input : for a model with several inputs, the name or number (from 0) of the one to use.

    Attributes
    ----------
    complete : whether the whole region was searched.
    guaranteed : whether that is so, or all of it within `box` was. If not, results describe only a
        window, and say so.
    scope : the members that results hold for, in words.
    region, model, box, input : the region, its model, the box, and the input's name.
    """

    @proof
    def __init__(
        self,
        source: Region | Paving,
        box: ArrayLike | None = None,
        *,
        input: int | str | None = None,
    ) -> None:
        self._members = members = Members(source, box)
        self.region, self.box = members.region, members.box
        model = self.region.model.undifferenced
        if not isinstance(model, InputOutput):
            raise ValueError(
                f"PlantSet needs a dynamic model, such as FIR or ARX, not {type(model).__name__}"
            )
        self.model, index = model, _as_input(input, model.inputs)
        self.input = None if index is None else model.inputs[index]
        self._numerator, self._bottom = plant_families(model, index, len(self.region.names))
        members.require_some()
        self.complete, self.guaranteed, self.scope = (
            members.complete,
            members.guaranteed,
            members.scope,
        )

    @property
    def _top(self) -> Family:
        if self.input is None:
            choice = (
                f"choose one of {', '.join(self.model.inputs)} with input="
                if self.model.inputs
                else "it has none"
            )
            raise ValueError(f"this needs one input of the model; {choice}")
        return self._numerator

    def nominal_taps(self) -> tuple[Floats, Floats]:
        """B and A of the estimate, in rising powers of the delay."""
        point = np.append(1.0, self.region.estimate)
        return self._top.matrix @ point, self._bottom.matrix @ point

    @property
    def nominal(self) -> Any:
        """The estimate, as a python-control transfer function."""
        return as_system(*self.nominal_taps(), self.model.dt)

    @proof
    def envelope(self, omega: ArrayLike | None = None) -> Envelope:
        """Gain, phase and radius at each frequency; by default 200, up to Nyquist's."""
        dt = self.model.dt or 1.0
        given = np.geomspace(np.pi / 1000, np.pi, 200) / dt if omega is None else omega
        frequencies = np.atleast_1d(as_numbers(given, "omega"))
        if frequencies.ndim != 1 or not (
            0 < frequencies.size <= _MOST_FREQUENCIES and np.isfinite(frequencies).all()
        ):
            raise ValueError(
                f"omega must be a list of 1 to {_MOST_FREQUENCIES:,} finite frequencies"
            )
        parts = self._members.solver, self._top, self._bottom, self.region.estimate
        title = f"{summary.level(self.region)}, {self.input} to y\nbounds for {self.scope}"
        return Envelope(
            frequencies, *response_limits(*parts, frequencies, dt), self.guaranteed, title
        )

    def parameter_bounds(self) -> Bounds:
        """The limits of θ over the same members."""
        return self._linear(summary.labels(self.region), np.eye(len(self.region.names)))

    def _linear(self, names: list[str], rows: Floats) -> Bounds:
        paving = self._members.paving
        if paving is None:
            found = self.region.bounds(rows, TOLERANCE, self.box)
            return self._members.as_bounds(names, found.outer, found.inner, found.witnesses)
        return self._members.as_bounds(
            names, *ranges.as_range(paving.maximise(LinearRange(rows, 0.1 * TOLERANCE)))
        )

    @proof
    def dc_gain(self) -> Bounds:
        """The gain at frequency 0; infinite where the set reaches an integrator."""
        paving = self._members.paving
        if paving is None or not self.model.poles:
            return self._linear(["DC gain"], self._top.matrix[:, 1:].sum(axis=0, keepdims=True))
        return self._members.as_bounds(
            ["DC gain"], *ranges.dc_gain(paving, self._top, self._bottom)
        )

    @proof
    def pole_radius(self) -> Bounds:
        """The largest modulus of a pole."""
        paving = self._members.paving
        if paving is None or not self.model.poles:
            witnesses = self._linear([""], np.eye(1, len(self.region.names))).witnesses
            return self._members.as_bounds(
                ["pole radius"], np.zeros((1, 2)), np.zeros((1, 2)), witnesses
            )
        found = paving.maximise(PoleRadius(self._bottom, TOLERANCE))
        return self._members.as_bounds(["pole radius"], *ranges.as_range(found))

    @proof
    def step_envelope(self, steps: int) -> Bounds:
        """The response to a unit step at sample 0, for samples 0 to steps − 1."""
        if as_whole(steps, "steps", 1) > _MOST_STEPS:
            raise ValueError(
                f"steps must be at most {_MOST_STEPS:,}; dc_gain gives the final value"
            )
        names, paving = [f"sample {t}" for t in range(steps)], self._members.paving
        if paving is None or not self.model.poles:
            found = self._linear([], self._top.matrix[:, 1:].cumsum(axis=0))
            rows = np.arange(steps).clip(max=self._top.length - 1)
            return self._members.as_bounds(
                names, found.outer[rows], found.inner[rows], found.witnesses[rows]
            )
        return self._members.as_bounds(
            names, *ranges.step_response(paving, self._top, self._bottom, steps)
        )

    @proof
    def is_stable(self) -> Verdict:
        """Has every member all of its poles strictly inside the unit circle?"""
        if not self.model.poles:
            return Verdict("yes", "a model with no pole is always stable")
        return loops.stability(self._members, self._bottom, "the plant")

    def _loop(self, controller: Any) -> tuple[Family, Family]:
        """The numerator and the denominator of the sensitivity 1/(1 + G·C)."""
        numerator, denominator = controller_taps(controller, self.model.dt)
        return self._bottom * denominator, self._bottom * denominator + self._top * numerator

    @proof
    def stabilized_by(self, controller: Any) -> Verdict:
        """Does the controller, a python-control system or a gain, stabilise every member?"""
        return loops.stability(self._members, self._loop(controller)[1], "the loop")

    @proof
    def worst_sensitivity(self, controller: Any) -> Bounds:
        """The range of the peak of |1/(1 + G·C)|, whose upper end is the worst case.

        It is infinite where a member is not stabilised.
        """
        found = loops.sensitivity(self._members, *self._loop(controller), 2.0 * TOLERANCE)
        return self._members.as_bounds(["peak sensitivity"], *found)

    @proof
    def weight(
        self, order: int, kind: Literal["multiplicative", "additive"] = "multiplicative"
    ) -> Any:
        """A stable, minimum-phase python-control system W that covers the set at every frequency.

        Parameters
        ----------
        order : that of W, from 0 to 12.
        kind : "multiplicative" gives |G − nominal| ≤ |W·nominal|, and "additive" gives
            |G − nominal| ≤ |W|.
        """
        from setregions.plants.weights import MOST_ORDER, covering_weight

        if kind not in ("multiplicative", "additive"):
            raise ValueError(f'kind must be "multiplicative" or "additive", not {kind!r}')
        if as_whole(order, "order", 0) > MOST_ORDER:
            raise ValueError(f"order must be at most {MOST_ORDER}")
        parts = self._members, self._top, self._bottom, self.nominal_taps()
        return as_system(*covering_weight(*parts, order, kind == "multiplicative"), self.model.dt)

    def export(self, path: PathLike, omega: ArrayLike | None = None) -> None:
        """Write the bounds and an envelope to a .json or .mat file."""
        export.write(export.record(self, self.envelope(omega)), path)

    def __repr__(self) -> str:
        return f"Plants of the {summary.heading(self.region)}; results hold for {self.scope}."


def _as_input(choice: int | str | None, names: list[str]) -> int | None:
    if choice is None:
        return 0 if len(names) == 1 else None
    if choice not in (*names, *range(len(names))):
        raise ValueError(
            f"input must be one of {', '.join(names) or 'none'}, by name or number; got {choice!r}"
        )
    return names.index(choice) if isinstance(choice, str) else int(choice)
