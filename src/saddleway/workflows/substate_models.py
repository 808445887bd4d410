"""Everything in a landscape that depends on the level of the hierarchy: substates, their kinetics, their models."""

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.kinetics import Resampling, substates
from saddleway.metrics import nearest
from saddleway.notices import Notice
from saddleway.results import Dynamics, Landscape
from saddleway.store import Array
from saddleway.substates import levels
from saddleway.synthesis import Autoregression, Generator
from saddleway.workflows.generators import check_generator

NOTICES_OF_A_LEVEL = ("landscape.disconnected", "landscape.disconnected_text")
"""The codes of the notices that hold for one level of the hierarchy only."""


def label_frames(result: Landscape, w: Array, level: int, closest: Array) -> Array:
    """The substate of frames whose nearest landmarks are `closest`. The paper takes the nearest centre instead."""
    labels = result.hierarchy.labels(level)
    if result.settings["recipe"] != "paper":
        return labels[closest].astype(np.int16)
    points = result.coordinates[result.landmarks]
    return nearest(w, points[levels.central_points(points, labels)])[0][:, 0].astype(np.int16)


def at_level(result: Landscape, level: int, generator: Generator | None = None) -> Landscape:
    """The same modes and hierarchy, with substates and models at `level`. By default the `generator` stays too."""
    w, reading, hierarchy, seed = result.coordinates, result.reading, result.hierarchy, result.settings["seed"]
    n = hierarchy.labels(level).max() + 1
    require(
        n <= levels.MOST_MODELLED,
        f"Level {level} has {n:,} substates, and at most {levels.MOST_MODELLED:,} can be modelled. "
        f"Choose --level {levels.finest_usable(hierarchy)} or higher.",
    )
    labels = label_frames(result, w, level, result.nearest)
    rows = result.landmarks[levels.central_points(w[result.landmarks], hierarchy.labels(level))]
    model, weights = (result.metastable.model, result.metastable.weights) if result.metastable else (None, None)
    share, low, high = substates.populations(
        labels, n, model.resampling if model else Resampling.of(reading.runs, seed=seed), model, weights
    )
    table = {
        "substate": np.arange(n),
        "population": share,
        "low": low,
        "high": high,
        "parent": hierarchy.parents(level),
    }
    notices = [notice for notice in result.notices if getattr(notice, "code", None) not in NOTICES_OF_A_LEVEL]
    dynamics = None
    if reading.ordered and reading.runs.lengths.max() >= 3 and (model is None or model.has_times):
        dynamics, table["lifetime"], table["group"] = _dynamics(result, labels, n, generator or result.generator)
        if (groups := table["group"].max() + 1) > 1:
            members = [np.flatnonzero(table["group"] == group).tolist() for group in range(groups)]
            notices.append(Notice("landscape.disconnected", {"groups": members}))
    if result.metastable:
        shares = substates.shares_in_states(labels, n, result.metastable.model, weights)
        table["state"] = np.array(result.metastable.names)[shares.argmax(axis=1)]
        table |= {f"in_{name}": own for name, own in zip(result.metastable.names, shares.T, strict=True)}
    origins = reading.origins(rows)
    table |= {"run": origins["run"], "frame": origins["frame"], "row": rows}
    return result.replace(
        level=level,
        labels=labels,
        substates=DataFrame(table),
        dynamics=dynamics,
        notices=tuple(notices),
        binding=None,
        projected=None,
    )


def _dynamics(result: Landscape, labels: Array, n: int, generator: Generator) -> tuple[Dynamics, Array, Array]:
    """The generative models and the kinetics of the `n` substates; also each one's lifetime and group."""
    w, runs, dt = result.coordinates, result.reading.runs, result.reading.time_step
    model = result.metastable.model if result.metastable else None
    lifetimes, rates, passages = substates.kinetics(labels, n, runs, model.lag if model else generator.window, model)
    source, target = np.nonzero(rates)
    transitions = {
        "source": source,
        "target": target,
        "rate": rates[source, target] / dt,
        "first_passage": passages[source, target] * dt,
    }
    check = check_generator(result, generator, labels, n)
    dynamics = Dynamics(generator, Autoregression.fit(w, labels, runs), check, DataFrame(transitions), passages * dt)
    return dynamics, lifetimes * dt, _groups(generator, labels, n)


def _groups(generator: Generator, labels: Array, n: int) -> Array:
    """For each substate, the set that synthetic runs from most of its frames stay within; the most populated is 0."""
    groups = generator.groups()
    votes = np.bincount(groups[generator.labels] * n + labels, minlength=(groups.max() + 1) * n).reshape(-1, n)
    return np.unique(votes.argmax(axis=0), return_inverse=True)[1]
