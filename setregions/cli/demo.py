"""A first run that needs no data."""

import click
import numpy as np

from setregions.cli.output import Output
from setregions.methods.sps import SPS
from setregions.models.dynamic import FIR

_TRUTH = 0.7, 0.3
_VERDICTS = {1: "proven inside", 0: "undetermined", -1: "proven outside"}


def run(output: Output) -> None:
    """Simulate a second-order FIR system with Laplacian noise, and certify its region."""
    rng = np.random.default_rng(2)
    u = np.convolve(rng.normal(size=52), 0.75 ** np.arange(20))[:52]
    y = np.convolve(u, [0.0, *_TRUTH])[:52] + rng.laplace(scale=0.07, size=52)
    paving = SPS(FIR(u, y, nb=2), confidence=0.9, rng=1).pave(progress=True)
    if not output.as_json:
        click.echo("Simulated: y[t] = {} u[t-1] + {} u[t-2] + Laplacian noise\n".format(*_TRUTH))
    output.deliver(paving)
    if not output.as_json:
        click.echo(f"\nThe true parameters {_TRUTH} are {_VERDICTS[paving.classify(_TRUTH)]}.")
        click.echo("Next: setregions demo --plot demo.png, or setregions pave --help")
