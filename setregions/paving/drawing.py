"""The picture of one paving."""

import itertools
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from setregions.paving.summary import level

if TYPE_CHECKING:
    from setregions.paving.result import Paving

_Style = dict[str, Any]
_INNER: _Style = {"facecolor": "#a9cce8", "edgecolor": "none", "label": "proven inside"}
_OUTER: _Style = {"facecolor": "#d9730d", "edgecolor": "#d9730d", "label": "undetermined"}
_ESTIMATE: _Style = {
    "marker": "+",
    "color": "black",
    "markersize": 9,
    "ls": "none",
    "label": "estimate",
}


def draw(paving: "Paving", ax: Any, pair: list[int] | None, boxes: bool) -> Any:
    """See `Paving.plot`."""
    d = len(paving.names)
    if boxes and d != 2:
        raise ValueError(f"boxes can be drawn for two parameters, and this model has {d}")
    if d > 2 and pair is None and not isinstance(ax, Axes):
        return _draw_pairs(paving, ax)
    if ax is None:
        ax = plt.subplots(figsize=(5.6, 4.4 if d > 1 else 2.2), layout="constrained")[1]
    if d == 1:
        _draw_line(paving, ax)
    else:
        i, j = pair or (0, 1)
        _draw_plane(paving, ax, i, j)
        corner = ax.dataLim
        ax.update_datalim([(corner.x1, corner.y1 + 0.08 * corner.height)])  # room for the legend
        ax.autoscale_view()
        if boxes:
            _draw_boxes(paving, ax, [i, j])
    ax.set_title(_title(paving), fontsize="medium")
    ax.legend(fontsize="small", ncols=3, loc="upper center", frameon=False, columnspacing=1.0)
    return ax


def _title(paving: "Paving") -> str:
    title = level(paving.region) + (", projected" if len(paving.names) > 2 else "")
    if paving.region.exact_fit:
        return f"{title}\nthe fit is exact"
    if paving.extent == "empty":
        return f"{title}\nempty: {paving.region.if_empty}"
    if paving.complete:
        return title
    place = "the searched window" if paving.windowed else "the given box"
    reason = {"unbounded": " (unbounded)", "unknown": " (not proven bounded)"}.get(
        paving.extent, ""
    )
    return f"{title}{reason}\nincomplete: only its part in {place}"


def _draw_pairs(paving: "Paving", grid: Any) -> Any:
    size = len(paving.names) - 1
    if grid is None:
        inches = 1.4 + 2.1 * size
        layout: _Style = {"sharex": "col", "sharey": "row", "layout": "constrained"}
        grid = plt.subplots(size, size, figsize=(inches, 0.92 * inches), **layout)[1]
    elif np.shape(grid) != (size, size):
        raise ValueError(f"ax must be one matplotlib Axes, or a {size} × {size} array of them")
    for i, j in itertools.combinations(range(size + 1), 2):
        _draw_plane(paving, grid[j - 1, i], i, j)
        grid[j - 1, i].label_outer()
    for row, column in itertools.combinations(range(size), 2):
        grid[row, column].set_axis_off()
    grid[0, -1].legend(*grid[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    grid[0, 0].figure.suptitle(_title(paving), fontsize="medium")
    return grid


def _draw_plane(paving: "Paving", ax: Axes, i: int, j: int) -> None:
    outline = paving.outline((i, j))
    # The outer set's edge is stroked, so that the band shows however thin it is.
    ax.add_artist(PathPatch(_path(outline.outer), linewidth=1.4, **_OUTER))
    ax.add_artist(PathPatch(_path(outline.inner), **_INNER))
    if not outline.outer.is_empty:
        ax.update_datalim(np.reshape(outline.outer.bounds, (2, 2)))
    ax.plot(*paving.region.estimate[[i, j]], **_ESTIMATE)
    ax.set_xlabel(paving.names[i], parse_math=False)
    ax.set_ylabel(paving.names[j], parse_math=False)
    ax.locator_params(nbins=5 if len(paving.names) < 3 else 3)
    ax.autoscale_view()


def _path(shape: shapely.Geometry) -> Path:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    paths = [Path(shapely.get_coordinates(ring), closed=True) for ring in rings]
    return Path.make_compound_path(*paths)


def _draw_boxes(paving: "Paving", ax: Axes, pair: list[int]) -> None:
    kinds = "inside", "outside", "undetermined"
    limits = np.concatenate([paving.boxes(kind) for kind in kinds])
    z = np.stack([limits[:, 0, [0, 1, 1, 0]], limits[:, 1, [0, 0, 1, 1]]], axis=2)
    corners = paving.frame.to_parameters(z)[..., pair]
    mesh = PolyCollection(list(corners), facecolors="none", edgecolors="0.35", linewidths=0.25)
    ax.add_collection(mesh, autolim=False)


def _draw_line(paving: "Paving", ax: Axes) -> None:
    for style, spans in zip((_OUTER, _INNER), paving.intervals()[::-1], strict=True):
        bars = [(low, high - low) for low, high in spans]
        ax.broken_barh(bars, (-1.0, 2.0), linewidth=1.4, **style)
    ax.plot(paving.region.estimate, [0.0], **_ESTIMATE)
    ax.set(ylim=(-2.0, 4.0), yticks=[])
    ax.set_xlabel(paving.names[0], parse_math=False)
