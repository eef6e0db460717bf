"""Print a result, and write the files that were asked for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from setregions.paving.result import Paving
from setregions.paving.summary import findings

_PICTURES = ".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg"


@dataclass
class Output:
    """Where results go. Checked before the work starts, so that none is lost to a typo."""

    plot: Path | None
    save: Path | None
    as_json: bool
    source: Path | None = None

    def __post_init__(self) -> None:
        taken = [self.source.resolve()] if self.source else []
        for path in filter(None, (self.plot, self.save)):
            if path.is_dir() or not path.resolve().parent.is_dir():
                raise ValueError(f"cannot write {path}: it is a folder, or its folder is missing")
            if path.resolve() in taken:
                raise ValueError(f"writing {path} would overwrite the data or another result")
            taken.append(path.resolve())
        if self.plot and self.plot.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot {self.plot} must end in one of {', '.join(_PICTURES)}")

    def deliver(self, paving: Paving) -> None:
        click.echo(json.dumps(_record(paving), allow_nan=False) if self.as_json else str(paving))
        if self.save:
            paving.save(self.save)
        if self.plot:
            import matplotlib

            matplotlib.use("agg")
            np.ravel(paving.plot())[0].figure.savefig(self.plot, dpi=200)


def _record(paving: Paving) -> dict[str, Any]:
    region: Any = paving.region
    return {
        "method": region.method,
        "names": region.names,
        "terms": region.terms,
        "n": region.model.n,
        "m": region.m,
        "confidence": region.confidence,
        "seed": region.seed,
        "estimate": _numbers(region.estimate),
        "bounds": _numbers(paving.bounds),
        "volume": _numbers(paving.volume),
        "gap": paving.gap,
        "status": paving.status,
        "complete": paving.complete,
        "extent": paving.extent,
        "domain": _numbers(paving.domain),
        "guarantee": region.guarantee,
        "notes": findings(paving),
    }


def _numbers(values: Any) -> Any:
    """JSON has no infinity and no NaN; both become null."""
    return np.where(np.isfinite(values), np.array(values, object), np.array(None)).tolist()
