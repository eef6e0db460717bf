"""The norms behind the models of a separable problem."""

from setregions.enclosures.separable.cells import _length, _norm
from tests.support.margins import exact, is_within, pick, seeds


def test_lengths_and_spectral_norms():
    """A matrix of one row has its length as its norm."""
    for rng in seeds(20):
        row = rng.normal(size=(1, 5)) * pick(rng, 1.0, 1e-170)
        assert is_within(exact(row), float(_length(row)[0]))
        assert is_within(exact(row), float(_norm(row[None])[0]))
