"""The default recipe: Mapper on the crossings, with progress as the filter and whole events as the evidence."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product

import numpy as np
from pandas import DataFrame

from saddleway.mapper import MapperGraph, equal_width_edges, link_clusters
from saddleway.metrics import size_ranks
from saddleway.parallel import thread_map
from saddleway.results import Frames, Kinetics, Network
from saddleway.routes import END, Itineraries, Passages, confidence
from saddleway.routes.hidden import States
from saddleway.routes.itineraries import MOST_EVENTS, Chart
from saddleway.routes.nucleation import Starts
from saddleway.routes.places import (
    FEWEST_VISITS,
    WINDOW,
    Journeys,
    find_intermediates,
    find_traps,
    rough_levels,
    visit_statistics,
)
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.workflows.describing import describe_routes, make_kinetics, make_network
from saddleway.workflows.end_states import Ends


@dataclass(frozen=True)
class Routing:
    """What either recipe finds."""

    routes: Array
    """For each event, or −1."""
    details: dict[tuple[int, int], dict[str, object]]
    """Columns of the table of routes, for each direction and route."""
    network: Network
    kinetics: tuple[Kinetics, ...]
    doubt: Array
    """The variance that each route's share gets from its boundaries."""
    stability: DataFrame | None = None
    warnings: tuple[str, ...] = ()


def search_routes(frames: Frames, ends: Ends, journeys: Journeys, n_levels: int, overlap: float, seed: int) -> Routing:
    """Find traps, then routes among what remains of the crossings, then the intermediates on those."""
    crossings = journeys.crossings
    traps = find_traps(journeys)
    fixed = journeys.end_states(traps) + traps
    rows, event = crossings.inner_rows()
    if len(traps) and len(rows):  # a detour into a trap is no part of a route
        everywhere = find_intermediates(journeys, fixed, rows, rough_levels(journeys.progress[rows], 8))
        _, extents, labels = journeys.label_crossings(everywhere, crossings)
        free = ~everywhere.is_trap[np.delete(labels, np.r_[extents.bounds[:-1], extents.bounds[1:] - 1])]
        rows, event = rows[free], event[free]
    passages = Passages.of(journeys.points, journeys.progress, journeys.cores, rows, event, len(crossings))
    levels = passages.levels(equal_width_edges(ends.low, ends.high, n_levels, overlap))
    itineraries = Itineraries.of(passages, levels)

    starts = None
    if ends.native is not None and frames.pairs is not None:
        starts = Starts.of(frames.points, ends.native, frames.pairs[ends.native], crossings, journeys.basins[END])
    find = partial(_routes, itineraries.chart(), starts)
    routes = find(itineraries.seen)
    routes = size_ranks(np.bincount(routes))[routes]
    draws = confidence.redraw(find, itineraries.seen, journeys.runs.locate(crossings.start)[0], seed)
    support, doubt = np.transpose([confidence.support(routes == route, draws) for route in range(routes.max() + 1)])

    graph, paths = _graph(frames, journeys, passages, levels, itineraries.branches(routes), routes)
    inner = np.flatnonzero((graph.owners > 0) & (graph.owners < graph.n_nodes - 1))
    inner = sampled(inner, 200_000)
    seeds = np.unique(graph.owners[inner], return_inverse=True)[1]
    kinetics = _kinetics(frames, journeys, find_intermediates(journeys, fixed, graph.points[inner], seeds), routes)
    through = [[route for route, path in enumerate(paths) if node in path] for node in range(graph.n_nodes)]
    network = make_network(
        frames,
        "both",
        graph,
        kinetics,
        progress=graph.value,
        routes=[" ".join(map(str, own)) for own in through],
        events=[np.isin(routes, own).sum() for own in through],
        support=[confidence.support(np.isin(routes, own), draws, several=True)[0] for own in through],
    )
    words = describe_routes(frames, ends, journeys, routes)
    details = {
        (direction, route): {
            "support": support[route],
            "description": words[route][direction],
            "nodes": " ".join(map(str, path)),
        }
        for direction, (route, path) in product((0, 1), enumerate(paths))
    }
    stability = _stability(passages, ends, starts, routes, n_levels, overlap)
    unseen = 1 - len(itineraries.seen) / len(crossings)
    warnings = [
        f"{unseen:.0%} of the events cross within one frame, so their routes are guesses. Save frames more often."
    ]
    return Routing(routes, details, network, (kinetics,), doubt, stability, tuple(warnings[: unseen > 0.1]))


def _routes(chart: Chart, starts: Starts | None, events: Array) -> Array:
    """The route of every event, judged from some `events`."""
    routes = np.unique(chart.routes(events), return_inverse=True)[1]
    return starts.elsewhere(events).astype(int) if starts and not routes.any() else routes


def _graph(
    frames: Frames, journeys: Journeys, passages: Passages, levels: list[Array], branches: Array, routes: Array
) -> tuple[MapperGraph, list[list[int]]]:
    """A node for each end state and each branch of each level, and the nodes that each route goes through."""
    crossings = journeys.crossings
    sides = [np.where(crossings.direction == way, crossings.start, crossings.stop - 1) for way in (0, 1)]
    members = [sides[0], *(passages.rows[level] for level in levels), sides[1]]
    on_route = [routes, *(routes[passages.event[level]] for level in levels), routes]
    labels = [0 * routes, *(own[route] for own, route in zip(branches, on_route[1:-1], strict=True)), 0 * routes]
    graph = link_clusters(members, labels, journeys.progress, frames.weights)
    paths: list[list[int]] = [[] for _ in range(routes.max() + 1)]
    for node, level in enumerate(graph.level):
        label = labels[level][np.searchsorted(members[level], graph.members(node)[0])]
        for route in np.unique(on_route[level][labels[level] == label]):
            paths[route].append(node)
    # Levels of a filter with few values may share no frame; the events that they share join them all the same.
    edges = np.unique([edge for path in paths for edge in pairwise(path)], axis=0)
    return graph.replace(edges=edges), paths


def _kinetics(frames: Frames, journeys: Journeys, states: States, routes: Array) -> Kinetics:
    """Label every frame.

    Would-be traps are left out if they prove short-lived or were seen only once or twice; and so are states right
    beside an end state that few events visit, which are its flicker.
    """
    while True:
        labels = states.label(journeys.points, journeys.cores, journeys.runs)
        statistics = visit_statistics(journeys, labels, len(states), frames.weights)
        lasting = (statistics["lifetime"] >= 2 * WINDOW) & (statistics["visits"] >= FEWEST_VISITS)
        beside_end = abs(statistics["progress"][:, None] - statistics["progress"][:2]).min(axis=1) < 0.1
        visited = statistics["visits"] > beside_end * len(routes) / 4
        sound = np.where(states.is_trap, lasting, visited | (np.arange(len(states)) < 2))
        if sound.all():
            return make_kinetics(frames, journeys, "both", labels, statistics, states.is_trap, routes)
        states = states[sound]


def _stability(
    passages: Passages, ends: Ends, starts: Starts | None, routes: Array, n_levels: int, overlap: float
) -> DataFrame:
    """The answer again with other levels, on as many events as routes are ever found among."""
    events = spaced(passages.n_events, MOST_EVENTS)
    kept = np.isin(passages.event, events)
    fewer = replace(
        passages,
        rows=passages.rows[kept],
        event=np.searchsorted(events, passages.event[kept]),
        n_events=len(events),
        progress=passages.progress[kept],
        values=passages.values[kept],
    )

    def again(setting: tuple[int, float]) -> dict[str, float]:
        itineraries = Itineraries.of(fewer, fewer.levels(equal_width_edges(ends.low, ends.high, *setting)))
        found = _routes(itineraries.chart(), starts and replace(starts, lead=starts.lead[events]), itineraries.seen)
        return {
            "levels": setting[0],
            "overlap": setting[1],
            "routes": found.max() + 1,
            "largest_share": np.bincount(found).max() / len(found),
            "agreement": confidence.agreement(routes[events], found),
        }

    settings = product(sorted({max(2 * n_levels // 3, 1), n_levels, 3 * n_levels // 2}), sorted({0.1, overlap, 0.45}))
    return DataFrame(thread_map(again, list(settings)))
