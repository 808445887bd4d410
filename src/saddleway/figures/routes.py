"""Figures of a `pathways` result."""

from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.figures.chart import GREY, PALETTE, Arrow, Bars, Chart, Figure, Line, Mark, Points, broken, colour_of
from saddleway.figures.molecules import graph_suffix
from saddleway.notices import wording
from saddleway.results import Pathways
from saddleway.store import Array
from saddleway.table import records, take

NO_EVENTS = "This result has no events."


def _name(result: Pathways, direction: str) -> str:
    return wording("pathways").transition(result.names, direction)


def _lanes(routes: Array) -> Array:
    """A height for each cell of text like "0 2": route 0 runs along the middle, and others alternate around it."""
    lanes = [[(-1) ** (int(route) + 1) * ((int(route) + 1) // 2) for route in own.split()] for own in routes]
    return np.array([np.mean(own) if own else 0.0 for own in lanes])


def _apart(columns: Array, heights: Array, gap: float) -> Array:
    """Heights moved up where needed, so that markers in one column are at least `gap` apart."""
    heights = heights.astype(float)
    for column in np.unique(columns):
        own = np.flatnonzero(columns == column)
        own = own[np.argsort(heights[own], kind="stable")]
        steps = gap * np.arange(len(own))
        heights[own] = np.maximum.accumulate(heights[own] - steps) + steps
    return heights


@Figure
def graph(result: Pathways, graph: str | None = None) -> Chart:
    """The Mapper graph (Yao et al., Figure 3), with routes as wide as their share.

    The paper's recipe has a `graph` for "folding" and one for "unfolding", laid out from dense to sparse.
    """
    nodes, marks = result.network.graph_nodes(graph), list[Mark]()
    x, by_route = nodes["level"].to_numpy(), "routes" in nodes.columns
    y = _apart(x, _lanes(nodes["routes"]), 0.5) if by_route else -(np.arange(len(x)) - np.searchsorted(x, x))
    places = np.zeros((len(result.network.nodes), 2))
    places[nodes["node"]] = np.column_stack([x, y])
    if by_route:
        assert result.routes is not None
        for route in np.unique(result.routes["route"]).tolist():
            own = take(result.routes, result.routes["route"] == route)
            share, path = own["share"].mean(), np.array(own["nodes"][0].split(), int)
            marks.append(Line(list(places[path].T), f"route {route}", colour_of(route), 1.5 + 14 * share))
        last = int(x.max())
        ticks = {"x": ([0, last / 2, last], [result.names[0], "", result.names[1]])}
    else:
        edges = result.network.edges[np.isin(result.network.edges[:, 0], nodes["node"])]
        marks.append(Line(broken(places[edges]), colour=GREY))
        ticks = {"x": (np.unique(x).tolist(), [str(level + 1) for level in np.unique(x)])}
    notes = [
        f"node {row['node']}: {row['share_of_level']:.0%} of its level, {row['frames']:,} frames"
        for row in records(nodes)
    ]
    tags = nodes["node"] if by_route else [f"{100 * share:.0f}" for share in nodes["share_of_level"]]
    marks.append(
        Points(
            [x, y],
            colour="#333",
            size=23,
            hollow=True,
            tags=list(map(str, tags)),
            notes=notes,
            keys=nodes["node"].tolist(),
        )
    )
    if by_route:
        filter_name = "progress" if result.committor is None else "the committor"
        return Chart(
            "Routes through the Mapper graph", (f"Level of {filter_name}", None), marks, ticks, least_width=28 * last
        )
    title = f"Mapper graph of {nodes['graph'][0]}, with each node's % of its level"
    return Chart(title, ("Level of density, highest first", None), marks, ticks)


@Figure
def shares(result: Pathways) -> Chart:
    """Each route's share with its 95% interval, by direction; or by group, if the runs have groups."""
    table = result.conditions if records(result.conditions) else result.routes
    require(table is not None, NO_EVENTS)
    assert table is not None
    series = [
        (f"{row['group']}, " if "group" in row else "") + _name(result, row["direction"]) for row in records(table)
    ]
    names, marks = list(dict.fromkeys(series)), []
    for k, name in enumerate(names):
        own, width = take(table, np.array(series) == name), 0.8 / len(names)
        x = own["route"] + (k - (len(names) - 1) / 2) * width
        marks.append(Bars(x, 100 * own["share"], name, colour_of(k + 4), width, (100 * own["low"], 100 * own["high"])))
    routes = np.unique(table["route"]).tolist()
    return Chart("Share of each route", ("Route", "Share (%)"), marks, {"x": (routes, list(map(str, routes)))})


@Figure
def free_energy(result: Pathways) -> Chart:
    """The free-energy profile along the progress from one end state to the other, with its 95% interval."""
    require(result.profile is not None, NO_EVENTS)
    assert result.profile is not None
    own = take(result.profile, np.isfinite(result.profile["free_energy_kT"]))
    high = np.where(np.isnan(own["high"]), 2 * own["free_energy_kT"] - own["low"], own["high"])
    axis = (
        "Share of native contacts" if result.native is not None and len(result.native) >= 4 else "Progress, from 0 to 1"
    )
    return Chart(
        "Free energy",
        (axis, "Free energy (kT)"),
        [Line([own["progress"], own["free_energy_kT"]], band=(own["low"], high))],
    )


@Figure
def timeline(result: Pathways, n_runs: int = 16) -> Chart:
    """When events happen in the first `n_runs` runs that have any, coloured by route. Those back are hollow."""
    require(result.events is not None and len(result.events), NO_EVENTS)
    assert result.events is not None
    reading, runs = result.reading, np.unique(result.events["run"])[:n_runs]
    events = take(result.events, np.flatnonzero(np.isin(result.events["run"], runs))[:3000])
    runs = np.unique(events["run"])
    spans = reading.times(np.column_stack([reading.runs.bounds[runs], reading.runs.bounds[runs + 1] - 1]))
    lanes = np.repeat(np.arange(len(runs))[:, None], 2, axis=1)
    marks: list[Mark] = [Line(broken(np.stack([spans, lanes], axis=2)), colour="#d5d8dd", width=1)]
    for route in np.unique(events["route"]).tolist():
        for direction in ("folding", "unfolding"):
            own = take(events, (events["route"] == route) & (events["direction"] == direction))
            xy = [reading.times(own["row_stop"] - 1), np.searchsorted(runs, own["run"])]
            label = (f"route {route}" if route >= 0 else "no route") * (direction == "folding")
            marks.append(Points(xy, label, colour_of(route), hollow=direction == "unfolding"))
    ticks = {"y": (list(range(len(runs))), list(map(str, runs)))}
    title = f"Events of {_name(result, 'folding')} (filled) and {_name(result, 'unfolding')} (hollow)"
    return Chart(title, (f"Time ({reading.time_unit})", "Run"), marks, ticks)


@Figure
def kinetic_diagram(result: Pathways, graph: str | None = None, smallest: float = 0.1) -> Chart:
    """One-frame chances of the steps that make at least the `smallest` share of an intermediate's exits (Figure 4)."""
    found = [own for own in result.kinetics if graph in (None, own.states["graph"][0])]
    require(found, NO_EVENTS if not result.kinetics else f"There is no graph {graph!r}.")
    states, chances = found[0].states, found[0].probabilities
    shown = np.flatnonzero(~np.isin(states["kind"], ["trap", "apart"]) & (states["visits"] > 0).to_numpy())
    # States at about the same progress share a column.
    progress = np.r_[-1, 2, states["progress" if result.committor is None else "committor"][2:]][shown]
    order = np.argsort(progress)
    x = np.cumsum(np.diff(progress[order], prepend=-1) > 0.06)[np.argsort(order)]
    y = _apart(x, np.where(shown < 2, 0, _lanes(states["routes"][shown]) + 0.25 * (x % 2) + 0.65), 0.7)
    arrows = []
    exits = (chances - np.diag(np.diag(chances)))[np.ix_(shown, shown)] * (shown >= 2)[:, None]
    for a, b in np.argwhere(exits > smallest * exits.sum(axis=1, keepdims=True)):
        chance = chances[shown[a], shown[b]]
        labelled = len(shown) <= 8 or chance >= 0.6 * exits[a].max()
        arrows.append(Arrow((x[a], y[a]), (x[b], y[b]), f"{chance:.2g}" * int(labelled), 0.8 + 3 * chance))
    kinds = {"end": "#333", "passing": PALETTE[0], "resting": PALETTE[1]}
    notes = [f"{row['state']}: {row['description']}" for row in records(take(states, shown))]
    marks = [
        Points(
            [x[own], y[own]],
            kind * (kind != "end"),
            colour,
            26,
            hollow=True,
            tags=states["state"][shown[own]].tolist(),
            notes=[notes[k] for k in own],
        )
        for kind, colour in kinds.items()
        if len(own := np.flatnonzero(states["kind"][shown] == kind))
    ]
    step = f"{result.reading.time_step:g} {result.reading.time_unit}".replace("1 frames", "one frame")
    return Chart(
        f"Chance of each step in {step}{graph_suffix(states)}",
        (None, None),
        [*arrows, *marks],
        least_width=130 * int(x.max()),
    )


@Figure
def kmeans_sweep(table: DataFrame) -> Chart:
    """The table from `saddleway.kmeans_sweep` (Yao et al., Figure 5)."""
    line = Line([table["k"], table["median"]], "median, and 10% to 90%", band=(table["low"], table["high"]))
    return Chart("k-means clusters that look like the node", ("k", "Number of clusters"), [line])


@Figure
def kmeans_split(table: DataFrame) -> Chart:
    """The table from `saddleway.kmeans_split` (Yao et al., Figure 6)."""
    x = np.arange(len(table))
    marks = [
        Bars(x - 0.2, 100 * table["share_of_node"], "of the node in the cluster", PALETTE[0], 0.4),
        Bars(x + 0.2, 100 * table["share_of_cluster"], "of the cluster in the node", PALETTE[1], 0.4),
    ]
    ticks = {"x": (x.tolist(), list(map(str, table["cluster"])))}
    return Chart("How k-means scatters the node", ("k-means cluster", "Share of frames (%)"), marks, ticks)


@Figure
def embedding(table: DataFrame) -> Chart:
    """The table from `saddleway.embed`."""
    colour: dict[str, Any] = (
        {"colour": table["progress"].to_numpy(), "scale": "Progress"} if "progress" in table.columns else {}
    )
    return Chart(
        "Nonlinear embedding", ("First coordinate", "Second coordinate"), [Points([table["x"], table["y"]], **colour)]
    )
