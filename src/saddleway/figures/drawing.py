"""Draw a chart with Matplotlib."""

from typing import Any

import matplotlib
import numpy as np

from saddleway.errors import require
from saddleway.figures.chart import Arrow, Bars, Chart, Grid, Line, Mark, Points

SIZE = (6.4, 4.2)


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
        ax.set_title(chart.title, loc="left", fontsize="medium")
        for name, label in zip("xyz"[:dimensions], chart.axes, strict=False):
            axis = getattr(ax, f"{name}axis")
            axis.set_label_text(label or "")
            if label is None or name in chart.ticks:
                axis.set_ticks(*chart.ticks.get(name, ([], [])), fontsize="small")
        if 0 < len(ax.get_legend_handles_labels()[0]) <= 12:
            ax.legend(fontsize="small", frameon=False, loc="upper left", bbox_to_anchor=(0, -0.15), ncols=3)
    if chart.equal:
        ax.set_aspect("equal")
    if dimensions == 2:
        ax.spines[
            ["top", "right", *["bottom"] * (chart.axes[0] is None), *["left"] * (chart.axes[1] is None)]
        ].set_visible(False)
    elif chart.axes[0] is None:
        ax.set_axis_off()
    return ax


def _draw_mark(mark: Mark, ax: Any, dimensions: int) -> None:
    match mark:
        case Line():
            style = {"color": mark.colour, "lw": 0.75 * mark.width, "ls": "--" if mark.dashed else "-", "zorder": 1}
            ax.plot(*mark.xy[:dimensions], label=mark.label, solid_capstyle="butt", solid_joinstyle="round", **style)
            if mark.band:
                ax.fill_between(mark.xy[0], *mark.band, color=mark.colour, alpha=0.2, lw=0)
        case Points():
            colours = {"facecolors": "white", "edgecolors": mark.colour} if mark.hollow else {"c": mark.colour, "lw": 0}
            many = np.size(mark.xy[0]) > 1000
            dots = ax.scatter(
                *mark.xy[:dimensions],
                s=np.square(0.75 * np.array(mark.size)),
                label=mark.label,
                zorder=2,
                rasterized=many,
                **colours,
            )
            if mark.scale:
                ax.figure.colorbar(dots, ax=ax, label=mark.scale, shrink=0.7, pad=0.12 if dimensions == 3 else 0.03)
            for place, tag in zip(np.column_stack(mark.xy[:dimensions]), mark.tags, strict=False):
                ax.text(*place, tag, ha="center", va="center", fontsize="x-small", zorder=3)
            if mark.tags:
                ax.margins(0.1)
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
        case Arrow():
            head = {"arrowstyle": "-|>", "lw": 0.75 * mark.width, "color": "#555", "shrinkA": 12, "shrinkB": 12}
            ax.annotate("", mark.end, mark.start, arrowprops=head, zorder=1)
            ax.text(
                *mark.text_place,
                mark.text,
                ha="center",
                va="center",
                fontsize="x-small",
                bbox={"fc": "white", "ec": "none", "pad": 0.6},
            )
