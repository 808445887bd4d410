"""The paper's recipe: Mapper with a conditional density filter, for each direction apart (Yao et al., section 3)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from saddleway.errors import require
from saddleway.mapper import Mapper, MapperGraph, conditional_density, resample
from saddleway.metrics import distinct, hamming_to, is_packed, nearest, size_ranks
from saddleway.results import Frames, Network
from saddleway.routes import DIRECTIONS, END, START
from saddleway.routes.places import Journeys, visit_statistics
from saddleway.routes.published import merge_nodes, nested_chains
from saddleway.runs import ranges, sampled, spaced
from saddleway.store import Array
from saddleway.workflows.describing import describe_routes, join_networks, make_kinetics, make_network
from saddleway.workflows.end_states import Ends
from saddleway.workflows.route_search import Routing

PAIR_BUDGET = 5e9
"""Distinct points squared, times the width of one: about a second of exact density. More frames are sampled."""


@dataclass(frozen=True, kw_only=True)
class PaperRecipe:
    """The settings of the published recipe. `recipe="paper"` stands for the defaults.

    Parameters
    ----------
    bandwidth, exponent
        α and β of the kernel exp(−d^β / α). For contact maps both default to 1. For features β defaults to 2, and α
        to the median of d^β to the tenth nearest neighbour.
    native_radius
        Refolding frames within this many bits of the native map have weight 1, and the others 0.
    extended_contacts
        Unfolding frames with at most this many contacts have weight 1, and the others 0.
    importance
        Replaces those two rules: `importance(values, direction)` gives a weight ≥ 0 to each of some boolean maps or
        feature vectors from events of the direction "folding" or "unfolding".
    """

    bandwidth: float | None = None
    exponent: float | None = None
    native_radius: int = 7
    extended_contacts: int = 6
    importance: Callable[[Array, str], Array] | None = None


def density_graph(
    frames: Frames, rows: Array, weights: Array, recipe: PaperRecipe, mapper: Mapper, seed: int
) -> tuple[MapperGraph, list[str]]:
    """Mapper on `rows` resampled by their `weights`, and a line on any further sampling with its measured error."""
    rows, weights = rows[weights > 0], weights[weights > 0]
    lines, total, limit = [], len(rows), int(np.sqrt(PAIR_BUDGET / frames.points.shape[1]))
    sample = spaced(total, 50 * limit)
    if len(sample) > limit and (kinds := len(distinct(frames.points[rows[sample]])[0])) > limit:
        sample = sampled(sample, len(sample) * limit // kinds)
    rows, weights = rows[sample], weights[sample]
    points = frames.points[rows]
    exponent = recipe.exponent or (1 if is_packed(points) else 2)
    bandwidth = recipe.bandwidth or 1.0
    if not (recipe.bandwidth or is_packed(points)):
        reach = nearest(sampled(points, 1000), points, min(11, len(points)))[1][:, -1]
        bandwidth = float(np.median(reach)) ** exponent or 1.0
    values = conditional_density(points, weights, bandwidth=bandwidth, exponent=exponent)
    kept = resample(weights, seed)
    graph = mapper.fit(points[kept], values[kept])
    if len(rows) < total:
        half = conditional_density(points[::2], weights[::2], bandwidth=bandwidth, exponent=exponent)
        moved = abs(half.argsort().argsort() - values[::2].argsort().argsort()).mean() / len(half)
        lines.append(
            f"The density graph uses {len(rows):,} evenly spaced frames of {total:,}. Halving that sample moves a "
            f"frame's rank in density by {moved:.1%} on average; a level spans {1 / mapper.n_levels:.0%}."
        )
    return graph.replace(points=rows[kept][graph.points]), lines


def unordered_network(frames: Frames, recipe: PaperRecipe, mapper: Mapper, seed: int) -> tuple[Network, list[str]]:
    """The density graph of all frames, which is all that frames without a time order can give."""
    n = len(frames.points)
    weights = np.ones(n) if frames.weights is None else frames.weights
    graph, lines = density_graph(frames, np.arange(n), weights, recipe, mapper, seed)
    return make_network(frames.replace(weights=None), "all frames", graph, None, filter=graph.value), lines


def published_routes(
    frames: Frames, ends: Ends, journeys: Journeys, starts: Array, recipe: PaperRecipe, mapper: Mapper, seed: int
) -> Routing:
    """A graph and a kinetic check for each direction. An event takes the route whose intermediates it is longest in."""
    crossings, routes = journeys.crossings, np.full(len(journeys.crossings), -1)
    networks: list[Network] = []
    details: dict[tuple[int, int], dict[str, object]] = {}
    kinetics, warnings = [], []
    for direction in np.unique(crossings.direction).tolist():
        name, own = DIRECTIONS[direction], np.flatnonzero(crossings.direction == direction)
        rows = ranges(starts[own], crossings.stop[own])[0]
        weights, doubts = _importance(frames, ends, rows, name, recipe)
        graph, lines = density_graph(frames, rows, weights, recipe, mapper, seed)
        warnings += doubts + lines

        progress = graph.means(ends.progress[:, None])[:, 0]
        if ends.native is None:  # tenths of the way stand in for contacts
            node_states, sets = merge_nodes(progress[:, None] > np.arange(0.05, 1, 0.1))
        else:
            node_states, sets = merge_nodes(graph.means(frames.points)[:, ends.native] >= 0.5)
        labels = _nearest_states(frames.points, ends.cores, graph.points, node_states[graph.owners])
        chains = nested_chains(sets)
        routes[own], chains = _event_routes(journeys, own, labels, chains)

        only = np.where(crossings.direction == direction, routes, -1)
        statistics = visit_statistics(journeys, labels, 2 + len(sets), frames.weights)
        kinetics.append(make_kinetics(frames, journeys, name, labels, statistics, np.zeros(2 + len(sets), bool), only))
        offset = sum(len(network.nodes) for network in networks)
        networks.append(make_network(frames, name, graph, kinetics[-1], progress=progress, filter=graph.value))
        for route, words in enumerate(describe_routes(frames, ends, journeys, only)):
            nodes = offset + np.flatnonzero(np.r_[route, route, chains][node_states] == route)
            details[direction, route] = {"description": words[direction], "nodes": " ".join(map(str, nodes))}
    return Routing(
        routes, details, join_networks(networks), tuple(kinetics), np.zeros(routes.max() + 1), None, tuple(warnings)
    )


def _importance(
    frames: Frames, ends: Ends, rows: Array, direction: str, recipe: PaperRecipe
) -> tuple[Array, list[str]]:
    weights, warnings = np.ones(len(rows)) if frames.weights is None else frames.weights[rows], []
    if recipe.importance:
        weights = weights * np.asarray(recipe.importance(frames.values(rows), direction), float)
        require(
            np.isfinite(weights).all() and weights.min() >= 0, "Importance weights must be finite and not negative."
        )
    elif ends.native_map is not None:
        folding = direction == "folding"
        distances = hamming_to(frames.points[rows], ends.native_map if folding else np.zeros_like(ends.native_map))
        limit, flag = (
            (recipe.native_radius, "--native-radius") if folding else (recipe.extended_contacts, "--extended-contacts")
        )
        if np.sum(distances <= limit) < min(20, len(rows) // 4 + 1):
            wider = int(np.quantile(distances, 0.25, method="higher"))
            warnings.append(
                f"{flag} {limit} keeps {np.sum(distances <= limit)} of {len(rows):,} {direction} frames, so {wider} "
                "is used, which keeps a quarter."
            )
            limit = wider
        weights = weights * (distances <= limit)
    require(weights.any(), f"Every {direction} frame has weight zero.")
    return weights, warnings


def _nearest_states(points: Array, cores: Array, rows: Array, states: Array) -> Array:
    """Give every frame the state of the nearest of `rows`. An end state that has no node is added from its core."""
    for state, core in enumerate((START, END)):
        if state not in states:
            own = sampled(np.flatnonzero(cores == core), 2000)
            rows, states = np.r_[rows, own], np.r_[states, np.full(len(own), state)]
    known = distinct(points[rows])[0]
    if not _few_kinds(points):  # then every frame needs its own search, so search among fewer
        known = sampled(known, int(np.clip(4 * PAIR_BUDGET / points.size, 500, 20_000)))
    labels = np.empty(len(points), np.int16)
    for start in range(0, len(points), 2**20):
        first, kind = distinct(block := points[start : start + 2**20])
        labels[start : start + 2**20] = states[known][nearest(block[first], points[rows[known]])[0][:, 0]][kind]
    return labels


def _few_kinds(points: Array) -> bool:
    sample = sampled(points, 20_000)
    return len(distinct(sample)[0]) < len(sample) / 2


def _event_routes(journeys: Journeys, events: Array, labels: Array, chains: Array) -> tuple[Array, Array]:
    """The route of each event, and of each intermediate, numbered by falling use."""
    rows, event = journeys.crossings.take(events).inner_rows()
    inside = labels[rows] >= 2
    if not inside.any():
        return np.zeros(len(events), int), 0 * chains
    time = np.zeros((len(events), chains.max() + 1))
    np.add.at(time, (event[inside], chains[labels[rows][inside] - 2]), 1)
    best, assigned = time.argmax(axis=1), time.any(axis=1)
    rank = size_ranks(np.bincount(best[assigned], minlength=time.shape[1]))
    return np.where(assigned, rank[best], -1), rank[chains]
