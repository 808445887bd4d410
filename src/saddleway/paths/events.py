"""Transition paths: the stretches of runs that lead from one end state to the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saddleway.runs import Runs, ranges, stretches
from saddleway.store import Array

BETWEEN, START, END = 0, 1, 2
"""Where a frame is: in neither end state, in the first, or in the second."""

DIRECTIONS = ("folding", "unfolding")
"""The keys in tables for the way from the first end state to the second and the way back, if those have no names."""

PROCESSES = {
    ("unfolded", "folded"): "folding",
    ("folded", "unfolded"): "unfolding",
    ("bound", "unbound"): "unbinding",
    ("unbound", "bound"): "binding",
}


def named_directions(names: Sequence[str]) -> tuple[str, str]:
    """The keys for the ways there and back between named end states.

    Examples
    --------
    >>> named_directions(["closed", "open"]), named_directions(["bound", "unbound"])
    (('closed to open', 'open to closed'), ('unbinding', 'binding'))
    """
    if set(names) == {"folded", "unfolded"}:
        return DIRECTIONS
    there, back = (PROCESSES.get((a, b), f"{a} to {b}") for a, b in (names, names[::-1]))
    return there, back


@dataclass(frozen=True)
class TransitionPaths:
    """Passages from one end state to the other, in order of time. None spans two runs."""

    arrived: Array
    """The row at which the run came to the state that it leaves, from the other one or from its beginning."""
    start: Array
    """The last row in the state that it leaves."""
    stop: Array
    """One past the first row in the state that it reaches."""
    direction: Array
    """0 from `START` to `END`, 1 for the way back."""

    def __len__(self) -> int:
        return len(self.start)

    def are_one_way(self, n_runs: int) -> bool:
        """Whether most runs cross, and all in the same direction, as steered runs do."""
        return len(self) > n_runs / 2 and not np.ptp(self.direction)

    def take(self, events: Array) -> "TransitionPaths":
        return TransitionPaths(self.arrived[events], self.start[events], self.stop[events], self.direction[events])

    def rows(self) -> tuple[Array, Runs]:
        """The rows of every path, ends included, and where each path lies among them."""
        return ranges(self.start, self.stop)[0], Runs.of(self.stop - self.start)

    def inner_rows(self) -> tuple[Array, Array]:
        """The rows strictly between the two states, and the path that each belongs to."""
        return ranges(self.start + 1, self.stop - 1)


def _visits(cores: Array, runs: Runs) -> tuple[Array, Array, Array, Array]:
    starts, stops = stretches(cores, runs)
    inside = cores[starts] != BETWEEN
    return starts[inside], stops[inside], cores[starts[inside]], runs.locate(starts[inside])[0]


def find_transition_paths(cores: Array, runs: Runs) -> TransitionPaths:
    """Every transition path, given for each row whether it is in `START`, in `END` or `BETWEEN`.

    Examples
    --------
    >>> found = find_transition_paths(np.array([1, 0, 1, 0, 0, 2, 2, 1]), Runs.of([8]))
    >>> found.start, found.stop, found.direction
    (array([2, 6]), array([6, 8]), array([0, 1]))
    """
    starts, stops, state, run = _visits(cores, runs)
    new_run, new_state = np.diff(run, prepend=-1) != 0, np.diff(state, prepend=BETWEEN) != 0
    arrivals = np.maximum.accumulate(np.where(new_run | new_state, starts, 0))
    after = np.flatnonzero(new_state & ~new_run)
    return TransitionPaths(
        arrivals[after - 1], stops[after - 1] - 1, starts[after] + 1, (state[after] == START).astype(int)
    )


def nearest_core(cores: Array, runs: Runs, *, ahead: bool) -> Array:
    """For each row, the end state that its run is in next (`ahead`) or was in last; `BETWEEN` if there is none."""
    starts, stops = stretches(cores, runs)
    state = cores[starts]
    at_edge = np.isin(stops if ahead else starts, runs.bounds)
    neighbour = np.where(at_edge, BETWEEN, np.roll(state, -1 if ahead else 1))
    return np.repeat(np.where(state == BETWEEN, neighbour, state).astype(np.int8), stops - starts)
