"""Everything in a landscape that depends on the level of the hierarchy: substates, their kinetics, their models."""

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.metrics import group_means, nearest
from saddleway.notices import Notice
from saddleway.results import Dynamics, Landscape
from saddleway.runs import stretches
from saddleway.store import Array
from saddleway.substates import kinetics, levels
from saddleway.synthesis import Autoregression
from saddleway.synthesis.fidelity import Fidelity
from saddleway.synthesis.fitting import fit_generator

NOTICES_OF_A_LEVEL = ("landscape.disconnected", "landscape.disconnected_text")
"""The codes of the notices that hold for one level of the hierarchy only."""


def label_frames(result: Landscape, w: Array, level: int, closest: Array) -> Array:
    """The substate of frames whose nearest landmarks are `closest`. The paper takes the nearest centre instead."""
    labels = result.hierarchy.labels(level)
    if result.settings["recipe"] != "paper":
        return labels[closest].astype(np.int16)
    points = result.coordinates[result.landmarks]
    return nearest(w, points[levels.central_points(points, labels)])[0][:, 0].astype(np.int16)


def at_level(result: Landscape, level: int) -> Landscape:
    """The same modes and hierarchy, with substates and models at `level`."""
    w, reading, hierarchy, seed = result.coordinates, result.reading, result.hierarchy, result.settings["seed"]
    n = hierarchy.labels(level).max() + 1
    require(
        n <= levels.MOST_MODELLED,
        f"Level {level} has {n:,} substates, and at most {levels.MOST_MODELLED:,} can be modelled. "
        f"Choose --level {levels.finest_usable(hierarchy)} or higher.",
    )
    labels = label_frames(result, w, level, result.nearest)
    rows = result.landmarks[levels.central_points(w[result.landmarks], hierarchy.labels(level))]
    share, low, high = kinetics.populations(labels, n, reading.runs, seed)
    table = {
        "substate": np.arange(n),
        "population": share,
        "low": low,
        "high": high,
        "parent": hierarchy.parents(level),
    }
    notices = [notice for notice in result.notices if getattr(notice, "code", None) not in NOTICES_OF_A_LEVEL]
    dynamics = None
    if reading.ordered and reading.runs.lengths.max() >= 3:
        dynamics, table["lifetime"], table["group"] = _dynamics(result, labels, table["parent"])
        if (groups := table["group"].max() + 1) > 1:
            members = [np.flatnonzero(table["group"] == group).tolist() for group in range(groups)]
            notices.append(Notice("landscape.disconnected", {"groups": members}))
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


def _dynamics(result: Landscape, labels: Array, parents: Array) -> tuple[Dynamics, Array, Array]:
    """The models, and each substate's lifetime and group. Kinetics are the generator's, which sees through flicker."""
    w, runs, dt, n = result.coordinates, result.reading.runs, result.reading.time_step, len(parents)
    centres = group_means(w, labels, n)
    generator = fit_generator(w, runs, centres, parents)
    resolved, chain, lag = generator.substates, generator.transitions, generator.window * dt
    groups = kinetics.exchanging_groups(chain, np.bincount(generator.labels))
    first_passage = np.full((n, n), np.nan)
    first_passage[np.ix_(resolved, resolved)] = kinetics.first_passage_steps(chain, groups) * lag
    source, target = np.nonzero(chain - np.diag(np.diag(chain)))
    transitions = {
        "source": resolved[source],
        "target": resolved[target],
        "rate": chain[source, target] / lag,
        "first_passage": first_passage[resolved[source], resolved[target]],
    }
    # A substate too brief to fill a window has the mean length of its visits, and the group of the frames around it.
    starts, stops = stretches(labels, runs)
    with np.errstate(invalid="ignore", divide="ignore"):
        lifetimes = np.bincount(labels[starts], stops - starts, n) / np.bincount(labels[starts], minlength=n) * dt
        lifetimes[resolved] = lag / (1 - np.diag(chain))
    votes = np.zeros((n, groups.max() + 1))
    np.add.at(votes, (labels[starts], groups[generator.labels[starts]]), stops - starts)
    votes[resolved, groups] = np.inf
    check = Fidelity.of(generator, w, runs, centres, result.settings["seed"])
    dynamics = Dynamics(generator, Autoregression.fit(w, labels, runs), check, DataFrame(transitions), first_passage)
    return dynamics, lifetimes, votes.argmax(axis=1)
