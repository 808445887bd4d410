"""Tables and words for graphs, states and routes, whichever recipe found them."""

from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.mapper import MapperGraph
from saddleway.metrics import group_means, group_sums
from saddleway.results import Frames, Kinetics, Network
from saddleway.routes import wording
from saddleway.routes.ends import CHANGING, state_means
from saddleway.routes.events import equal_stays
from saddleway.routes.places import Journeys, transition_probabilities, typical_rows
from saddleway.runs import Runs, sampled, spaced
from saddleway.store import Array
from saddleway.table import records
from saddleway.workflows.end_states import Ends

STEPS = 12
"""Levels of progress over which a route is averaged for its description."""
DESCRIBED_EVENTS = 5000


def make_network(frames: Frames, name: str, graph: MapperGraph, kinetics: Kinetics | None, **columns: Any) -> Network:
    """A graph whose points are rows of `frames`, with each node's mean, typical row and commonest state."""
    means = graph.means(frames.points, frames.weights)[:, : frames.n_columns]
    members = graph.extents.split(graph.points)
    nodes = {
        "node": np.arange(graph.n_nodes),
        "graph": [name] * graph.n_nodes,
        "level": graph.level,
        "frames": graph.extents.lengths,
        "share_of_level": graph.share,
        **columns,
        "row": [typical_rows(frames.points, rows, mean, 1)[0] for rows, mean in zip(members, means, strict=True)],
    }
    if kinetics:
        nodes["state"] = kinetics.states["state"].to_numpy()[
            [np.bincount(kinetics.labels[rows]).argmax() for rows in members]
        ]
    return Network(DataFrame(nodes), graph.edges, means.astype(np.float32), graph.points, graph.extents)


def join_networks(networks: list[Network]) -> Network:
    """Separate graphs side by side, their nodes numbered on."""
    offsets = np.cumsum([0, *(len(network.nodes) for network in networks)])
    rows = [row for network in networks for row in records(network.nodes)]
    return Network(
        DataFrame([{**row, "node": node} for node, row in enumerate(rows)]),
        np.concatenate([network.edges + offset for network, offset in zip(networks, offsets, strict=False)]),
        np.concatenate([network.means for network in networks]),
        np.concatenate([network.rows for network in networks]),
        Runs.of(np.concatenate([network.extents.lengths for network in networks])),
    )


def make_kinetics(
    frames: Frames,
    journeys: Journeys,
    graph: str,
    labels: Array,
    statistics: dict[str, Array],
    is_trap: Array,
    routes: Array,
) -> Kinetics:
    """Name and describe states: U and F, then intermediates by progress, then traps by population."""
    n = len(is_trap)
    rank = np.where(is_trap, 10 - statistics["population"], np.nan_to_num(statistics["progress"]))
    order = np.r_[0, 1, 2 + np.argsort(rank[2:], kind="stable")].astype(int)
    labels, is_trap = np.argsort(order).astype(np.int16)[labels], is_trap[order]
    statistics = {name: column[order] for name, column in statistics.items()}
    kinds = np.where(is_trap, "trap", np.where(statistics.pop("resting"), "resting", "passing"))
    kinds[:2] = "end"
    kinds[is_trap & np.isnan(statistics["committor"])] = "apart"  # no run goes from there to either end state
    names = [
        "U",
        "F",
        *(f"I{k + 1}" for k in range(n - 2 - is_trap.sum())),
        *(f"T{k + 1}" for k in range(is_trap.sum())),
    ]

    # Rare states need every frame, and common ones only a sample.
    chosen = (statistics["population"] * len(labels) < 50_000)[labels]
    chosen[spaced(len(labels), 100_000)] = True
    means = group_means(frames.points, np.where(chosen, labels, -1), n)[:, : frames.n_columns]
    rows = np.flatnonzero(chosen)
    typical = [
        typical_rows(frames.points, own, means[state]) if len(own := rows[labels[rows] == state]) else own
        for state in range(n)
    ]
    if frames.pairs is None:
        held = [wording.features_held(mean, means.mean(axis=0), journeys.scales, frames.name) for mean in means]
    else:
        held = [wording.contacts_held(mean, means[0], means[1], means.mean(axis=0), frames.name) for mean in means]
    table = {
        "state": names,
        "graph": [graph] * n,
        "kind": kinds,
        **statistics,
        "lifetime": statistics["lifetime"] * frames.reading.time_step,
        "routes": _routes_through(journeys, labels, n, routes),
        "description": held,
        "representatives": [
            "; ".join(map("run {} frame {}".format, *frames.reading.run_frames(own))) for own in typical
        ],
        "row": [own[0] if len(own) else -1 for own in typical],
    }
    return Kinetics(DataFrame(table), labels, transition_probabilities(labels, journeys.runs, n))


def _routes_through(journeys: Journeys, labels: Array, n_states: int, routes: Array) -> list[str]:
    """For each state, the routes of which at least a quarter of the events visit it."""
    rows, extents = journeys.crossings.rows()
    visited = np.zeros((len(routes), n_states), np.float32)
    visited[np.repeat(np.arange(len(routes)), extents.lengths), labels[rows]] = 1
    shares = group_means(visited, routes, routes.max() + 1)
    return [" ".join(map(str, np.flatnonzero(own >= 0.25))) for own in shares.T]


def describe_routes(frames: Frames, ends: Ends, journeys: Journeys, routes: Array) -> list[tuple[str, str]]:
    """Each route in words, there and back."""
    n = routes.max() + 1
    events = np.concatenate([sampled(np.flatnonzero(routes == route), DESCRIBED_EVENTS) for route in range(n)])
    (rows, event), routes = journeys.crossings.take(events).inner_rows(), routes[events]
    level = np.clip(STEPS * (ends.progress[rows] - ends.low) / (ends.high - ends.low), 0, STEPS - 1).astype(int)
    cell = routes[event] * STEPS + level
    sums, seen = group_sums(frames.points[rows], cell, n * STEPS, equal_stays(event, level))
    sums, seen = sums.reshape(n, STEPS, -1), seen.reshape(n, STEPS, 1) + 1e-9
    along, states = sums.sum(axis=1) / seen.sum(axis=1), state_means(frames.points, ends.cores)
    words = []
    for route in range(n):
        others = np.arange(n) != route
        if seen[route].sum() < 0.5:
            words.append(("directly, within one frame",) * 2)
        elif frames.pairs is None:
            # Compare with the other routes where there are any, and else with a straight line.
            levels = np.flatnonzero(seen[route] > 0.3 * seen[route].max())
            heights, theirs = (levels + 0.5) / STEPS, seen[others].sum(axis=0)[levels]
            straight = states[0] + np.outer(heights, states[1] - states[0])
            against = np.where(theirs > 0.5, sums[others].sum(axis=0)[levels] / np.maximum(theirs, 0.5), straight)
            path = sums[route, levels] / seen[route, levels]
            words.append((wording.feature_detour(path, against, journeys.scales, heights, frames.name),) * 2)
        else:
            against = along[others].mean(axis=0) if n > 1 else along[route]
            words.append(_order_in_words(frames, ends.native, states[1] - states[0], along[route], against))
    # Routes that form the native contacts in one order differ in some other contact, or in timing.
    for route in [route for route in range(n) if words.index(words[route]) < route]:
        gaps = along[route] - along[words.index(words[route])]
        column = int(abs(gaps[: frames.n_columns]).argmax())
        note = f", with {'more' if gaps[column] > 0 else 'less'} of {frames.name(column)} on the way"
        words[route] = (words[route][0] + note, words[route][1] + note)
    return words


def _order_in_words(frames: Frames, native: Array | None, change: Array, ours: Array, theirs: Array) -> tuple[str, str]:
    """Between states that the user defines, some contacts are lost on the way there: those are named "no 4-9"."""
    contacts = np.flatnonzero(abs(change) >= min(CHANGING, abs(change).max())) if native is None else native
    ours, theirs = (np.where(change >= 0, formed, 1 - formed)[contacts] for formed in (ours, theirs))

    def name(column: int) -> str:
        return frames.name(column) if change[column] >= 0 else f"no {frames.name(column)}"

    there, back = (wording.contact_order(ours, theirs, contacts, name, breaking=way) for way in (False, True))
    return there, back
