"""Difference equations in measured inputs."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.inputs import as_columns, as_output, as_positive, as_whole, labels_of
from setregions.models.feedback import refuse_delayed_output
from setregions.models.linear import LinearModel, require_samples

Orders = int | Sequence[int]


def delayed(signal: Floats, lag: int) -> Floats:
    """The signal `lag` samples ago, for a system that started at rest."""
    lag = min(lag, len(signal))
    return np.concatenate([np.zeros(lag), signal[: len(signal) - lag]])


def per_input(orders: Any, name: str, inputs: int, least: int) -> list[int]:
    """Check an order that is given once, or once for each input."""
    listed = list(orders) if np.iterable(orders) else [orders] * inputs
    if len(listed) != inputs:
        raise ValueError(f"{name} has {len(listed)} entries, but u has {inputs} input(s)")
    return [as_whole(order, name, least) for order in listed]


class FIR(LinearModel):
    """y_t = Σ_j b_j·u_{t−nk−j+1} + c + w_t. The parameters are b1…, input by input, then c.

    Parameters
    ----------
    u : the inputs, one column each.
    y : the outputs.
    nb : the number of coefficients; one number, or one for each input.
    nk : the delay of the first coefficient; one number, or one for each input.
    offset : whether the model has the constant c.
    initial : "data" uses the first nk + nb − 1 samples only as initial conditions; "zero" says that
        the system started at rest, so that every sample gives a residual.
    dt : the sample time.
    inputs : a name for each input; pandas labels by default.
    """

    def __init__(
        self,
        u: ArrayLike,
        y: ArrayLike,
        nb: Orders,
        nk: Orders = 1,
        offset: bool = False,
        initial: Literal["data", "zero"] = "data",
        *,
        dt: float | None = None,
        inputs: Sequence[str] | None = None,
    ) -> None:
        self.u = as_columns(u, "u")
        self.y = as_output(y, self.u, "u")
        count = self.u.shape[1]
        self.nb, self.nk = per_input(nb, "nb", count, 1), per_input(nk, "nk", count, 0)
        if initial not in ("data", "zero"):
            raise ValueError(f'initial must be "data" or "zero", not {initial!r}')
        self.offset, self.initial = bool(offset), initial
        self.dt = None if dt is None else as_positive(dt, "dt")
        numbered = ["u"] if count == 1 else [f"u{j + 1}" for j in range(count)]
        self.inputs = [str(name) for name in inputs or labels_of(u) or numbered]
        if len(self.inputs) != count:
            raise ValueError(f"there are {len(self.inputs)} names for {count} input(s)")

        memory = max(nk + nb - 1 for nb, nk in zip(self.nb, self.nk, strict=True))
        start = memory if initial == "data" else 0
        require_samples(len(self.y) - start, sum(self.nb) + self.offset)
        columns, names, terms = [], [], []
        for j, label in enumerate(self.inputs):
            for k, lag in enumerate(range(self.nk[j], self.nk[j] + self.nb[j])):
                columns.append(delayed(self.u[:, j], lag))
                names.append(f"b{k + 1}_{label}" if count > 1 else f"b{k + 1}")
                terms.append(f"{label}[t-{lag}]" if lag else f"{label}[t]")
        if self.offset:
            columns.append(np.ones(len(self.y)))
            names.append("c")
            terms.append("the constant")
        super().__init__(np.array(columns).T[start:], self.y[start:], names, terms)
        refuse_delayed_output(self.regressors, self.y[start:], terms)

    def arguments(self) -> dict[str, Any]:
        kept = "u", "y", "nb", "nk", "offset", "initial", "dt", "inputs"
        return {name: getattr(self, name) for name in kept}
