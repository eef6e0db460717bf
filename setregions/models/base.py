"""What every model offers."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.functions.enclosing import AT_CENTRE
from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.rounding import power_of_two_above
from setregions.arithmetic.signals.spaces import Affine, Space
from setregions.arithmetic.signals.taylor_spaces import AtPoints
from setregions.arithmetic.whitening import Fit
from setregions.enclosures.separable.form import SeparableForm
from setregions.models.fitting import best_fit
from setregions.models.gaps import ages, as_breaks, stretches
from setregions.models.refusals import are_waived
from setregions.runtime.arguments import (
    as_columns,
    as_names,
    as_points,
    labels_of,
    require_same_index,
)
from setregions.runtime.arrays import Floats, Ints
from setregions.runtime.guards import cached_in_standard_state, standard_fp_state
from setregions.runtime.sizes import check_data


class Drivers(NamedTuple):
    """The signals that are independent of the noise, and the lags that the model uses."""

    values: Floats
    """One column for each, with one row for each residual."""
    names: list[str]
    lags: list[range]


class Model:
    """Data, and the residuals that parameters leave of them.

    Attributes
    ----------
    names : the name of each parameter.
    terms : what each parameter multiplies.
    output : the name of y.
    n : the number of residuals.
    na : the number of lagged outputs, which are the first regressors.
    noise_order : the number of parameters through which past noise acts.
    dropped : the number of equations that missing samples cost.
    experiments : the number of experiments.
    """

    na = noise_order = dropped = 0
    experiments = 1
    output = "y"
    remarks: Sequence[str] = ()
    _skips = False
    y: Floats
    index: Any = None
    """The pandas index of the data, if they had one."""
    program: Program | None = None
    """A function of θ that is defined exactly where the model is; None if that is everywhere."""

    def _set_names(self, names: Sequence[str], terms: Sequence[str], n: int, d: int) -> None:
        self.n, self.names, self.terms = n, list(names), list(terms)
        if len(self.names) != d:
            raise ValueError(f"there are {len(self.names)} names for {d} column(s)")
        if len(set(self.names)) != d:
            raise ValueError(f"each parameter needs its own name, but they are {self.names}")
        require_samples(n, d)

    def _set_samples(self, size: int, skip: bool, breaks: Any) -> None:
        self._size, self._skips, self._breaks = size, skip, as_breaks(breaks, size)
        self.experiments = 1 + len(self._breaks)

    def _set_rows(self, rows: Ints, dropped: int) -> None:
        self.rows, self.dropped = rows, dropped
        """The row of the user's data behind each residual."""
        if dropped and len(rows) < 2:
            raise ValueError(f"too few samples: missing ones leave {len(rows)} equation(s)")

    def _complete_rows(self, x: Floats, y: Floats, skip: bool, breaks: Any) -> Ints | slice:
        """Choose a regression's rows."""
        self._set_samples(len(y), skip, breaks)
        rows = (
            np.flatnonzero(~np.isnan(x).any(axis=1) & ~np.isnan(y)) if skip else np.arange(len(y))
        )
        self._set_rows(rows, len(y) - len(rows))
        return rows if self.dropped else slice(None)

    @property
    def times(self) -> Ints:
        """The index in `y` of each residual's output. A regression's `y` holds only kept rows."""
        return np.arange(self.n)

    @property
    def breaks(self) -> Ints:
        """The index in `y` at which each later experiment begins."""
        return self.restarts

    @property
    def restarts(self) -> Ints:
        """The index of each later experiment's first residual."""
        firsts = np.unique(np.searchsorted(self.rows, self._breaks))
        return firsts[(firsts > 0) & (firsts < self.n)]

    @property
    def jumps(self) -> Ints:
        """The residuals that follow a gap, or begin a later experiment."""
        return np.union1d(1 + np.flatnonzero(np.diff(self.rows) > 1), self.restarts)

    def blocks(self, block: int, of_samples: bool = False) -> Ints:
        """Number the block of each residual, or sample. Gaps shorten blocks, and shift none."""
        rows, first = (slice(None), 0) if of_samples else (self.rows, self._unused)
        age = ages(self._breaks, self._size)
        counted = np.cumsum((age == 0) | ((age - first) % block == 0))[rows]
        return np.cumsum(np.diff(counted, prepend=counted[0]) > 0)

    @property
    def _unused(self) -> int:
        """The samples of each experiment that give no equation."""
        return 0

    def _sampling(self) -> dict[str, Any]:
        """The arguments for gaps and experiments, where there are any."""
        skip: dict[str, Any] = {"missing": "skip"} if self._skips else {}
        return skip | ({"breaks": self._breaks.tolist()} if len(self._breaks) else {})

    def _joined(self, values: Any, name: str) -> Floats:
        """A user's columns, which may come as a list with an array for each experiment."""
        listed = isinstance(values, list | tuple) and len(values) == self.experiments > 1
        if not listed:
            self.require_aligned(**{name: values})
            return as_columns(values, name, skip=self._skips or None)
        parts = [as_columns(x, name, skip=self._skips or None) for x in values]
        sizes = [x.stop - x.start for x in stretches(self._breaks, self._size)]
        lengths, widths = [len(x) for x in parts], {x.shape[1] for x in parts}
        if lengths not in (sizes, self._counts) or len(widths) > 1:
            raise ValueError(
                f"the experiments have {sizes} samples, and {name} needs the same columns for "
                f"each; its shapes are {[x.shape for x in parts]}"
            )
        return np.concatenate(parts)

    def for_equations(self, values: Any, name: str) -> Floats:
        """A user's columns with a row for each residual; they may give one for each sample."""
        columns = self._joined(values, name)
        if len(columns) not in (self.n, self._size):
            raise ValueError(f"{name} has {len(columns)} rows, but there are {self.n} residuals")
        rows = self.rows if len(columns) > self.n else np.arange(self.n)
        columns = columns[rows] if len(columns) > self.n else columns
        if (lacking := np.isnan(columns).any(axis=1)).any():
            raise ValueError(
                f"{name} has NaN (a missing value) in row {rows[lacking.argmax()] + 1}, whose "
                "equation is kept; fill it in, or mark y as missing there too"
            )
        return columns

    def _keep_index(self, **data: Any) -> None:
        require_same_index(**data)
        indexes = (getattr(x, "index", None) for x in data.values())
        self.index = next((x for x in indexes if hasattr(x, "equals")), None)

    def require_aligned(self, **given: Any) -> None:
        """Refuse a pandas object whose rows are not those of the samples, or of the residuals."""
        for name, values in given.items():
            if self.index is not None and np.shape(values)[:1] in ((self.n,), (self._size,)):
                index = self.index if len(values) == self._size else self.index[self.rows]
                require_same_index(**{name: values, "y": SimpleNamespace(index=index)})

    @property
    def start_fault(self) -> str | None:
        """What is wrong and what to do, if the data contradict the assumed initial state."""
        return None

    @property
    def start_assumption(self) -> str:
        """What the level needs of the time before the record, if anything."""
        return ""

    def require_start(self) -> None:
        """Refuse data that contradict an initial state which the user did not state."""

    def require_residuals(self, user: str) -> None:
        """Refuse gaps across which the residuals cannot be computed."""

    def require_simulation(self, user: str) -> None:
        """Refuse gaps across which the output cannot be simulated from the residuals."""

    def _require_long_experiments(self, user: str) -> None:
        if (fewest := min(self._counts)) <= len(self.names):
            raise ValueError(
                f"{user} needs {len(self.names) + 1} equations in each experiment of this "
                f"{type(self).__name__} model, and one has {fewest}; leave it out"
            )

    @property
    def _counts(self) -> list[int]:
        """The number of residuals of each experiment."""
        return list(np.diff(np.searchsorted(self.rows, [0, *self._breaks, self._size])).tolist())

    @property
    def record_assumptions(self) -> list[str]:
        """What the level needs of gaps and experiments."""
        gaps = ["the gaps do not depend on the data"] * bool(self.dropped)
        return gaps + ["the experiments are independent"] * (self.experiments > 1)

    @property
    def record_remarks(self) -> list[str]:
        """How many experiments were joined, and how many equations dropped."""
        were = "equation was" if self.dropped == 1 else "equations were"
        gaps = [f"{self.dropped} {were} dropped for missing samples."] * bool(self.dropped)
        return [f"{self.experiments} experiments were joined."] * (self.experiments > 1) + gaps

    @standard_fp_state
    def residuals(self, theta: ArrayLike) -> Floats:
        """Return ε(θ) in floating point: n values for one θ, and k × n for k of them.

        >>> model.residuals([0.7, 0.3]).shape == (model.n,)
        True
        """
        points, single = as_points(theta, len(self.names))
        residuals = self._residuals(points)
        return residuals[0] if single else residuals

    def _residuals(self, points: Floats) -> Floats:
        raise NotImplementedError

    @cached_in_standard_state
    def fit(self) -> Fit:
        """The least-squares fit."""
        raise NotImplementedError

    @property
    def undifferenced(self) -> "Model":
        """The model whose differences this is, or else itself."""
        return self

    @property
    def is_plant_with_poles(self) -> bool:
        """Whether an input acts through poles, which is where IVSPS does best."""
        return False

    @property
    def offset_index(self) -> int | None:
        """The parameter that multiplies a constant, if there is one."""
        return None

    @property
    def drivers(self) -> Drivers:
        raise NotImplementedError

    @property
    def given(self) -> Floats | None:
        """What users' functions get as u: the regressors, the input or x."""
        raise NotImplementedError

    @property
    def correlation_orders(self) -> tuple[int, int, int]:
        """Suitable numbers of error correlations, and of further input lags in SPCR and LSCR."""
        return self.noise_order, 0, 0

    def gradient_at(self, theta: Floats) -> Floats:
        """−∂ε/∂θ in floating point, n × d."""
        raise NotImplementedError

    def noise_filter(self, theta: Floats) -> tuple[Floats, Floats]:
        """The taps of the filter through which the noise reaches the output."""
        return np.ones(1), np.append(1.0, -theta[: self.na])

    def differenced(self) -> Any:
        """Return the model of the differences of samples 1 and 2, 3 and 4, …, without the offset.

        Independent, identically distributed noise becomes symmetric.

        >>> model.differenced().n == model.n // 2
        True
        """
        raise ValueError(
            f"differenced() needs a model that is linear in θ, not {type(self).__name__}"
        )

    def arguments(self) -> dict[str, Any]:
        """The arguments that build this model again."""
        raise NotImplementedError

    def record(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, "arguments": self.arguments(), "output": self.output}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.names)}; n = {self.n})"


def input_names(given: Sequence[str] | None, letter: str, count: int) -> list[str]:
    """Check the names of the input's columns, or number them."""
    numbered = [letter] if count == 1 else [f"{letter}{j + 1}" for j in range(count)]
    names = as_names(given) or numbered
    if len(names) != count:
        raise ValueError(f"there are {len(names)} names for {count} input(s)")
    return names


def output_name(given: str | None, y: Any) -> str:
    """Check the output's name; by default it is the pandas label of y, or else "y"."""
    if not (given is None or (isinstance(given, str) and given)):
        raise ValueError(f"output must be a name for y; got {given!r:.60}")
    return str(given or (labels_of(y) or ["y"])[0])


def require_samples(n: int, d: int) -> None:
    """Refuse data that any parameters could fit, and models that are too large."""
    if n <= d:
        raise ValueError(
            f"too few samples: {d} parameter(s) need at least {d + 1} residuals, and the data give "
            f"{max(n, 0)}"
        )
    check_data(n, d)


def _rounded_at(points: Floats) -> AtPoints:
    """A space in which a function takes the branches that floating point takes."""
    space = AtPoints(points, np.arange(len(points)))
    space.case = AT_CENTRE
    return space


class SignalModel(Model):
    """A model whose residuals are not affine in θ. It states them once, as signals."""

    sources: list[Affine]
    user_start: Floats | None = None
    """Where the search for the estimate starts, if the user says so."""
    has_kinks = False
    """Whether its signals come from one program that branches on θ."""
    nonlinear: Sequence[int] = ()
    """If there are any: with these parameters held, the signals are affine in the rest."""

    @cached_in_standard_state
    def unit(self) -> float:
        """A power of two near the output's size, in which the signals are measured."""
        size = float(np.nanmax(np.abs(self.y)))
        if size and not 2.0**-1022 <= size < 2.0**1022:  # the unit and its inverse must be doubles
            raise ValueError(
                "the outputs are too small or too large for double precision; change their units"
            )
        return power_of_two_above(size)

    def separable_form(self) -> SeparableForm | None:
        """The same model, if the residuals are affine in all but a few parameters."""
        return None

    def residual_signal(self, space: Space) -> Any:
        raise NotImplementedError

    def projection_signals(self, space: Space, signs: Any) -> list[Any]:
        """The predictor's gradient on the output that v = s∘ε would give, and then v."""
        raise NotImplementedError

    def _gradient_signals(self, space: Space, signs: Any) -> list[Any]:
        """As `projection_signals`, which may give other columns with the gradient's span."""
        return self.projection_signals(space, signs)

    def _starts(self) -> list[Floats]:
        """Where the search starts otherwise."""
        raise NotImplementedError

    @standard_fp_state
    def _residuals(self, points: Floats) -> Floats:
        signal = self.residual_signal(_rounded_at(points))
        return signal.coefficients[:, 0] * self.unit

    @standard_fp_state
    def gradient_at(self, theta: Floats) -> Floats:
        space = _rounded_at(theta[None])
        columns = self._gradient_signals(space, np.ones((1, self.n), np.int8))[:-1]
        return np.transpose([column.coefficients[0, 0] for column in columns]) * self.unit

    @cached_in_standard_state
    def fit(self) -> Fit:
        """The best local minimum of the squared residuals. It only proposes a frame."""
        fit, remarks = best_fit(self, lenient=are_waived())
        self.remarks = [*self.remarks, *remarks]
        return fit
