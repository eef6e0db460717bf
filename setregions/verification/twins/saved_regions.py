"""The twin of a region, from its record in a file."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from setregions.verification.twins import methods
from setregions.verification.twins.flips import SiftedRobust
from setregions.verification.twins.hulls import QuadraticRegion
from setregions.verification.twins.methods import Asymmetric, ZValues
from setregions.verification.twins.models import Nonlinear, Polynomial, without
from setregions.verification.twins.numbers import Number, Undecided, Vector, quick, signed
from setregions.verification.twins.programs import Program
from setregions.verification.twins.regions import Constraints, Escalating, Intersection, Region
from setregions.verification.twins.saved_models import Record, model_of, terms_of

Tick = Callable[[], None]
_BALL_STEPS = [(128, False), (1024, False), (8192, False)]
_EXACT_RECURSION = 300  # samples; the numbers grow with each


def region_of(record: Record, d: int, tick: Tick = lambda: None) -> Any:
    """Something with `contains`. Long work calls `tick` now and then, which may raise."""
    if record["kind"] == "Intersection":
        return Intersection(*(region_of(part, d, tick) for part in record["parts"]))
    given = record["arguments"]
    if record["kind"] == "ConstraintSet":
        count = len(given["f"]["arguments"]["outputs"])
        lower, upper = (
            [quick(x) if math.isfinite(x) else None for x in np.broadcast_to(limits, count)]
            for limits in (given["lower"], given["upper"])
        )
        f = Program(**given["f"]["arguments"])
        return Escalating(Constraints(f, lower, upper, given["relax"]), _BALL_STEPS)
    model = model_of(given["model"])
    if record["kind"] == "AsymptoticEllipsoid":
        return _ellipsoid(model, given["confidence"], d)
    return _Builder(given, model, d, tick).build(record["kind"])


def _ellipsoid(model: Any, confidence: float, d: int) -> Any:
    from scipy.special import gammaincinv

    if not hasattr(model, "X"):
        return _Unknown("the ellipsoid rests on a linearisation that the file does not hold")
    quantile = 2.0 * float(gammaincinv(d / 2, confidence))
    return QuadraticRegion(methods.ellipsoid(model.X, model.outputs, quantile), d, [0, 1], 1)


class _Unknown:
    def __init__(self, reason: str) -> None:
        self._reason = reason

    def contains(self, theta: Vector) -> bool:
        raise Undecided(self._reason)


class _Rows:
    """The rows of an array as lists, with a tick before each."""

    def __init__(self, array: Any, tick: Tick) -> None:
        self._array, self._tick = array, tick

    def __iter__(self) -> Iterator[list[int]]:
        for row in self._array:
            self._tick()
            yield row.tolist()


class _Builder:
    """The methods that rank sums."""

    def __init__(self, given: Record, model: Any, d: int, tick: Tick) -> None:
        self.given, self.model, self.d, self.tick = given, model, d, tick
        self.order = given["tie_order"].tolist()
        self.highest = given.get("h2") or round(given["confidence"] * len(self.order))
        self.signs: Any = given.get("signs")
        self.rows = _Rows(given.get("permutations", self.signs), tick)

    def build(self, kind: str) -> Any:
        given, model = self.given, self.model
        match kind:
            case "SPS" | "BootstrapPDM":
                return self._sps()
            case "IVSPS":
                instruments = quick(given["instruments"])
                return self._quadratic(methods.sps(model.X, model.outputs, self.signs, instruments))
            case "Permutation":
                X = [without(row, model.offset_index) for row in model.X]
                return self._quadratic(
                    methods.permutation(X, model.outputs, self.rows, model.offset)
                )
            case "SPCR":
                terms = self._terms("k", "l")
                return self._general(methods.spcr(model, self.signs, terms), even=True)
            case "LSCR":
                return self._lscr()
            case "RankRegion":
                return self._rank_region()
            case "LADSPS" | "OracleSPS" | "OracleLADSPS" | "RobustSPS" | "RobustLADSPS":
                return self._asymmetric("LAD" in kind)
        raise ValueError(f"there is no twin of the method {kind}")

    def _quadratic(self, z_values: ZValues) -> QuadraticRegion:
        return QuadraticRegion(z_values, self.d, self.order, self.highest)

    def _general(
        self, z_values: ZValues, even: bool, tail: int = 0, recursive: bool = False
    ) -> Any:
        """Rows that repeat row 0, or reverse it if Z is `even`, tie even in balls."""
        repeats = (self.signs == (self.signs[:, :1] if even else 1)).all(axis=1).tolist()

        def with_ties(theta: Vector) -> list[Number]:
            values = z_values(theta)
            return [values[0] if same else z for z, same in zip(values, repeats, strict=True)]

        highest = len(self.order) - tail if tail else self.highest
        region = Region(with_ties, self.order, highest, self.given.get("h1", tail + 1))
        if not (recursive or isinstance(self.model, Polynomial)):
            return Escalating(region, _BALL_STEPS)
        n = self.signs.shape[1]  # a recursion can cost a ball some bits at each sample
        steps = [(192, True), (256 + min(6 * n, 1 << 14), True)]
        return Escalating(region, steps + [(8192, False)] * (n <= _EXACT_RECURSION))

    def _sps(self) -> Any:
        model, ridge = self.model, self.given.get("ridge") or 0
        penalised = without(range(self.d), model.offset_index) if ridge else []
        if isinstance(model, Nonlinear):
            return self._general(Asymmetric(model, self.signs), even=True)
        if isinstance(model, Polynomial) or model.na:
            z_values = methods.resimulated(model, self.rows, ridge, penalised)
            colours = (self.given["model"]["arguments"].get(f"n{x}") for x in "acd")
            return self._general(z_values, even=not any(colours), recursive=True)
        if self.given.get("perturb") == "input":
            return self._quadratic(methods.flipped_input(model, self.rows, ridge, penalised))
        return self._quadratic(
            methods.sps(model.X, model.outputs, self.signs, None, ridge, penalised)
        )

    def _terms(self, *keys: str) -> list[methods.Term]:
        choices = (self.given[key] for key in (*keys, "higher_order"))
        return terms_of(self.given["model"], self.model, *choices)

    def _lscr(self) -> Intersection:
        terms = self._terms("lags", "input_lags")
        tail = (len(self.order) - self.highest) // (2 * len(terms))
        sums = ((methods.lscr(self.model, self.signs, x), len(x[0]) % 2 == 1) for x in terms)
        return Intersection(*(self._general(z, even, tail) for z, even in sums))

    def _rank_region(self) -> Any:
        z = Program(**self.given["z"]["arguments"])

        def z_values(theta: Vector) -> list[Number]:
            errors = self.model.residuals(theta)
            return _defined([z([*theta, *signed(s, errors)])[0] for s in self.rows], "z")

        return self._general(z_values, even=False)

    def _asymmetric(self, lad: bool) -> Any:
        given, deviations = self.given, _deviations(self.given.get("deviation"))
        z_values = Asymmetric(
            self.model, self.signs, lad, deviations, quick(given.get("deltas", []))
        )
        eta = given.get("asymmetry")
        if free := eta and methods.open_samples(given["deltas"], eta):
            return SiftedRobust(z_values, self.order, self.highest, free, self.tick)
        return self._general(z_values, even=True)


def _deviations(deviation: Any) -> Callable[[Vector], Vector] | None:
    if deviation is None:
        return None
    if isinstance(deviation, dict):
        program = Program(**deviation["arguments"])
        return lambda sizes: _defined(program(sizes), "the deviation")
    etas = quick(deviation)
    return lambda sizes: etas


def _defined(values: list[Number], name: str) -> list[Number]:
    if any(x is None for x in values):
        raise Undecided(f"{name} is undefined there")
    return values
