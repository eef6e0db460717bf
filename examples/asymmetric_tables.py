"""Repeat Tables I and II of Carè, Csáji and Campi: the coverage of 90% regions in skewed noise.

The paper does not state m for its tables. They are reproduced with m = 10 and q = 1.
"""

import argparse
import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

import setregions as sr

N, TRUTH, LEVEL, M, ETA = 50, np.array([0.7, 0.3]), 0.9, 10, 0.1
PAPER_TRIALS, PAPER_ROUNDING = 2_000_000, 0.0005

Noise = Callable[[np.random.Generator], NDArray[np.float64]]

METHODS: dict[str, Callable[[sr.FIR, int], sr.Region]] = {
    "SPS": lambda model, seed: sr.SPS(model, LEVEL, m=M, rng=seed),
    "Robust SPS": lambda model, seed: sr.RobustSPS(model, LEVEL, asymmetry=ETA, m=M, rng=seed),
    "LAD-SPS": lambda model, seed: sr.LADSPS(model, LEVEL, m=M, rng=seed),
    "Robust LAD-SPS": lambda model, seed: sr.RobustLADSPS(
        model, LEVEL, asymmetry=ETA, m=M, rng=seed
    ),
    "Asymptotic ellipsoid": lambda model, _: sr.AsymptoticEllipsoid(model, LEVEL),
}


def tilted_laplace(gamma: float) -> Noise:
    """Laplacian sizes, positive with probability (1 + γ)/2."""
    return lambda rng: np.copysign(
        rng.exponential(0.1 / math.sqrt(2.0), N), (1.0 + gamma) / 2.0 - rng.random(N)
    )


def shifted_lognormal(zeta: float) -> Noise:
    """Skewed, with median zero."""
    return lambda rng: np.expm1(rng.normal(0.0, zeta, N))


class Table(NamedTuple):
    title: str
    noises: dict[str, Noise]
    paper: list[list[float]]
    """In percent, with a row for each method and a column for each noise."""


TABLES = [
    Table(
        "Table I: Laplacian noise with asymmetric deviation γ",
        {f"γ = {gamma:g}": tilted_laplace(gamma) for gamma in (0.0, 0.1, 0.4, 0.6)},
        [
            [90.0, 89.7, 85.6, 80.2],
            [96.2, 96.1, 94.1, 90.9],
            [90.0, 89.5, 82.2, 73.4],
            [97.4, 97.2, 94.2, 88.9],
            [88.9, 88.6, 83.9, 77.9],
        ],
    ),
    Table(
        "Table II: noise exp(G) − 1, with G normal of standard deviation ζ",
        {f"ζ = {zeta:g}": shifted_lognormal(zeta) for zeta in (0.1, 0.5, 1.0, 5.0)},
        [
            [89.9, 88.3, 85.3, 84.4],
            [96.5, 95.5, 93.3, 89.9],
            [90.0, 90.0, 90.0, 90.0],
            [97.4, 97.4, 97.4, 97.4],
            [88.8, 86.6, 83.7, 87.2],
        ],
    ),
]


def simulate(noise: Noise, rng: np.random.Generator) -> tuple[sr.FIR, NDArray[np.float64]]:
    u = lfilter([1.0], [1.0, -0.75], rng.normal(size=N))
    y = noise(rng)
    y[1:] += np.convolve(u, TRUTH)[: N - 1]
    return sr.FIR(u, y, nb=2, initial="zero"), TRUTH


def standard_errors(ours: float, paper: float, trials: int) -> float:
    """The difference that the paper's rounding cannot explain, over the error of both studies."""
    error = math.sqrt(paper * (1.0 - paper) * (1.0 / trials + 1.0 / PAPER_TRIALS))
    return max(abs(ours - paper) - PAPER_ROUNDING, 0.0) / error


def report(trials: int) -> Iterator[str]:
    """Run the studies, each with a seed of its own, and give lines of Markdown."""
    differences = []
    for number, table in enumerate(TABLES):
        studies = {
            label: sr.coverage(functools.partial(simulate, noise), METHODS, trials, rng=seed)
            for seed, (label, noise) in enumerate(table.noises.items(), 10 * number)
        }
        yield f"{table.title}. Coverage in percent, with the paper's in brackets.\n"
        yield f"| Method | {' | '.join(studies)} |"
        yield "|---" * (1 + len(studies)) + "|"
        for method, row in zip(METHODS, table.paper, strict=True):
            cells = []
            for (label, study), paper in zip(studies.items(), row, strict=True):
                ours = study[method].coverage
                cells.append(f"{100 * ours:.1f} ({paper:.1f})")
                differences.append((standard_errors(ours, paper / 100, trials), method, label))
            yield f"| {method} | {' | '.join(cells)} |"
        yield ""
    largest, method, label = max(differences)
    yield (
        f"At {trials:,} trials, the largest of the {len(differences)} differences is "
        f"{largest:.1f} standard errors ({method}, {label})."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="?", type=int, default=200, help="for each column")
    for line in report(parser.parse_args().trials):
        print(line, flush=True)
