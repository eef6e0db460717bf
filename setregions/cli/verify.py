"""The `verify` command."""

import json
import sys
from pathlib import Path

import click

from setregions.verification.verify import verify


def run(file: Path, samples: int | None, every: bool, seed: int, as_json: bool) -> None:
    result = verify(file, samples=samples, all=every, seed=seed, progress=True)
    click.echo(json.dumps(result.as_dict()) if as_json else str(result))
    if not result.ok:
        sys.exit(1)
