"""Figures of the routes and events of a `pathways` result."""

import numpy as np

from saddleway.errors import require
from saddleway.figures.chart import Bars, Chart, Figure, Line, Mark, Points, broken, colour_of
from saddleway.figures.labels import (
    frames_text,
    is_equilibrium,
    percent,
    route_name,
    run_names,
    time_axis,
    transition_name,
)
from saddleway.results import Pathways
from saddleway.runs import spaced
from saddleway.table import records, take

NO_EVENTS = "This result has no events."
SERIES_COLOURS = ("#5b6b7f", "#c3ccd6", "#8c6d46", "#dcc9a8")
"""Unlike those of the routes."""
NAMED_RUNS = 24
"""A timeline of more runs names only some."""


@Figure
def shares(result: Pathways) -> Chart:
    """Each route's share with its 95% interval, by direction; or by group, if the runs have groups."""
    table = result.conditions if records(result.conditions) else result.routes
    require(table is not None, NO_EVENTS)
    assert table is not None
    series = [
        (f"{row['group']}, " if "group" in row else "") + transition_name(result, row["direction"])
        for row in records(table)
    ]
    names, marks = list(dict.fromkeys(series)), []
    for k, name in enumerate(names):
        own, width = take(table, np.array(series) == name), 0.8 / len(names)
        x = own["route"] + (k - (len(names) - 1) / 2) * width
        keys, interval = list(map(route_name, own["route"])), (100 * own["low"], 100 * own["high"])
        notes = [
            f"{key}, {name}: {percent(row['low'])} to {percent(row['high'])}"
            for key, row in zip(keys, records(own), strict=True)
        ]
        colour = SERIES_COLOURS[k] if k < len(SERIES_COLOURS) else colour_of(k + 4)
        marks.append(Bars(x, 100 * own["share"], name, colour, width, interval, notes=notes, keys=keys))
    routes = np.unique(table["route"]).tolist()
    return Chart("Share of each route", ("", "Share (%)"), marks, {"x": (routes, list(map(route_name, routes)))})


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
    title, height = (
        ("Free energy", "Free energy (kT)") if is_equilibrium(result) else ("Density of frames", "−ln(density)")
    )
    return Chart(title, (axis, height), [Line([own["progress"], own["free_energy_kT"]], band=(own["low"], high))])


@Figure
def timeline(result: Pathways, n_runs: int | None = None, at_most: int = 2000) -> Chart:
    """When the events end in each run, coloured by route; those back are hollow.

    All runs with an event are shown, or the first `n_runs` of them. Of more than `at_most` events, an even sample is.
    """
    require(result.events is not None and len(result.events), NO_EVENTS)
    assert result.events is not None
    reading, runs = result.reading, np.unique(result.events["run"])[:n_runs]
    numbers = np.flatnonzero(np.isin(result.events["run"], runs))
    events = take(result.events.assign(event=np.arange(len(result.events))), numbers[spaced(len(numbers), at_most)])
    spans = reading.times(np.column_stack([reading.runs.bounds[runs], reading.runs.bounds[runs + 1] - 1]))
    size, unit = time_axis(spans, reading)
    lanes = np.repeat(-np.arange(len(runs))[:, None], 2, axis=1)
    marks: list[Mark] = [Line(broken(np.stack([spans / size, lanes], axis=2)), colour="#d5d8dd", width=1)]
    there = transition_name(result, "folding")
    for route, of_route in events.groupby("route"):
        name = route_name(route)
        for k, (direction, own) in enumerate(of_route.groupby("direction")):
            xy = [reading.times(own["row_stop"] - 1) / size, -np.searchsorted(runs, own["run"])]
            notes = [
                f"event {row['event']}, {name}: {frames_text(reading, row['row_start'], row['row_stop'] - 1)}"
                for row in records(own)
            ]
            hollow = transition_name(result, direction) != there
            marks.append(Points(xy, name * (k == 0), colour_of(route), 8, hollow=hollow, notes=notes, keys=name))
    named, names = spaced(len(runs), NAMED_RUNS), run_names(reading)
    ticks = {"y": ((-named).tolist(), [names[run] for run in runs[named]])}
    kinds = sorted({transition_name(result, own) for own in events["direction"]}, key=lambda name: name != there)
    title = "Events of " + " and ".join(f"{name} ({'filled' if name == there else 'hollow'})" for name in kinds)
    title += f": {len(events):,} of {len(result.events):,}" * (len(events) < len(result.events))
    return Chart(title, (f"Time ({unit})", ""), marks, ticks)
