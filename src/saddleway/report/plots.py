"""A chart as the JSON that Plotly draws."""

import html
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saddleway.figures.chart import Arrow, Bars, Chart, Grid, Line, Points

Json = dict[str, Any]

BLUES = [[0, "#f1f6fc"], [0.5, "#6baed6"], [1, "#08306b"]]
DIVERGING = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]]


def numbers(values: ArrayLike, digits: int = 4) -> Any:
    """Lists with about `digits` figures across their range, and None for NaN, which JSON lacks."""
    values = np.asarray(values, float)
    finite = np.isfinite(values)
    span = (np.ptp(values[finite]) or abs(values[finite]).max() or 1) if finite.any() else 1
    rounded = values.round(digits - 1 - int(np.floor(np.log10(span))))
    return (rounded if finite.all() else np.where(finite, rounded, None)).tolist()  # type: ignore[call-overload]


def _text(text: Any) -> str:
    """Plotly reads some HTML tags in text, and names from the user's files must stay names."""
    return html.escape(str(text), quote=False)


def plot(chart: Chart) -> Json:
    """The arguments of `Plotly.react`, and a caption."""
    solid = len(chart.axes) == 3
    traces = [trace for mark in chart.marks if not isinstance(mark, Arrow) for trace in _traces(mark, solid)]
    axes = {f"{name}axis": _axis(chart, name, label) for name, label in zip("xyz", chart.axes, strict=False)}
    layout: Json = {"showlegend": any(trace.get("showlegend") for trace in traces), "barmode": "overlay"}
    if solid:
        eye = 1.15 if chart.equal else 1.45
        layout["scene"] = axes | {
            "aspectmode": "data" if chart.equal else "cube",
            "camera": {"eye": {"x": eye, "y": eye, "z": 0.7}, "center": {"z": 0 if chart.equal else -0.2}},
        }
    else:
        axes["yaxis"] |= {"scaleanchor": "x"} if chart.equal else {}
        layout |= axes | {
            "annotations": [part for mark in chart.marks if isinstance(mark, Arrow) for part in _arrow(mark)]
        }
    return {"title": chart.title, "leastWidth": chart.least_width, "data": traces, "layout": layout}


def _axis(chart: Chart, name: str, label: str | None) -> Json:
    axis: Json = {"visible": label is not None, "title": {"text": _text(label or "")}, "zeroline": False}
    if len(chart.axes) == 2:
        axis |= {"automargin": True, "constrain": "domain", "showgrid": not chart.equal and name not in chart.ticks}
    if name in chart.ticks:
        axis |= {"tickvals": numbers(chart.ticks[name][0]), "ticktext": list(map(_text, chart.ticks[name][1]))}
    return axis | ({"type": "log"} if name in chart.log else {})


def _bar(title: str) -> Json:
    return {
        "title": {"text": _text(title), "side": "right"},
        "thickness": 10,
        "len": 0.8,
        "outlinewidth": 0,
        "tickformat": "~g",
    }


def _traces(mark: Line | Points | Bars | Grid, solid: bool) -> list[Json]:
    if isinstance(mark, Grid):
        scale = DIVERGING if mark.limits[0] < 0 else BLUES
        limits = {"zmin": float(mark.limits[0]), "zmax": float(mark.limits[1])}
        return [
            {
                "type": "heatmap",
                "z": numbers(mark.values, 2),
                "colorscale": scale,
                "colorbar": _bar(mark.scale),
                "hoverinfo": "z",
                **limits,
            }
        ]
    named = {"name": _text(mark.label), "showlegend": bool(mark.label)}
    if isinstance(mark, Bars):
        trace = {
            "type": "bar",
            "x": numbers(mark.x, 6),
            "y": numbers(mark.heights),
            "width": mark.width,
            "marker": {"color": mark.colour},
        }
        if mark.interval:
            below, above = abs(np.array(mark.interval) - np.asarray(mark.heights))
            trace["error_y"] = {
                "array": numbers(above),
                "arrayminus": numbers(below),
                "symmetric": False,
                "color": "#444",
            }
        return [trace | named | {"hoverinfo": "y"}]
    trace = {
        "type": "scatter3d" if solid else "scatter",
        **dict(zip("xyz", map(numbers, mark.xy), strict=False)),
        **named,
    }
    if isinstance(mark, Line):
        style = {"color": mark.colour, "width": mark.width, "dash": "dash" if mark.dashed else "solid"}
        line = trace | {"mode": "lines", "line": style, "hoverinfo": "skip"}
        if not mark.band:
            return [line]
        outline = {"x": line["x"] + line["x"][::-1], "y": numbers(np.r_[mark.band[0], np.flip(mark.band[1])])}  # type: ignore[operator, index]
        return [
            outline
            | {
                "mode": "none",
                "fill": "toself",
                "fillcolor": mark.colour + "30",
                "hoverinfo": "skip",
                "showlegend": False,
            },
            line,
        ]
    marker: Json = {
        "size": numbers(np.multiply(mark.size, 0.6 if solid else 1), 2),
        "color": mark.colour,
        "opacity": 1,
        "line": {"width": 0},
    }
    if mark.scale:
        marker |= {"color": numbers(mark.colour, 3), "colorscale": "Viridis", "colorbar": _bar(mark.scale)}
    if mark.hollow:
        marker |= {"color": "white", "line": {"color": mark.colour, "width": 1.5}}
    words = {
        "text": list(map(_text, mark.tags)),
        "hovertext": list(map(_text, mark.notes)),
        "customdata": list(mark.keys),
    }
    mode = {
        "mode": "markers+text" if mark.tags else "markers",
        "hoverinfo": "text" if mark.notes else "x+y",
        "textfont": {"size": 10},
    }
    return [trace | mode | {"marker": marker} | {key: value for key, value in words.items() if value}]


def _arrow(arrow: Arrow) -> list[Json]:
    (ax, ay), (x, y), (tx, ty) = np.array([arrow.start, arrow.end, arrow.text_place], float).tolist()
    head = {"arrowhead": 2, "arrowwidth": float(arrow.width), "arrowcolor": "#777", "standoff": 14, "startstandoff": 14}
    words = {
        "x": tx,
        "y": ty,
        "text": _text(arrow.text),
        "showarrow": False,
        "bgcolor": "#fff",
        "borderpad": 0,
        "font": {"size": 10},
    }
    return [
        {"x": x, "y": y, "ax": ax, "ay": ay, "axref": "x", "ayref": "y", "text": "", **head},
        *[words] * bool(arrow.text),
    ]
