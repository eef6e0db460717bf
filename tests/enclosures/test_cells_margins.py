"""The sums of a cell and the parts of a box, for one axis of the filters and one other."""

from fractions import Fraction
from types import SimpleNamespace
from unittest import mock

import numpy as np

from setregions.arithmetic.signals.taylor import Taylor, summed_lengths
from setregions.enclosures.taylor import cell_moments, cell_tree, expansion
from setregions.enclosures.taylor.cell_moments import CellMoments, Sums
from setregions.enclosures.taylor.polynomial_models import PolynomialModels
from setregions.enclosures.taylor.projection import BOUNDS, MIDDLE
from tests.support.margins import SIGNS, exact, on_one_lane, pick, polynomial_at, seeds, sparse

FAR = int(cell_moments._FAR)


def sums_of(models, errors):
    """Both are by signal, at w = 0 and then far out. There is one sample."""

    def signals(space, _):
        pairs = zip(models[..., None], errors, strict=True)
        return [Taylor(space, x, error, summed_lengths(x), False) for x, error in pairs]

    moments = CellMoments(SimpleNamespace(signals=signals), np.ones((2, 1), np.int8), {}, [0], 2)
    sums, _ = moments.build(np.zeros(1), np.ones(1), [1])
    return moments, Sums._make(exact(x[0]) for x in sums)


def test_the_sums_of_a_cell():
    for rng in seeds(30):
        models = sparse(rng, 2, 2, pick(rng, 1, 5), share=0.8) * pick(rng, 1.0, 1.0, 1e-170)
        models[:, 1] *= pick(rng, 1.0, 1e6)
        errors = sparse(rng, 2, 2) * [1.0, 100.0 * FAR]
        moments, sums = sums_of(models, errors)
        for w in 0, 10**9:
            share, growth = Fraction(w, FAR), 1 + w
            values = [
                polynomial_at(a, 1) * (1 - share) + polynomial_at(b, 1) * share for a, b in models
            ]
            assert all(abs(x) <= y * growth for x, y in zip(values, sums.sizes, strict=True))
            assert (exact(errors) @ [abs(1 - share), share] <= sums.errors * growth).all()
            terms = sums.coefficients * w ** moments.terms[:, 3].astype(object)
            for j, k in (0, 0), (0, 1), (1, 1):
                found = terms[(moments.terms[:, :2] == (j, k)).all(axis=1)].sum()
                rounding = Fraction(moments.rounding) * sums.sizes[j] * sums.sizes[k]
                assert (
                    abs(values[j] * values[k] - found)
                    <= (sums.dropped[j, k] + rounding) * growth**2
                )


def test_a_signal_with_more_terms_than_the_typical_row_has_no_bound():
    moments, _ = sums_of(np.ones((2, 2, 1)), np.zeros((2, 2)))
    moments._formula = sums_of(np.ones((2, 2, 2)), np.zeros((2, 2)))[0]._formula
    assert np.isinf(moments.build(np.zeros(1), np.ones(1), [1])[0].errors).all()


def test_a_cell_holds_the_boxes_that_stick_out_of_it():
    moments = mock.Mock(axes=[0], unit=4.0, seconds=0.0, batch=1)
    moments.survey.return_value = 0.0, 0
    moments.build.return_value = Sums(*np.zeros((4, 1, 1))), None
    with mock.patch.object(cell_tree, "Expansion") as kind:
        kind().models.return_value = 0.0, 0.0
        tree = cell_tree.CellTree(moments, SimpleNamespace(d=2, count=lambda _: 6))
    centres, half = np.array([[7.0, -20.0]]), np.array([[1.01, 2.0]])
    tree.models(centres, half, np.zeros(1, int), np.ones(1, int), np.zeros(1))
    (middle,), (radius,), _ = moments.build.call_args.args
    _, places, growth, _ = kind().models.call_args.args
    assert (middle, round(radius)) == (0.0, 8) and radius > 8.01 and growth[0] >= 6.5
    assert np.allclose([*places.centres, *places.half] * np.array([radius, 4.0]), [*centres, *half])


def test_the_terms_that_a_box_drops():
    plan = expansion._Plan(None, None, np.tile([0, 0, 0, -1], (9, 1)))
    for rng in seeds(10):
        values, beyond, dropped = rng.normal(size=9), rng.random(1), np.empty((1, 1))
        on_one_lane(expansion._cut_off)(values, beyond, plan, np.empty((1, 1, 1)), dropped)
        assert abs(exact(values)).sum() + exact(beyond[0]) <= dropped[0, 0]


def test_the_halves_of_a_box_cover_it():
    for rng in seeds(10):
        models, bounds = mock.Mock(), np.zeros((1, BOUNDS))
        models._references.return_value.bounds, bounds[:, MIDDLE] = np.ones((2, BOUNDS)), 1.0
        centre, half = 9.0 * rng.normal(size=(1, 1)), 0.1 + rng.random((1, 1))
        PolynomialModels._raise(models, bounds, centre, half, np.zeros(1, int), np.full(1, 0.5))
        (a, b), (r, s) = (exact(x[:, 0]) for x in models._references.call_args.args)
        low, high = (exact(centre).item() + side * exact(half).item() for side in SIGNS)
        assert a - r <= low and b - s <= a + r and high <= b + s
