"""The places that runs visit: end states, traps that lead nowhere, and intermediates on the way."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import group_means, is_packed, leading_axes, take_columns
from saddleway.parallel import kernel
from saddleway.routes.ends import SAMPLE, feature_scales, varying_columns
from saddleway.routes.events import END, START, Crossings, equal_stays, nearest_core
from saddleway.routes.hidden import MERGING_DISTANCE, States
from saddleway.routes.itineraries import CONTACT_RESOLUTION, MOST_EVENTS
from saddleway.routes.valleys import find_clusters
from saddleway.runs import Runs, sampled, spaced, stretches
from saddleway.store import Array, read_only

WINDOW = 12
"""A long-lived place keeps its look when frames are averaged over this many."""
FEWEST_VISITS = 3
TRAINING_FRAMES = 100_000


@dataclass(frozen=True)
class Journeys:
    """Frames with their progress, and the crossings that they make."""

    points: Array
    runs: Runs
    progress: Array
    cores: Array
    crossings: Crossings

    @cached_property
    def last_core(self) -> Array:
        return nearest_core(self.cores, self.runs, ahead=False)

    @cached_property
    def next_core(self) -> Array:
        return nearest_core(self.cores, self.runs, ahead=True)

    @cached_property
    def basins(self) -> dict[int, Array]:
        """For each end state, a sample of the rows that lie between two visits to it, or in it."""
        return {
            state: sampled(np.flatnonzero((self.last_core == state) & (self.next_core == state)), SAMPLE)
            for state in (START, END)
        }

    @cached_property
    def scales(self) -> Array:
        return feature_scales(self.points, self.cores)

    def heights(self, rows: Array, groups: Array, n_groups: int, weights: Array | None = None) -> Array:
        """The mean progress of each group of `rows`."""
        return group_means(self.progress[rows, None], groups, n_groups, weights)[:, 0]

    def label_crossings(self, states: States, crossings: Crossings) -> tuple[Array, Runs, Array]:
        """The rows of some crossings, where each crossing lies among them, and their states."""
        rows, extents = crossings.rows()
        return rows, extents, states.label(self.points[rows], self.cores[rows], extents)

    @cached_property
    def training(self) -> Crossings:
        mean_length = np.mean(self.crossings.stop - self.crossings.start)
        enough = int(np.clip(TRAINING_FRAMES / mean_length, 100, MOST_EVENTS))
        return self.crossings.take(spaced(len(self.crossings), enough))

    def end_states(self, traps: States | None = None) -> States:
        """The two basins, without the frames that look more like one of the `traps`."""
        rows = [self.basins[START], self.basins[END]]
        points, labels = self.points[np.concatenate(rows)], np.repeat([0, 1], [len(rows[0]), len(rows[1])])
        lifetime = 2 * self.runs.n_frames / (len(self.crossings) + 1)
        states = States.of(points, labels, 2, lifetime)
        if traps is not None and len(traps):
            free = (states + traps).label(points, labels + 1, Runs(np.arange(len(points) + 1))) < 2
            states = States.of(points[free], labels[free], 2, lifetime) if len(set(labels[free])) == 2 else states
        return states


def rough_levels(progress: Array, n: int) -> Array:
    """Which of `n` equal intervals of progress each frame is in, counting only those that hold any."""
    return np.unique(np.clip(n * progress, 0, n - 1).astype(int), return_inverse=True)[1]


def find_traps(journeys: Journeys) -> States:
    """Long-lived places from which crossings do not start, and through which they do not advance."""
    places, heights = _long_lived(journeys)
    rows, event = journeys.training.inner_rows()
    level = rough_levels(journeys.progress[rows], 6)
    weights = equal_stays(event, level)
    passing = States.of(journeys.points[rows], level, level.max() + 1, 3, weights) if len(rows) else places[:0]
    heights = np.r_[heights, journeys.heights(rows, level, len(passing), weights)]
    # Every candidate may claim any frame here, the cores included.
    candidates = (places + passing).as_traps()
    _, extents, labels = journeys.label_crossings(candidates, journeys.training)
    ends = np.r_[labels[extents.bounds[:-1]], labels[extents.bounds[1:] - 1]]
    nearest = (journeys.end_states() + places).separations()[:2, 2:]
    traps = []
    for place in range(len(places)):
        inside = np.flatnonzero(labels == place)
        visitor, first, counts = np.unique(extents.locate(inside)[0], return_index=True, return_counts=True)
        before = labels[np.maximum(inside[first] - 1, extents.bounds[visitor])]
        after = labels[np.minimum(inside[first + counts - 1] + 1, extents.bounds[visitor + 1] - 1)]
        advance = (heights[after] - heights[before]) * (1 - 2 * journeys.training.direction[visitor])
        on_the_way = len(visitor) >= FEWEST_VISITS and advance.mean() + 2 * advance.std() / len(advance) ** 0.5 > 0.12
        is_end = np.mean(ends == place) > 0.1 or nearest[:, place].min() < MERGING_DISTANCE
        folded = is_packed(journeys.points) and heights[place] > journeys.progress[journeys.basins[END]].mean() - 0.1
        if not (on_the_way or is_end or folded):
            traps.append(place)
    return places[np.array(traps, int)].as_traps()


def _long_lived(journeys: Journeys) -> tuple[States, Array]:
    """The clusters of time-averaged frames, and the progress of each."""
    starts = journeys.runs.lagged(WINDOW - 1, min(2000, journeys.runs.n_frames // WINDOW + 1))
    if len(starts) < 20:
        return journeys.end_states()[:0], np.zeros(0)
    rows, window = (starts[:, None] + np.arange(WINDOW)).ravel(), np.repeat(np.arange(len(starts)), WINDOW)
    points, packed = journeys.points[rows], is_packed(journeys.points)
    means = group_means(points, window, len(starts)) / (1 if packed else journeys.scales)
    means = (means - means.mean(axis=0))[:, varying_columns(points)].astype(np.float32)
    means = means @ leading_axes(means)
    labels = find_clusters(means, CONTACT_RESOLUTION * packed, max(6, len(means) // 250)).classify(means)
    labels = np.unique(labels, return_inverse=True)[1][window]
    places = States.of(points, labels, labels.max() + 1, 10 * WINDOW)
    return places, journeys.heights(rows, labels, len(places))


def find_intermediates(journeys: Journeys, fixed: States, rows: Array, seeds: Array) -> States:
    """Refine groups of `rows`, such as the nodes of a graph, into distinct states that crossings visit.

    Returns the `fixed` states (the end states, then any traps) followed by the intermediates.
    """
    if not len(rows):
        return fixed
    found = States.of(journeys.points[rows], seeds, seeds.max() + 1, 3)
    for turn in range(12):
        states = fixed + found
        rows, extents, labels = journeys.label_crossings(states, journeys.training)
        starts, _ = stretches(labels, extents)
        visitors = np.unique(extents.locate(starts)[0] * len(states) + labels[starts]) % len(states)
        common = np.bincount(visitors, minlength=len(states)) >= max(FEWEST_VISITS, 0.01 * len(extents))
        heights = journeys.heights(rows, labels, len(states))
        midway = abs(heights - heights[:2].mean()) < 0.25 * (heights[1] - heights[0])
        merged = _merge_nearest(states, len(fixed), midway)
        kept = common[merged] & (merged >= len(fixed))
        targets = np.where(kept, np.searchsorted(np.unique(merged[kept]), merged), -1)[labels]
        inside = targets >= 0
        if not inside.any():
            return fixed
        starts, _ = stretches(targets, extents)
        visits = np.bincount(targets[starts][targets[starts] >= 0])
        found = States.of(journeys.points[rows[inside]], targets[inside], len(visits), 3)
        found = replace(found, lifetimes=np.bincount(targets[inside]) / np.maximum(visits, 1))
        if turn and len(fixed) + len(found) == len(states):
            break
    return fixed + found


def _merge_nearest(states: States, n_fixed: int, midway: Array) -> Array:
    """For each state, the first of those that it becomes one with. Only mutual nearest pairs merge, so no chains."""
    distances = states.separations() + np.diag(np.full(len(states), np.inf))
    # End states are broad, and would swallow the slopes above them, even those `midway`.
    distances[:2] = np.where(midway, np.inf, 1.5 * distances[:2])
    distances[:, :2] = distances[:2].T
    distances[:n_fixed, :n_fixed] = np.inf
    least = distances.min(axis=1)
    mutual = (distances == least) & (distances == least[:, None])
    linked = (
        (distances < MERGING_DISTANCE) & mutual & (np.cumsum(mutual, axis=0) == 1) & (np.cumsum(mutual, axis=1) == 1)
    )
    labels = connected_components(linked, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def visit_statistics(journeys: Journeys, labels: Array, n_states: int, weights: Array | None) -> dict[str, Array]:
    """For each state: population, visits, lifetime in frames, committor, progress, and whether frames rest in it.

    Frames rest where they stay much longer than their progress takes to forget itself. In a place that is only passed
    through, however slowly, the two times are alike.
    """
    sums = np.zeros((8, n_states))
    arrays = (labels, journeys.runs.begins(), journeys.progress.astype(np.float32, copy=False), journeys.next_core)
    _add_visits(*map(read_only, (*arrays, np.ones(0) if weights is None else weights)), sums)
    frames, visits, mass, back, on, heights, squares, steps = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        progress = heights / frames
        variance = np.maximum(squares / frames - progress**2, 0)
        memory = np.nan_to_num(2 * variance / (steps / (frames - visits)), nan=1.0, posinf=1.0)
        return {
            "population": mass / mass.sum(),
            "visits": visits.astype(int),
            "lifetime": frames / visits,
            "committor": on / (on + back),
            "progress": progress,
            "resting": frames / visits >= np.maximum(5 * memory, 8),
        }


@kernel
def _add_visits(labels: Array, begins: Array, progress: Array, heading: Array, weights: Array, sums: Array) -> None:
    frames, visits, mass, back, on, heights, squares, steps = sums
    for t, state in enumerate(labels):
        weight, arrives = weights[t] if len(weights) else 1.0, begins[t] or state != labels[t - 1]
        frames[state] += 1
        visits[state] += arrives
        mass[state] += weight
        back[state] += weight * (heading[t] == START)
        on[state] += weight * (heading[t] == END)
        heights[state] += progress[t]
        squares[state] += np.float64(progress[t]) ** 2
        steps[state] += 0.0 if arrives else (progress[t] - progress[t - 1]) ** 2


def transition_probabilities(labels: Array, runs: Runs, n_states: int) -> Array:
    """The chance of being in each state one frame after being in each (Yao et al., section 3.2)."""
    starts, stops = stretches(labels, runs)
    state, inner = labels[starts].astype(int), ~np.isin(starts, runs.bounds)
    counts = np.diag(np.bincount(state, stops - starts - 1, n_states)).astype(float)
    np.add.at(counts, (np.roll(state, 1)[inner], state[inner]), 1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def typical_rows(points: Array, rows: Array, mean: Array, n: int = 3) -> Array:
    """Up to `n` of the ascending `rows` that are near `mean`, nearest first, each from another stretch of them."""
    rows = sampled(rows, 400)
    columns = np.flatnonzero(mean > 0.01) if is_packed(points) else np.arange(len(mean))
    distances = np.square(take_columns(points[rows], columns) - mean[columns]).sum(axis=1)
    if is_packed(points):  # contacts outside `columns` count too
        distances += np.bitwise_count(points[rows]).sum(axis=1) - take_columns(points[rows], columns).sum(axis=1)
    parts = np.array_split(np.arange(len(rows)), min(n, len(rows)))
    best = np.array([part[distances[part].argmin()] for part in parts])
    return rows[best[np.argsort(distances[best], kind="stable")]]
