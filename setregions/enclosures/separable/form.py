"""A model whose residuals are affine in some parameters β, given the others, φ."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from setregions.arithmetic.functions.program import Program
from setregions.arithmetic.functions.tracing import Tape
from setregions.arithmetic.signals.spaces import Affine, Space
from setregions.runtime.arrays import Ints

MOST_NONLINEAR = 3


class SeparableForm(NamedTuple):
    """ε = r(φ) + G(φ)·β, and the gradient in φ is Ψ(φ)·M(φ, β) plus combinations of G's columns.

    So the gradient's span lies within that of (G, Ψ), whatever β is. Ψ has a column for each φ_j,
    and then any whose rows of M are as small as the data's rounding.
    """

    linear: list[int]
    nonlinear: list[int]
    signals: Callable[[Space], list[Any]]
    """The columns of G and of Ψ, and then r. Its parameters are φ alone."""
    sources: list[Affine]
    coupling: Program
    """From φ to M, up to a factor: [row, column, coefficient of 1 or of β_j]."""
    degree: int
    """Of the signals' Taylor models."""
    seconds: float
    """The nominal work of the signals on one box."""
    has_poles: bool = False
    """Whether φ is the f of a transfer function."""
    has_kinks: bool = False
    """Whether the signals come from one program that branches on φ."""


class SeparableTest(NamedTuple):
    """θ is a member if at least `need` of the later rows of signs give a Z above the first's."""

    form: SeparableForm
    signs: Ints
    need: int


def ratio_coupling(products: list[list[list[int]]], sign: float, width: int) -> Program | None:
    """The coupling of Σ β_j·a_j/Q, where Q = c_0 + sign·Σ φ_i·c_i.

    a_j·c_i is the sum of the basis vectors products[j][i], of which there are `width`, and a_j·c_0
    is number j. Over Q², column j of G is a_j·Q, which eliminates that vector; the later ones make
    Ψ. Returns None if the elimination does not end.
    """
    tape, count = Tape(), len(products)
    phi = tape.inputs(len(products[0]) - 1)
    entries = np.full((width - count, len(phi), 1 + count), tape.symbol(0.0))
    for j, i in np.ndindex(count, len(phi)):
        vector = dict.fromkeys(products[j][1 + i], tape.symbol(1.0))
        for _ in range(count * count):
            if (first := min(vector, default=count)) >= count:
                break
            weight = vector.pop(first) * -sign
            for x, parts in zip(phi, products[first][1:], strict=True):
                for part in parts:
                    vector[part] = weight * x + vector.get(part, 0.0)
        if min(vector, default=count) < count:
            return None
        for part, weight in vector.items():
            entries[part - count, i, 1 + j] = weight
    return tape.program(entries.ravel())
