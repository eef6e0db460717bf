"""What a report says about a region's plants."""

from typing import Any

import numpy as np

from setregions.methods.region import Region
from setregions.models.dynamic import InputOutput
from setregions.paving import summary
from setregions.paving.display import Summary
from setregions.paving.result import Paving
from setregions.plants.plant_set import PlantSet
from setregions.report.page import Section


def plant_sections(source: Region | Paving, box: Any = None) -> list[Section]:
    """The envelope from each input of a dynamic model, or the reason why there is none."""
    model = getattr(getattr(source, "region", source), "model", None)
    model = model and model.undifferenced
    inputs = model.inputs if isinstance(model, InputOutput) else []
    return [_plant_section(source, box, name) for name in inputs]


def _plant_section(source: Region | Paving, box: Any, name: str) -> Section:
    heading = f"Plants from {name}"
    try:
        plants = PlantSet(source, box, input=name)
        envelope, stable = plants.envelope(), plants.is_stable()
        limits = np.vstack([plants.dc_gain().outer, plants.pole_radius().outer])
    except ValueError as error:
        return Section(heading, Summary("No envelope", [], [], [], [f"The reason: {error}"]))
    title, names = f"Limits for {plants.scope}", ["DC gain", "pole radius"]
    table = summary.limits_table(title, names, limits, [f"Stable? {stable}."])
    return Section(heading, table, envelope.bode)
