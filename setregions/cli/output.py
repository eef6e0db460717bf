"""Print a result, and write the files that were asked for."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

import setregions as sr
from setregions.engine.lattice import MAX_DIMENSION
from setregions.methods.region import Region
from setregions.paving import summary
from setregions.paving.bounds import Bounds
from setregions.paving.exchange import suffix_of, to_json
from setregions.paving.result import Paving

_SUFFIXES = {
    "plot": (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg"),
    "outline": (".geojson", ".json", ".csv"),
    "export": (".json", ".mat"),
    "report": (".html", ".htm"),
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
    report: Path | None = None
    sources: tuple[Path, ...] = ()
    """The files that are read."""

    def __post_init__(self) -> None:
        taken = [path.resolve() for path in self.sources]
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
        self._report(paving.region, [("Region", paving.summary(), paving.plot)], paving)

    def deliver_comparison(self, comparison: Any) -> None:
        paving, text = comparison.paving, comparison.summary()
        text = text._replace(notes=text.notes + summary.assurance(paving.region))
        record = _about(paving.region) | {"bounds": paving.bounds} | comparison.record()
        self._print(record, str(text))
        self._draw(comparison.plot)
        parts = [("Region", paving.summary(), None), ("The grid", text, comparison.plot)]
        self._report(paving.region, parts)

    def deliver_bounds(self, region: Region, bounds: Bounds) -> None:
        own = {
            name: getattr(bounds, name)
            for name in ("inner", "witnesses", "gap", "complete", "extent", "notes")
        }
        self._print(_about(region) | {"bounds": bounds.outer} | own, str(bounds))
        if self.plot or self.outline or self.report:
            few = len(region.names) <= MAX_DIMENSION
            paved = few and (bounds.box is not None or region.drawn_by_paving)
            subject: Any = region.pave(box=bounds.box) if paved else region
            self._draw(subject.plot, subject.outline)
            plot = subject.plot if few else lambda: region.plot(axes=(0, 1))
            drawable = few or region.known_extent()[0] == "bounded"
            parts = [("Bounds", bounds.summary(), plot if drawable else None)]
            self._report(region, parts, region, bounds.box)

    def deliver_plants(self, plants: "sr.PlantSet") -> None:
        from setregions.plants import export

        envelope, verdict = plants.envelope(), plants.is_stable()
        region, record = plants.region, export.record(plants, envelope) | {"stable": verdict.answer}
        names = [*summary.labels(region), "DC gain", "pole radius"]
        limits = np.vstack([record["bounds"], record["dc_gain"], record["pole_radius"]])
        notes = [f"These limits hold for {plants.scope}.", f"Stable? {verdict}."]
        notes += [*summary.remarks(region), *summary.assurance(region)]
        text = summary.limits_table(summary.heading(region), names, limits, notes)
        self._print(_about(region) | record, str(text))
        if self.export:
            export.write(record, self.export)
        self._draw(envelope.bode)
        self._report(region, [(f"Plants from {plants.input}", text, envelope.bode)])

    def _report(self, region: Any, parts: list[Any], plants: Any = None, box: Any = None) -> None:
        """`plants` is the region or paving whose envelopes follow the given parts."""
        if not self.report:
            return
        _use_no_window()
        from setregions.report.page import Section, write_report
        from setregions.report.plants import plant_sections

        sections = [*map(Section._make, parts), *plant_sections(plants, box)]
        write_report(self.report, region, sections, _replay(getattr(region, "seed", None)))

    def _print(self, record: dict[str, Any], text: str) -> None:
        click.echo(to_json(record) if self.as_json else text)

    def _draw(self, plot: Callable[[], Any], outline: Any = None) -> None:
        if self.outline:
            outline().export(self.outline)
        if self.plot:
            _use_no_window()
            np.ravel(plot())[0].figure.savefig(self.plot, dpi=200)


def _use_no_window() -> None:
    import matplotlib

    matplotlib.use("agg")


def _replay(seed: int | None) -> str:
    """The running command, with the seed that it drew."""
    command, *rest = sys.argv[1:]
    drew = seed is not None and click.get_current_context().params.get("seed", seed) is None
    return shlex.join(["setregions", command, *["--seed", str(seed)] * drew, *rest])


def _about(region: Any) -> dict[str, Any]:
    shown = "method", "names", "terms", "m", "confidence", "seed", "estimate", "guarantee"
    n = region.model.n if hasattr(region, "model") else None
    check = region.check and region.check._asdict()
    return {name: getattr(region, name, None) for name in shown} | {"n": n, "check": check}
