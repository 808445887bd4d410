"""Draw a chart with Matplotlib."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.transforms import offset_copy

from saddleway.errors import require
from saddleway.figures.chart import (
    ENERGY_COLOURS,
    MOST_LEGEND_ENTRIES,
    Arrow,
    Bars,
    Chart,
    Grid,
    Line,
    Mark,
    Points,
    Surface,
)

SIZE = (6.4, 4.6)
"""In inches."""
POINTS_PER_PIXEL = 0.75


def new_axes(chart: Chart, figure: Any) -> Any:
    """Axes of the right kind, filling an empty figure."""
    return figure.add_subplot(projection="3d" if len(chart.axes) == 3 else None)


def draw(chart: Chart, ax: Any = None) -> Any:
    """Draw on `ax`. On flat axes, a 3-D chart shows its first two coordinates."""
    if ax is None:
        from matplotlib import pyplot

        ax = new_axes(chart, pyplot.figure(figsize=SIZE, layout="constrained"))
    dimensions = 3 if ax.name == "3d" else 2
    require(dimensions <= len(chart.axes), f"{chart.title!r} is a flat figure, and these axes are 3-D.")
    for name in chart.log:
        getattr(ax, f"set_{name}scale")("log")
        ax.minorticks_off()
    with matplotlib.rc_context({"text.parse_math": False}):  # a $ in a residue's name is not mathematics
        for mark in chart.marks:
            _draw_mark(mark, ax, dimensions)
        ax.set_title(chart.title, loc="left", fontsize="medium", parse_math=False)
        for name, label in zip("xyz"[:dimensions], chart.axes, strict=False):
            axis = getattr(ax, f"{name}axis")
            axis.set_label_text(label or "", parse_math=False)
            if label is None or name in chart.ticks:
                axis.set_ticks(*chart.ticks.get(name, ([], [])), fontsize="small", parse_math=False)
        _add_legend(ax, below=0.02 if chart.axes[0] is None else 0.15)
    if chart.equal:
        ax.set_aspect("equal")
    if dimensions == 2:
        ax.spines[
            ["top", "right", *["bottom"] * (chart.axes[0] is None), *["left"] * (chart.axes[1] is None)]
        ].set_visible(False)
    elif chart.axes[0] is None:
        ax.set_axis_off()
    return ax


def _add_legend(ax: Any, below: float) -> None:
    handles, labels = (own[: MOST_LEGEND_ENTRIES + 1] for own in ax.get_legend_handles_labels())
    if labels:
        columns = int(np.clip(70 // (max(map(len, labels)) + 8), 1, 6))
        place = {"loc": "upper left", "bbox_to_anchor": (0, -below), "ncols": columns}
        legend = ax.legend(handles, labels, fontsize="small", frameon=False, **place)
        for handle in legend.legend_handles:
            if hasattr(handle, "set_sizes"):
                handle.set_sizes([30])


def _draw_mark(mark: Mark, ax: Any, dimensions: int) -> None:
    match mark:
        case Line():
            style = {
                "color": mark.colour,
                "lw": POINTS_PER_PIXEL * mark.width,
                "ls": "--" if mark.dashed else "-",
                "zorder": 1,
            }
            ax.plot(*mark.xy[:dimensions], label=mark.label, solid_capstyle="butt", solid_joinstyle="round", **style)
            if mark.band:
                ax.fill_between(mark.xy[0], *mark.band, color=mark.colour, alpha=0.2, lw=0)
        case Points():
            colours = {"c": mark.colour, "lw": 0}
            if mark.hollow or mark.tags:
                colours = {"facecolors": mark.fill, "edgecolors": mark.colour, "lw": 1.3}
            many = np.size(mark.xy[0]) > 300
            dots = ax.scatter(
                *mark.xy[:dimensions],
                s=np.square(POINTS_PER_PIXEL * np.array(mark.size)),
                label=mark.label,
                zorder=2,
                rasterized=many,
                **colours,
            )
            if mark.scale:
                ax.figure.colorbar(dots, ax=ax, label=mark.scale, shrink=0.7, pad=0.12 if dimensions == 3 else 0.03)
            for place, tag in zip(np.column_stack(mark.xy[:dimensions]), mark.tags, strict=False):
                ax.text(*place, tag, ha="center", va="center", fontsize=7.5, zorder=3)
            if mark.tags:
                ax.margins(0.14)
        case Bars():
            errors = mark.interval and abs(np.array(mark.interval) - np.asarray(mark.heights))
            ax.bar(mark.x, mark.heights, mark.width, color=mark.colour, label=mark.label, yerr=errors, ecolor="#444")
        case Grid():
            colours = {
                "cmap": "RdBu_r" if mark.limits[0] < 0 else "Blues",
                "vmin": mark.limits[0],
                "vmax": mark.limits[1],
            }
            ax.figure.colorbar(ax.imshow(mark.values, origin="lower", **colours), ax=ax, label=mark.scale, shrink=0.7)
        case Surface():
            palette, levels = LinearSegmentedColormap.from_list("energy", ENERGY_COLOURS), np.arange(mark.top + 1)
            filled = ax.contourf(mark.x, mark.y, mark.values, levels, cmap=palette, zorder=0)
            ax.contour(mark.x, mark.y, mark.values, levels, colors="white", linewidths=0.3, zorder=0)
            ax.figure.colorbar(filled, ax=ax, label=mark.scale, shrink=0.8, pad=0.03)
        case Arrow():
            _draw_arrow(mark, ax)


def _draw_arrow(arrow: Arrow, ax: Any) -> None:
    dx, dy = np.subtract(arrow.end, arrow.start)
    right = np.array([dy, -dx]) / np.hypot(dx, dy)

    def shifted(pixels: float) -> Any:
        x, y = POINTS_PER_PIXEL * pixels * right
        return offset_copy(ax.transData, ax.get_figure(), x, y, units="points")

    style = {"arrowstyle": "-|>", "lw": POINTS_PER_PIXEL * arrow.width, "color": arrow.colour, "joinstyle": "miter"}
    style |= {"shrinkA": POINTS_PER_PIXEL * arrow.gaps[0], "shrinkB": POINTS_PER_PIXEL * (arrow.gaps[1] + arrow.width)}
    ax.annotate("", arrow.end, arrow.start, xycoords=shifted(5), textcoords=shifted(5), arrowprops=style, zorder=1)
    angle = (np.degrees(np.arctan2(dy, dx)) + 90) % 180 - 90
    middle = np.mean([arrow.start, arrow.end], axis=0)
    place = {"ha": "center", "va": "center", "rotation": angle, "rotation_mode": "anchor"}
    ax.text(*middle, arrow.text, transform=shifted(14 + arrow.width / 2), fontsize=7.5, **place)
