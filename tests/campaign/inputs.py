"""Small data sets, each awkward in one way."""

import numpy as np
from scipy.signal import lfilter

# Powers of ten between which a kind draws the units of the inputs and of the output.
UNITS = {
    "huge": (20, 150),
    "tiny": (-150, -20),
    "mixed scales": (-60, 60),
    "near overflow": (150, 308),
    "subnormal": (-320, -295),
}
KINDS = [
    "ordinary",
    *UNITS,
    "subnormal entries",
    "near-collinear",
    "far from zero",
    "whole numbers",
    "repeated rows",
    "ties",
    "almost no noise",
    "very small n",
    "unit poles",
]


class Draw:
    """The random choices of one case."""

    def __init__(self, rng, kind):
        self.rng, self.kind = rng, kind

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, share):
        return self.rng.random() < share

    def dimension(self, most=5):
        return min(int(self.rng.choice([1, 2, 3, 4, 5], p=[0.14, 0.66, 0.15, 0.035, 0.015])), most)

    def samples(self, d, most=8):
        spare = (0, 3) if self.kind == "very small n" else (3, most)
        return d + int(self.rng.integers(*spare))

    def columns(self, n, d):
        """Inputs and noise, of about unit size."""
        X, noise = self.rng.normal(size=(n, d)), 0.3 * self.rng.laplace(size=n)
        match self.kind:
            case "near-collinear":
                X = X[0, 0] + X * 10 ** self.rng.uniform(-14, -2) + X[:, :1] * (d > 1)
            case "far from zero":
                X[:, 0] += 10 ** self.rng.uniform(2, 12)
            case "whole numbers" | "ties":
                X, noise = np.rint(1.5 * X), np.rint(3 * noise)
            case "repeated rows":
                rows = self.rng.integers(min(d + 2, n), size=n)
                X, noise = X[rows], noise[rows] if self.chance(0.5) else noise
            case "subnormal entries":
                X[self.rng.random((n, d)) < 0.2] *= 1e-315
                noise[self.rng.random(n) < 0.2] *= 1e-315
            case "almost no noise":
                X, noise = np.rint(8 * X), noise * self.pick(0.0, 1e-15, 1e-13, 1e-10)
        return X, noise

    def coefficients(self, count):
        return self.rng.choice([-2.0, -1.0, 1.0, 2.0], count)

    def poles(self, count):
        """The coefficients of a recursion, in the signs of the difference equation."""
        roots = self.rng.choice([-0.5, 0.0, 0.25, 0.5, 0.75], count)
        if self.kind == "unit poles":
            roots[:1] = self.pick(1.0, 1.0, -1.0, 1.0 - 2.0**-30)
        return -np.atleast_1d(np.poly(roots))[1:]

    def in_units(self, X, y):
        if self.kind in ("whole numbers", "ties"):
            return X, np.rint(y)
        if self.kind not in UNITS:
            return X, y
        units = 10.0 ** self.rng.uniform(*UNITS[self.kind], X.shape[1] + 1)
        if self.kind != "mixed scales":
            units[:-1] = self.pick(units[:-1], units[-1], 1.0)
            units[-1] = 1.0 if units[0] != 1.0 and self.chance(0.2) else units[-1]
        with np.errstate(over="ignore"):
            return np.nan_to_num(X * units[:-1]), np.nan_to_num(y * units[-1])

    def regression(self, d):
        X, noise = self.columns(self.samples(d), d)
        return self.in_units(X, X @ self.coefficients(d) + noise)

    def signals(self, na, nb, spare=0, most=8):
        """An input and an ARX output, with `spare` samples for lags and further parameters."""
        u, noise = self.columns(self.samples(na + nb, most) + spare, 1)
        driven = lfilter([0.0, *self.coefficients(nb)], [1.0], u[:, 0]) + noise
        u, y = self.in_units(u, lfilter([1.0], [1.0, *-self.poles(na)], driven))
        return u[:, 0], y

    def seed(self):
        return int(self.rng.integers(2**32))

    def perturbations(self, m, n=None):
        """A method's options. Given n, the kind "ties" repeats and negates rows of signs."""
        if self.kind != "ties" or n is None:
            return {"m": m, "rng": self.seed()}
        signs = self.rng.choice([-1, 1], (m, n))
        signs[0] = 1
        for row in self.rng.integers(1, m, 2):
            signs[row] = self.pick(-1, 1) * signs[self.rng.integers(row)]
        return {"signs": signs, "tie_order": self.rng.permutation(m)}

    def level(self, n=None, most=6):
        m = int(self.rng.integers(3, most + 1))
        kept = m - int(self.rng.integers(1, m // 2 + 1))
        return {"confidence": kept / m, **self.perturbations(m, n)}
