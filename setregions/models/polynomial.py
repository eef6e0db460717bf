"""Models with unmeasured state, all of one form: A·y = (B/F)·u + c + (C/D)·w."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.signals.spaces import Affine, Space
from setregions.enclosures.separable.form import MOST_NONLINEAR, SeparableForm
from setregions.enclosures.separable.output_error import output_error_form
from setregions.models.base import SignalModel, require_samples
from setregions.models.dynamic import (
    ARX,
    AT_REST,
    FALSE_START_ALARMS,
    FIR,
    DynamicModel,
    InputOutput,
    Orders,
    lagged_name,
)
from setregions.models.equation import Equation
from setregions.models.experiments import Experiments
from setregions.models.gaps import Missing, interpolated, stretches
from setregions.models.refusals import refuse
from setregions.models.starts import arx_starts
from setregions.models.transient import fit_with_free_start, transient_columns, transient_p_value
from setregions.runtime.arguments import as_whole
from setregions.runtime.arrays import Floats
from setregions.runtime.guards import cached_in_standard_state, standard_fp_state

_MULTIPLIED = {"a": "y", "c": "w", "d": "v", "f": "x"}  # by each polynomial's parameters
_TESTED_SAMPLES = 5000
Initial = Literal["zero", "steady"] | None


class PolynomialModel(InputOutput, SignalModel):
    """The parameters are a, b, c, d and f, as far as the model has them, and then the offset."""

    @standard_fp_state
    def _set_equation(self, initial: Initial, **orders: int) -> None:
        if initial not in (None, "zero", "steady"):
            raise ValueError(
                f'initial must be "zero" or "steady" for {type(self).__name__}, not {initial!r}'
            )
        self.initial = initial
        self.orders = {name: as_whole(order, name, 0) for name, order in orders.items()}
        size = {letter: self.orders.get(f"n{letter}", 0) for letter in _MULTIPLIED}
        if size["f"] and not self.inputs:
            raise ValueError("nf counts the poles from the input, but u is None")
        self.na, self.noise_order, self.start = size["a"], size["a"] + size["c"] + size["d"], 0
        require_samples(len(self.y), sum(size.values()) + sum(self.nb) + self.offset)
        names: list[str] = []
        terms: list[str] = []
        places: dict[str, range] = {}
        for letter in "abcdf":
            first = len(names)
            if letter == "b":
                names += self._input_names()
                terms += self.input_terms()[: sum(self.nb)]
            for lag in range(1, size.get(letter, 0) + 1):
                names.append(f"{letter}{lag}")
                terms.append(lagged_name(_MULTIPLIED[letter], lag))
            places[letter] = range(first, len(names))
        names, terms = names + ["c"] * self.offset, terms + ["the constant"] * self.offset
        if not names:
            raise ValueError("the model has no parameter")
        self._choose_equations([])
        self._set_names(names, terms, len(self.rows), len(names))
        self.poles, self._places = [*places["a"], *places["f"]], places
        self.nonlinear = [j for letter in "acdf" for j in places[letter]]
        _ = self.unit  # refuses outputs beyond double precision

    @cached_in_standard_state
    def _equation(self) -> Equation | Experiments:
        self.require_residuals("a prediction error")
        if self.experiments == 1 and not self.dropped:
            return Equation(self, self._places, self.unit)
        filled, parts = self._filled(), stretches(self.breaks, len(self.y))
        models = (filled._experiment(part, self.initial) for part in parts)
        return Experiments(self, [Equation(model, self._places, self.unit) for model in models])

    def _with(self, **changes: Any) -> "PolynomialModel":
        return type(self)(**self.arguments() | changes)

    def _filled(self) -> "PolynomialModel":
        """The model with some value for each missing output."""
        return self._with(y=interpolated(self.y)) if self.dropped else self

    def _experiment(self, part: slice, initial: str | None) -> "PolynomialModel":
        u = self.u[part] if self.inputs else None
        return self._with(u=u, y=self.y[part], initial=initial, breaks=())

    def require_residuals(self, user: str) -> None:
        if np.isnan(self.u).any() or (self.dropped and self.noise_order):
            lost = "samples" if self.noise_order else "inputs"
            remedy = "IVSPS (--method ivsps)" if self.inputs else "ARX with SPCR (--method spcr)"
            raise ValueError(
                f"{user} needs the state of this {type(self).__name__} model, which is unknown "
                f"after missing {lost}; use {remedy}"
            )
        self._require_long_experiments(user)

    @property
    def sources(self) -> list[Affine]:  # type: ignore[override]
        return self._equation.sources

    @property
    def program(self) -> Program | None:  # type: ignore[override]
        return self._equation.program

    def as_arx(self) -> DynamicModel:
        """The model of the equation errors A·y − B·u − c, with F for A where the model has F."""
        arguments: dict[str, Any] = InputOutput.arguments(self) | {"output": self.output}
        model = ARX(na=len(self.poles), **arguments) if self.poles else FIR(**arguments)
        model.index = self.index
        return model

    def separable_form(self) -> SeparableForm | None:
        is_plain = isinstance(self._equation, Equation) and len(self.inputs) == 1
        is_plain &= self.n > len(self.names)
        if self.noise_order or not (is_plain and 0 < len(self.poles) <= MOST_NONLINEAR):
            return None
        u, orders = self.u[:, 0], (self.nb[0], len(self.poles), self.nk[0])
        held = u[0] if self.initial == "steady" else 0.0
        return output_error_form(u, self.y, orders, self.offset, held, self.unit)

    def residual_signal(self, space: Space) -> Any:
        return self._equation.residuals(space)

    def projection_signals(self, space: Space, signs: Any) -> list[Any]:
        return self._equation.gradient(space, signs, span_only=True)

    def _gradient_signals(self, space: Space, signs: Any) -> list[Any]:
        return self._equation.gradient(space, signs, span_only=False)

    @property
    def start_assumption(self) -> str:
        if self.initial != "steady":
            return AT_REST
        settled = "the input had long stood at its first value" if self.inputs else "y had settled"
        return f"{settled}{', with no noise,' * bool(self.noise_order)} before the record"

    def require_start(self) -> None:
        if self.initial is None:
            refuse(lambda: self.start_fault)

    @cached_in_standard_state
    def start_fault(self) -> str | None:
        if self._fits_start(self.initial):
            return None
        other = "zero" if self.initial == "steady" else "steady"
        remedy = "use ARX, which needs no such start (--na and --nb, without --nc, --nd or --nf)"
        if self.inputs:
            remedy = "use IVSPS (--method ivsps), which needs no such start"
        if self._fits_start(other):
            fitting = f'use initial="{other}" (--initial {other}), which fits them'
            remedy = f"{remedy}, or {fitting}" if self.inputs else fitting
        insist = ', or insist with initial="zero" (--initial zero)' * (self.initial is None)
        return f"the first samples contradict that {self.start_assumption}; {remedy}{insist}"

    def _fits_start(self, initial: str | None) -> bool:
        """Whether the beginning of each experiment agrees with that initial state."""
        firsts = [0, *self.breaks.tolist()]
        for first, part in zip(firsts, stretches(self.restarts, self.n), strict=True):
            last = int(self.times[part][:_TESTED_SAMPLES][-1])
            p_value = self._experiment(slice(first, last + 1), initial)._start_p_value()
            if p_value * self.experiments < FALSE_START_ALARMS:
                return False
        return True

    def _start_p_value(self) -> float:
        # A wrong start can lead the model's own fit far astray, so fit with a free one.
        filled = self._filled()
        starts = [*arx_starts(filled, held=True), *arx_starts(filled, held=False)]
        theta = fit_with_free_start(self.residuals, self._transients, starts)
        residuals, lead = self.residuals(theta), len(self.poles)
        if np.abs(residuals).max() <= 1e-7 * self.unit:  # no noise to judge by, and no transient
            return 1.0
        return transient_p_value(residuals, self.gradient_at(theta), self._transients(theta), lead)

    def _taps(self, theta: Floats) -> dict[str, Floats]:
        return {x: taps @ np.append(1.0, theta) for x, taps in self._equation.taps.items()}

    def _transients(self, theta: Floats) -> Floats:
        input_lag = max((lags[-1] for lags in self._lags), default=0)
        return transient_columns(self._taps(theta), input_lag, len(self.y))[self.times]

    def noise_filter(self, theta: Floats) -> tuple[Floats, Floats]:
        taps = self._taps(theta)
        return taps["c"], np.asarray(np.convolve(taps["a"], taps["d"]), float)

    def _starts(self) -> list[Floats]:
        return arx_starts(self._filled(), held=self.initial == "steady")

    def arguments(self) -> dict[str, Any]:
        stated = {"initial": self.initial} if self.initial else {}
        return super().arguments() | self.orders | stated


class ARMAX(PolynomialModel):
    """y_t = the ARX part + w_t + Σ_j c_j·w_{t−j}. The parameters are a, b, c.

    Parameters
    ----------
    nc : the number of the c_j.
    initial : "zero" says that every signal was 0 before the record. "steady" says that the input
        had long stood at its first value, with no noise. By default the start is at zero, and
        methods refuse data that contradict that.

    The others are those of `FIR`, and `na` is as for `ARX`.

    >>> sr.ARMAX(u, y, na=1, nb=2, nc=1).names
    ['a1', 'b1', 'b2', 'c1']
    """

    def __init__(
        self,
        u: ArrayLike | None,
        y: ArrayLike,
        na: int,
        nb: Orders | None,
        nc: int,
        nk: Orders = 1,
        *,
        offset: bool = False,
        initial: Initial = None,
        dt: float | None = None,
        inputs: Sequence[str] | None = None,
        output: str | None = None,
        missing: Missing = "raise",
        breaks: Sequence[int] = (),
    ) -> None:
        super().__init__(u, y, nb, nk, offset, dt, inputs, output, missing, breaks)
        self._set_equation(initial, na=na, nc=nc)


class OutputError(PolynomialModel):
    """y = x + w, with x_t = Σ_j f_j·x_{t−j} + the FIR part. The parameters are b, f.

    The arguments are those of `ARMAX`, and `nf` counts the f_j, which all inputs share. A steady
    start assumes nothing of the noise before the record.

    >>> sr.OutputError(u, y, nb=2, nf=1).names
    ['b1', 'b2', 'f1']
    """

    def __init__(
        self,
        u: ArrayLike,
        y: ArrayLike,
        nb: Orders,
        nf: int,
        nk: Orders = 1,
        *,
        offset: bool = False,
        initial: Initial = None,
        dt: float | None = None,
        inputs: Sequence[str] | None = None,
        output: str | None = None,
        missing: Missing = "raise",
        breaks: Sequence[int] = (),
    ) -> None:
        super().__init__(u, y, nb, nk, offset, dt, inputs, output, missing, breaks)
        self._set_equation(initial, nf=nf)


class BoxJenkins(PolynomialModel):
    """y = x + v, with x as in `OutputError` and v_t = Σ d_j·v_{t−j} + w_t + Σ c_j·w_{t−j}.

    The parameters are b, c, d, f. The arguments are those of `ARMAX`, and `nd` and `nf` count
    the d_j and f_j.

    >>> sr.BoxJenkins(u, y, nb=1, nc=1, nd=1, nf=1).names
    ['b1', 'c1', 'd1', 'f1']
    """

    def __init__(
        self,
        u: ArrayLike,
        y: ArrayLike,
        nb: Orders,
        nc: int,
        nd: int,
        nf: int,
        nk: Orders = 1,
        *,
        offset: bool = False,
        initial: Initial = None,
        dt: float | None = None,
        inputs: Sequence[str] | None = None,
        output: str | None = None,
        missing: Missing = "raise",
        breaks: Sequence[int] = (),
    ) -> None:
        super().__init__(u, y, nb, nk, offset, dt, inputs, output, missing, breaks)
        self._set_equation(initial, nc=nc, nd=nd, nf=nf)
