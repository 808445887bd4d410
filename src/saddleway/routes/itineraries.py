"""An event's itinerary is where it was, on average, at each level of progress. Routes are clusters of itineraries."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import group_means, group_sums, is_packed, keep_bits, leading_axes, nearest
from saddleway.routes.ends import CHANGING, MOST_COLUMNS, feature_scales, state_means
from saddleway.routes.events import equal_stays
from saddleway.routes.valleys import find_clusters
from saddleway.runs import sampled
from saddleway.store import Array

MOST_EVENTS = 2000
"""Routes are found among this many events, evenly spread; the others are then assigned."""
SMALLEST_SHARE = 0.015
FEWEST_EVENTS = 5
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
    ends: Array
    """The mean values of the two end states."""
    limits: Array
    """And their mean progress."""

    @classmethod
    def of(cls, points: Array, progress: Array, cores: Array, rows: Array, event: Array, n_events: int) -> "Passages":
        inside, (first, second) = points[rows], state_means(points, cores)
        limits = np.ravel(state_means(progress[:, None], cores))
        if not is_packed(points):
            scales = feature_scales(points, cores)
            values, ends = (
                ((inside - first) / scales).astype(np.float32),
                np.array([first - first, second - first]) / scales,
            )
            return cls(rows, event, n_events, progress[rows], np.arange(len(scales)), values, ends, limits)
        # A contact that is alike in both end states and no commoner between them is a bystander.
        quarter = np.clip(4 * progress[rows], 0, 3).astype(int)
        transient = group_means(inside, quarter, 4, equal_stays(event, quarter)).max(axis=0) - np.maximum(first, second)
        telling = np.maximum(abs(second - first) / CHANGING, transient / 0.08)
        most = np.argsort(-telling, kind="stable")[:MOST_COLUMNS]
        columns = np.sort(most[telling[most] >= min(1, telling.max())])
        values, ends = keep_bits(inside, columns), np.array([first, second])[:, columns]
        return cls(rows, event, n_events, progress[rows], columns, values, ends, limits)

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
    """Each event's mean map, or mean features, at the middle of each level."""

    places: Array
    """Shape (events, levels, columns)."""
    visited: Array
    """Shape (events, levels): whether the event has a frame in the level."""
    resolution: float

    @classmethod
    def of(cls, passages: Passages, levels: list[Array]) -> "Itineraries":
        """Interpolate along each event's own means, since it may hop over a level or linger at one edge of it."""
        n, d = passages.n_events, len(passages.columns)
        knots, heights = np.empty((n, len(levels) + 2, d), np.float32), np.full((n, len(levels) + 2), np.nan)
        knots[:, [0, -1]], heights[:, [0, -1]] = passages.ends, passages.limits
        for number, level in enumerate(levels, 1):
            sums, counts = group_sums(passages.values[level], passages.event[level], n)
            with np.errstate(invalid="ignore"):
                knots[:, number] = sums[:, :d] / counts[:, None]
                heights[:, number] = np.bincount(passages.event[level], passages.progress[level], n) / counts
        places, events = np.empty((n, len(levels), d), np.float32), np.arange(n)
        for number in range(len(levels)):
            ahead = heights - np.clip(np.nanmean(heights[:, number + 1]), *passages.limits)
            before = np.where(ahead <= 0, ahead, -np.inf).argmax(axis=1)
            after = np.where(ahead >= 0, ahead, np.inf).argmin(axis=1)
            share = -ahead[events, before] / np.maximum(ahead[events, after] - ahead[events, before], 1e-9)
            first, second = knots[events, before], knots[events, after]
            places[:, number] = first + share[:, None].astype(np.float32) * (second - first)
        visited = ~np.isnan(heights[:, 1:-1])
        if not is_packed(passages.values):
            return cls(places, visited, 0.0)
        return cls(_borrow_skipped(places, visited), visited, CONTACT_RESOLUTION)

    @property
    def seen(self) -> Array:
        """The events with any frame between the end states."""
        return np.flatnonzero(self.visited.any(axis=1))

    def chart(self) -> "Chart":
        """The itineraries along the directions in which they differ most."""
        n, n_levels, d = self.places.shape
        flat = self.places.reshape(n, -1)
        if not len(self.seen):
            return Chart(np.zeros((n, 1), np.float32), [], self.resolution)
        axes = leading_axes(flat[sampled(self.seen, MOST_EVENTS)])
        span = max(n_levels // 4, 1)
        parts = [axes[first * d : (first + span) * d] for first in range(n_levels - span + 1)]
        return Chart(flat @ axes, [part.T @ part for part in parts], self.resolution)

    def branches(self, routes: Array) -> Array:
        """For each level and route, a label that it shares with the routes that it cannot be told from there."""
        n_routes, labels = routes.max() + 1, []
        for places, visited in zip(self.places.transpose(1, 0, 2), self.visited.T, strict=True):
            own = [places[visited & (routes == route)] for route in range(n_routes)]
            alike = [[_separation(a, b) < 2 for a in own] for b in own]
            labels.append(connected_components(np.array(alike), directed=False)[1])
        return np.array(labels)


def _borrow_skipped(places: Array, visited: Array) -> Array:
    """Give an event that hopped over a level the map that events like it had there.

    Contacts form in steps, so a map halfway along a straight line is one that no event has. Left so, the events that
    hop would look like a route of their own.
    """
    n, n_levels, d = places.shape
    if visited.all() or n_levels == 1:
        return places
    flat = places.reshape(n, -1)
    axes = leading_axes(sampled(flat, MOST_EVENTS), 16)
    whole, filled = flat @ axes, places.copy()
    for level in range(n_levels):
        donors, skipped = sampled(np.flatnonzero(visited[:, level]), MOST_EVENTS), np.flatnonzero(~visited[:, level])
        if len(skipped):
            elsewhere = whole - places[:, level] @ axes[level * d :][:d]
            alike = nearest(elsewhere[skipped], elsewhere[donors], min(5, len(donors)))[0]
            filled[skipped, level] = places[donors[alike], level].mean(axis=1)
    return filled


def _separation(a: Array, b: Array) -> float:
    """The distance between two groups' means, less its sampling noise, in standard deviations along it."""
    if min(len(a), len(b)) < 2:
        return np.inf
    line = a.mean(axis=0) - b.mean(axis=0)
    squared = line @ line - sum(group.var(axis=0, ddof=1).sum() / len(group) for group in (a, b))
    along = ((a @ line).var() + (b @ line).var()) / 2 / (line @ line + 1e-20)
    return float(np.sqrt(max(squared, 0) / (along + 1e-6)))


@dataclass(frozen=True)
class Chart:
    """Events as points."""

    coordinates: Array
    views: list[Array]
    """Projections on each quarter of the way, since routes may part for only a stretch."""
    resolution: float

    def routes(self, events: Array) -> Array:
        """The route of every event, judged from some `events`."""
        sample = self.coordinates[sampled(events, MOST_EVENTS)]
        if len(sample) < 2 * FEWEST_EVENTS:
            return np.zeros(len(self.coordinates), int)
        smallest = max(FEWEST_EVENTS, int(SMALLEST_SHARE * len(sample)))
        return find_clusters(sample, self.resolution, smallest, self.views).classify(self.coordinates)
