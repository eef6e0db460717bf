"""A plant set as one record, for JSON and MATLAB."""

from typing import TYPE_CHECKING, Any

import numpy as np

from setregions.paving.atomic import PathLike, replacing
from setregions.paving.exchange import suffix_of, to_json

if TYPE_CHECKING:
    from setregions.plants.envelope import Envelope
    from setregions.plants.plant_set import PlantSet


def record(plants: "PlantSet", envelope: "Envelope") -> dict[str, Any]:
    """Every limit in it is an outer one."""
    region, poles = plants.region, plants.model.poles
    bounds, (numerator, denominator) = plants.parameter_bounds().outer, plants.nominal_taps()
    return {
        "method": region.method,
        "confidence": region.confidence,
        "guarantee": region.guarantee,
        "check_passed": region.check is None or region.check.passed,
        "check_text": region.check.text if region.check else "",
        "holds_for": plants.scope,
        "guaranteed": plants.guaranteed,
        "complete": plants.complete,
        "box": plants.box,
        "dt": plants.model.dt,
        "input": plants.input,
        "names": region.names,
        "terms": region.terms,
        "estimate": region.estimate,
        "bounds": bounds,
        "difference_equation": {
            "convention": "y[t] = a1 y[t-1] + ... + b1 u[t-nk] + ...; a pole at 0.7 is a1 = 0.7",
            "a": region.estimate[poles],
            "a_bounds": bounds[poles],
        },
        "matlab_polynomials": {
            "convention": "A(q) y = B(q) u in rising powers of 1/q; a pole at 0.7 is A = [1, -0.7]",
            "A": denominator,
            "A_bounds": np.concatenate([[[1.0, 1.0]], -bounds[poles, ::-1]]),
            "B": numerator,
        },
        "dc_gain": plants.dc_gain().outer[0],
        "pole_radius": plants.pole_radius().outer[0],
        "envelope": {
            "omega": envelope.omega,
            "gain": envelope.gain,
            "phase": envelope.phase,
            "nominal_real": envelope.nominal.real,
            "nominal_imag": envelope.nominal.imag,
            "radius": envelope.radius,
        },
    }


def write(content: dict[str, Any], path: PathLike) -> None:
    as_mat = suffix_of(path, ".json", ".mat") == ".mat"
    with replacing(path) as file:
        if as_mat:
            from scipy.io import savemat

            cells = {name: np.array(content[name], object) for name in ("names", "terms")}
            savemat(file, {name: [] if x is None else x for name, x in content.items()} | cells)
        else:
            file.write(to_json(content).encode())
