"""Direct counts: the visits of the runs to the cores of some states. They need no model, and so can check one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from saddleway.runs import Runs, stretches
from saddleway.store import Array


@dataclass(frozen=True)
class Visits:
    """A visit lasts from entering a core until the run enters another core, or ends.

    Examples
    --------
    >>> visits = Visits.of(np.array([0, -1, 0, -1, 1, 1, 0]), 2, Runs.of([7]))
    >>> visits.state, visits.stop - visits.start
    (array([0, 1, 0]), array([4, 2, 1]))
    """

    n_states: int
    state: Array
    start: Array
    """The first row of each visit."""
    stop: Array
    following: Array
    """The state of the next visit; −1 if the run ends first."""
    run: Array

    @classmethod
    def of(cls, cores: Array, n_states: int, runs: Runs, shortest: float = 0) -> Self:
        """From the core of each row, or −1. A visit of under `shortest` frames is ignored as a recrossing."""
        starts = stretches(cores, runs)[0]
        visits = cls._from_entries(starts[cores[starts] >= 0], cores, n_states, runs)
        return cls._from_entries(visits.start[visits.stop - visits.start >= shortest], cores, n_states, runs)

    @classmethod
    def _from_entries(cls, rows: Array, cores: Array, n_states: int, runs: Runs) -> Self:
        state, run = cores[rows].astype(int), runs.locate(rows)[0]
        new = (np.diff(state, prepend=-1) != 0) | (np.diff(run, prepend=-1) != 0)
        starts, state, run = rows[new], state[new], run[new]
        last = np.diff(run, append=-1) != 0
        stops = np.where(last, runs.bounds[run + 1], np.roll(starts, -1))
        return cls(n_states, state, starts, stops, np.where(last, -1, np.roll(state, -1)), run)

    @cached_property
    def exits(self) -> Array:
        """How often a visit to the state of a row is followed by one to the state of a column."""
        ended, n = self.following >= 0, self.n_states
        return np.bincount(self.state[ended] * n + self.following[ended], minlength=n * n).reshape(n, n)

    @property
    def times(self) -> Array:
        """The frames spent in visits to each state."""
        return np.bincount(self.state, self.stop - self.start, self.n_states)

    def bottlenecks(self) -> Array:
        """For each two states, the exits seen at the weakest link of the best chain from the first to the second."""
        return weakest_links(self.exits)

    def waiting(self, source: int, target: int) -> Array:
        """A mask of the visits during which the run was in `source` more recently than in `target`."""
        decisive = (self.state == source) | (self.state == target) | (np.diff(self.run, prepend=-1) != 0)
        return self.state[np.maximum.accumulate(np.where(decisive, np.arange(len(self.state)), 0))] == source


def weakest_links(exits: Array) -> Array:
    """For each two states, the least of `exits`, of shape (states, states), along the chain where that is greatest."""
    for middle in range(len(exits)):
        exits = np.maximum(exits, np.minimum(exits[:, [middle]], exits[[middle]]))
    return exits
