"""An event's itinerary is where it was, on average, at each level of progress. Routes are clusters of itineraries."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import group_means, group_sums, is_packed, pack, take_columns
from saddleway.parallel import for_blocks
from saddleway.routes.ends import CHANGING, MOST_COLUMNS, feature_scales, state_means
from saddleway.routes.valleys import Partition, find_clusters, leading_axes
from saddleway.runs import spaced
from saddleway.store import Array

MOST_EVENTS = 2000
"""Routes are found among this many events, evenly spread; the others are then assigned."""
SMALLEST_SHARE = 0.015
FEWEST_EVENTS = 4
CONTACT_RESOLUTION = 0.5
"""Itineraries of contacts must be further apart than one flickering contact can make them."""


@dataclass(frozen=True)
class Passages:
    """The frames inside crossings, reduced to the columns that tell of the transition."""

    rows: Array
    event: Array
    n_events: int
    progress: Array
    columns: Array
    values: Array
    """Packed contacts, or features in units of their fluctuation in the end states."""

    @classmethod
    def of(cls, points: Array, progress: Array, cores: Array, rows: Array, event: Array, n_events: int) -> "Passages":
        inside = points[rows]
        if not is_packed(points):
            values = (inside - state_means(points, cores)[0]) / feature_scales(points, cores)
            return cls(rows, event, n_events, progress[rows], np.arange(points.shape[1]), values.astype(np.float32))
        # A contact that is alike in both end states and no commoner between them is a bystander.
        first, second = state_means(points, cores)
        quarter = np.clip(4 * progress[rows], 0, 3).astype(int)
        stay = np.bincount(event * 4 + quarter)[event * 4 + quarter]
        transient = group_means(inside, quarter, 4, 1 / stay).max(axis=0) - np.maximum(first, second)
        telling = np.maximum(abs(second - first) / CHANGING, transient / 0.08)
        most = np.argsort(-telling, kind="stable")[:MOST_COLUMNS]
        columns = np.sort(most[telling[most] >= min(1, telling.max())])
        blocks = for_blocks(lambda own: pack(take_columns(inside[own], columns) > 0), max(len(rows), 1), 16384)
        return cls(rows, event, n_events, progress[rows], columns, np.concatenate(blocks))

    def levels(self, edges: Array) -> list[Array]:
        """The frames in each interval of progress. Few contacts give few values, so empty and repeated ones go."""
        levels: list[Array] = []
        for number, (low, high) in enumerate(edges):
            above = (self.progress >= low) | (number == 0)
            level = np.flatnonzero(above & ((self.progress <= high) | (number == len(edges) - 1)))
            if len(level) and not (levels and np.array_equal(level, levels[-1])):
                levels.append(level)
        return levels


@dataclass(frozen=True)
class Itineraries:
    """What sets each event apart from the others at the same progress."""

    offsets: Array
    """Shape (events, levels, columns)."""
    visited: Array
    """Shape (events, levels): whether the event has a frame in the level."""
    resolution: float

    @classmethod
    def of(cls, passages: Passages, levels: list[Array]) -> "Itineraries":
        n, d = passages.n_events, len(passages.columns)
        offsets, visited = np.zeros((n, len(levels), d), np.float32), np.zeros((n, len(levels)), bool)
        for number, level in enumerate(levels):
            sums, counts = group_sums(passages.values[level], passages.event[level], n)
            visited[:, number] = seen = counts > 0
            means = (sums[seen, :d] / counts[seen, None]).astype(np.float32)
            progress = np.bincount(passages.event[level], passages.progress[level], n)[seen] / counts[seen]
            # Events on one route differ in how far into the level they lingered. That is not a difference of route.
            ahead, means = (progress - progress.mean()).astype(np.float32), means - means.mean(axis=0)
            offsets[seen, number] = means - np.outer(ahead, ahead @ means / (ahead @ ahead + 1e-6))
        _fill_skipped(offsets, visited)
        return cls(offsets, visited, CONTACT_RESOLUTION if is_packed(passages.values) else 0.0)

    @property
    def seen(self) -> Array:
        """The events with any frame between the end states."""
        return np.flatnonzero(self.visited.any(axis=1))

    def coordinates(self) -> Array:
        """Each itinerary along the directions in which they differ most."""
        flat = self.offsets.reshape(len(self.offsets), -1)
        sample = flat[self.seen[spaced(len(self.seen), MOST_EVENTS)]]
        return flat @ leading_axes(sample) if sample.size else np.zeros((len(flat), 1), np.float32)

    def branches(self, routes: Array) -> Array:
        """For each level and route, a label that it shares with the routes that it cannot be told from there."""
        n_routes, labels = routes.max() + 1, []
        for offsets, visited in zip(self.offsets.transpose(1, 0, 2), self.visited.T, strict=True):
            own = [offsets[visited & (routes == route)] for route in range(n_routes)]
            alike = [[_separation(a, b) < 2 for a in own] for b in own]
            labels.append(connected_components(np.array(alike), directed=False)[1])
        return np.array(labels)


def _fill_skipped(offsets: Array, visited: Array) -> None:
    """An event that hops over a level gets the mean of the nearest levels that it did visit."""
    n_levels = visited.shape[1]
    index = np.arange(n_levels)
    before = np.maximum.accumulate(np.where(visited, index, -1), axis=1)
    after = np.minimum.accumulate(np.where(visited, index, n_levels)[:, ::-1], axis=1)[:, ::-1]
    event, level = np.nonzero(~visited & visited.any(axis=1)[:, None])
    before, after = before[event, level], after[event, level]
    before, after = np.where(before < 0, after, before), np.where(after == n_levels, before, after)
    offsets[event, level] = (offsets[event, before] + offsets[event, after]) / 2


def _separation(a: Array, b: Array) -> float:
    """The distance between two groups' means, less its sampling noise, in standard deviations along it."""
    if min(len(a), len(b)) < 2:
        return np.inf
    line = a.mean(axis=0) - b.mean(axis=0)
    squared = line @ line - sum(group.var(axis=0, ddof=1).sum() / len(group) for group in (a, b))
    along = ((a @ line).var() + (b @ line).var()) / 2 / (line @ line + 1e-20)
    return float(np.sqrt(max(squared, 0) / (along + 1e-6)))


def find_routes(coordinates: Array, events: Array, resolution: float) -> Partition:
    """The routes that the itineraries of some `events` fall into."""
    sample = coordinates[events[spaced(len(events), MOST_EVENTS)]]
    if len(sample) < 2 * FEWEST_EVENTS:
        return Partition(np.zeros((1, 1, coordinates.shape[1])), np.zeros((1, 1)))
    return find_clusters(sample, resolution, max(FEWEST_EVENTS, int(SMALLEST_SHARE * len(sample))))
