"""Print a result, and write the files that were asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from setregions.methods.region import Region
from setregions.paving import summary
from setregions.paving.bounds import Bounds
from setregions.paving.exchange import suffix_of, to_json
from setregions.paving.result import Paving
from setregions.plants import export
from setregions.plants.plant_set import PlantSet

_SUFFIXES = {
    "plot": (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg"),
    "outline": (".geojson", ".json", ".csv"),
    "export": (".json", ".mat"),
    "save": (),
}


@dataclass
class Output:
    """Where results go. Checked before the work starts, so that none is lost to a typo."""

    as_json: bool
    plot: Path | None = None
    save: Path | None = None
    outline: Path | None = None
    export: Path | None = None
    source: Path | None = None

    def __post_init__(self) -> None:
        taken = [self.source.resolve()] if self.source else []
        for name, suffixes in _SUFFIXES.items():
            if (path := getattr(self, name)) is None:
                continue
            if path.is_dir() or not path.resolve().parent.is_dir():
                raise ValueError(f"cannot write {path}: it is a folder, or its folder is missing")
            if path.resolve() in taken:
                raise ValueError(f"writing {path} would overwrite the data or another result")
            taken.append(path.resolve())
            if suffixes:
                suffix_of(path, *suffixes)

    def deliver(self, paving: Paving) -> None:
        shown = "bounds", "volume", "gap", "status", "complete", "extent", "domain"
        own = {name: getattr(paving, name) for name in shown} | {"notes": summary.findings(paving)}
        self._print(_about(paving.region) | own, str(paving))
        if self.save:
            paving.save(self.save)
        self._draw(paving.plot, paving.outline)

    def deliver_bounds(self, region: Region, bounds: Bounds) -> None:
        own = {
            name: getattr(bounds, name)
            for name in ("inner", "witnesses", "gap", "complete", "extent", "notes")
        }
        self._print(_about(region) | {"bounds": bounds.outer} | own, str(bounds))
        if self.plot or self.outline:
            subject: Any = region if bounds.box is None else region.pave(box=bounds.box)
            self._draw(subject.plot, subject.outline)

    def deliver_plants(self, plants: PlantSet) -> None:
        envelope, verdict = plants.envelope(), plants.is_stable()
        record = export.record(plants, envelope) | {"stable": verdict.answer}
        names = [*summary.labels(plants.region), "DC gain", "pole radius"]
        limits = np.vstack([record["bounds"], record["dc_gain"], record["pole_radius"]])
        notes = [
            f"These limits hold for {plants.scope}.",
            f"Stable? {verdict}.",
            *summary.remarks(plants.region),
        ]
        text = summary.limits_table(
            summary.heading(plants.region), names, limits, [*notes, plants.region.guarantee]
        )
        self._print(_about(plants.region) | record, text)
        if self.export:
            export.write(record, self.export)
        self._draw(envelope.bode)

    def _print(self, record: dict[str, Any], text: str) -> None:
        click.echo(to_json(record) if self.as_json else text)

    def _draw(self, plot: Callable[[], Any], outline: Any = None) -> None:
        if self.outline:
            outline().export(self.outline)
        if self.plot:
            import matplotlib

            matplotlib.use("agg")
            np.ravel(plot())[0].figure.savefig(self.plot, dpi=200)


def _about(region: Any) -> dict[str, Any]:
    shown = "method", "names", "terms", "m", "confidence", "seed", "estimate", "guarantee"
    return {name: getattr(region, name) for name in shown} | {"n": region.model.n}
