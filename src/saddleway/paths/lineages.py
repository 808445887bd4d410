"""Transition paths of a weighted ensemble (Huber and Kim 1996), which share the frames of their common ancestors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from saddleway.io import Ancestry
from saddleway.parallel import kernel
from saddleway.paths.ends import EndStates
from saddleway.paths.events import BETWEEN, START, TransitionPaths
from saddleway.runs import Runs, ranges
from saddleway.store import Array, read_only


@dataclass(frozen=True)
class TracedPaths(TransitionPaths):
    """Transition paths that are followed back through the splits of walkers, and so span runs."""

    traced: Array
    """The rows of every path, end to end."""
    extents: Runs

    def rows(self) -> tuple[Array, Runs]:
        return self.traced, self.extents

    def inner_rows(self) -> tuple[Array, Array]:
        places, path = ranges(self.extents.bounds[:-1] + 1, self.extents.bounds[1:] - 1)
        return self.traced[places], path


@dataclass(frozen=True)
class TracedEndStates(EndStates):
    """End states in a weighted ensemble. A walker was last where its ancestors were."""

    ancestry: Ancestry | None = None
    is_ensemble = True

    @classmethod
    def along(cls, states: EndStates, ancestry: Ancestry) -> Self:
        """The same frames, with the history of a weighted ensemble."""
        return cls(states.cores, states.runs, ancestry.weights, np.arange(len(states.cores)), ancestry)

    @cached_property
    def _last_row(self) -> Array:
        """For each row, the latest row in an end state among itself and its ancestors; or −1."""
        assert self.ancestry
        return _latest_inside(read_only(self.ancestry.previous), read_only(self.cores != BETWEEN))

    @cached_property
    def last(self) -> Array:
        return np.where(self._last_row >= 0, self.cores[self._last_row], BETWEEN).astype(np.int8)

    @cached_property
    def origin(self) -> Array:
        """For each row, the end state that its walker was in last before the step to that row."""
        assert self.ancestry
        return np.where(self.ancestry.previous >= 0, self.last[self.ancestry.previous], BETWEEN)

    @cached_property
    def path_weights(self) -> Array:
        """A path weighs what its walker does when it arrives."""
        assert self.ancestry
        return self.ancestry.weights[self.paths.stop - 1]

    @cached_property
    def paths(self) -> TracedPaths:
        assert self.ancestry
        previous, arrives = self.ancestry.previous, (self.cores != BETWEEN) & (self.ancestry.weights > 0)
        ends = np.flatnonzero(arrives & (self.origin != BETWEEN) & (self.origin != self.cores))
        starts = self._last_row[previous[ends]]
        rows, lengths = _trace(read_only(previous), starts, ends)
        direction = (self.cores[ends] == START).astype(int)
        return TracedPaths(starts, starts, ends + 1, direction, rows, Runs.of(lengths))


@kernel
def _latest_inside(previous: Array, inside: Array) -> Array:
    latest = np.full(len(previous), -1)
    for row in range(len(previous)):
        latest[row] = row if inside[row] else latest[previous[row]] if previous[row] >= 0 else -1
    return latest


@kernel
def _trace(previous: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The rows from each start to its end, laid end to end, and their number for each."""
    lengths = np.ones(len(ends), np.int64)
    for path in range(len(ends)):
        row = ends[path]
        while row != starts[path]:
            row, lengths[path] = previous[row], lengths[path] + 1
    rows, stop = np.empty(lengths.sum(), np.int64), 0
    for path in range(len(ends)):
        row, stop = ends[path], stop + lengths[path]
        for back in range(1, lengths[path] + 1):
            rows[stop - back], row = row, previous[row]
    return rows, lengths
