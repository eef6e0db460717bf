"""Certified polygons in two of the parameters."""

import contextlib
from typing import NamedTuple

import numpy as np
import shapely

from setregions.arithmetic.arrays import Floats
from setregions.arithmetic.frame import Frame
from setregions.arithmetic.rounding import power_of_two_above, powers_of_two_above
from setregions.engine.tree import Pieces, Tree
from setregions.paving.boundary import as_area, union
from setregions.paving.domain import Domain
from setregions.paving.shadow import shadows
from setregions.paving.support import hull


class Outline(NamedTuple):
    """Valid shapely geometries with inner ⊆ region ⊆ outer."""

    inner: shapely.Geometry
    outer: shapely.Geometry


def outline(domain: Domain, tree: Tree, axes: list[int]) -> Outline:
    """Outline the projection on two parameters.

    Mapping to θ moves each vertex, and so each edge, by less than the slack. A point changes sides
    only if an edge passes over it, and every verdict holds that far beyond its piece.
    """
    pair = sorted(axes)
    if domain.lattice.dimension > 2:
        frame, pitch, inner, outer = shadows(domain.frame, tree, pair)
    else:
        frame, pitch = domain.frame, power_of_two_above(domain.lattice.slack.max())
        inner, outer = tree.approximations()
    # Rings can stay invalid where the region is a few doubles wide, or products overflow in GEOS.
    inside = _mapped(inner, frame, pitch, outward=False) or shapely.Polygon()
    around = _mapped(outer, frame, pitch, outward=True)
    shapes = [
        inside,
        shapely.box(*hull(domain, tree)[pair].T.ravel()) if around is None else around,
    ]
    if domain.box is not None:
        shapes = [_clipped(shape, domain.box[pair]) for shape in shapes]
    if pair != axes:
        shapes = [shapely.transform(shape, np.fliplr) for shape in shapes]
    return Outline(*shapes)


def intervals(domain: Domain, pieces: Pieces) -> Floats:
    """The union of pieces of a line, in θ. The slack covers the rounding, as for outlines."""
    centre, half, normal = (x[:, 0] for x in pieces[:3])
    limits = np.stack([pieces.floor, pieces.cut]) / np.where(normal == 0.0, 1.0, normal)
    low, high = centre + np.sort(limits, axis=0).clip(-half, half)
    low, high = np.sort(low[low < high]), np.sort(high[low < high])
    ends = np.stack([low[~np.isin(low, high)], high[~np.isin(high, low)]], axis=1)
    spans = domain.frame.to_parameters(ends[..., None])[..., 0]
    return spans if domain.box is None else spans.clip(*domain.box[0])


def _mapped(pieces: Pieces, frame: Frame, pitch: float, outward: bool) -> shapely.Geometry | None:
    """The union in θ. Rounding can make two edges cross; a coarser pitch then parts them."""
    for coarser in 1.0, 16.0, 256.0, 4096.0:
        with contextlib.suppress(ArithmeticError, shapely.errors.GEOSException):
            shape = shapely.transform(union(pieces, coarser * pitch, outward), frame.to_parameters)
            if shape.is_valid:
                return shape
    return None


def _clipped(shape: shapely.Geometry, box: Floats) -> shapely.Geometry:
    """Trim what overhangs the user's box, or leave it where that cannot be done safely."""
    if shape.is_empty or ((box[:, 0] <= shape.bounds[:2]) & (shape.bounds[2:] <= box[:, 1])).all():
        return shape
    scales = powers_of_two_above(np.abs(shape.bounds).reshape(2, 2).max(axis=0))
    scaled, window = shapely.transform(shape, lambda x: x / scales), box.T.clip(-scales, scales)
    parts = shapely.get_parts(scaled.intersection(shapely.box(*(window / scales).ravel())))
    clipped = as_area(parts[shapely.get_dimensions(parts) == 2])
    clipped = shapely.transform(clipped, lambda x: x * scales)
    # Accept it only if no vertex within the box was moved, and all new ones lie on its edge.
    before, after = (_vertices_within(x, box) for x in (shape, clipped))
    return clipped if clipped.is_valid and np.array_equal(before, after) else shape


def _vertices_within(shape: shapely.Geometry, box: Floats) -> Floats:
    points = shapely.get_coordinates(shape)
    return np.unique(points[((box[:, 0] < points) & (points < box[:, 1])).all(axis=1)], axis=0)
