"""Transition paths on demand: the generator's walk, conditioned on reaching one state before returning to another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from saddleway.kinetics import KineticModel
from saddleway.store import Array
from saddleway.synthesis.switching import Stretches, Switching, Walk

STRETCHES_AT_ONCE = 256
END_SHARE = 0.7
"""Paths end in this share of a state's core, around its middle. The rest of a core can reach far into a channel."""


def end_cells(model: KineticModel, state: int) -> Array:
    """A mask of the model's cells in which paths from or to a state end."""
    cells = np.flatnonzero(model.cell_cores == state)
    centres, weights = model.centres[cells], model.markov.stationary[cells]
    middle = np.quantile(centres, 0.5, axis=0, weights=weights, method="inverted_cdf")
    distances = np.linalg.norm(centres - middle, axis=1)
    reach = np.quantile(distances, END_SHARE, weights=weights, method="inverted_cdf")
    return np.isin(np.arange(len(model.centres)), cells[distances <= reach])


@dataclass(frozen=True)
class Bridges:
    """Paths from the last frame in one set of cells to the first in another.

    A stretch that returns to the first set is dropped, and one that reaches the second is cut there. The others are
    weighted by the committor of the cell that they end in (Doob's h-transform). Every draw is then a transition path,
    with the probability that it has among those of ordinary runs.
    """

    departures: Stretches
    """The stretches that a path can begin with. Their weights add up to 1."""
    walk: Walk

    @classmethod
    def between(cls, switching: Switching, source: Array, target: Array) -> Self | None:
        """Between two sets of cells, given as masks. None if no chain of stretches leads from one to the other."""
        labels, in_end = switching.labels, (source | target)[switching.labels]
        stretches = switching.stretches()
        stretches = _cut_at(stretches[(stretches.weight > 0) & ~target[labels[stretches.row]]], in_end)
        stretches = stretches[~source[labels[stretches.last_row]]]
        departs = in_end[stretches.row]

        # The total weight of a cell is that of all its stretches, including those that return.
        totals = switching.flux(switching.kept).sum(axis=1)
        committor = _committor(switching.flux(stretches[~departs]), totals, target)
        stretches = replace(stretches, weight=stretches.weight * committor[labels[stretches.last_row]])
        departures, onward = (stretches[own & (stretches.weight > 0)] for own in (departs, ~departs))
        if not len(departures.row):
            return None
        departures = replace(departures, weight=departures.weight / departures.weight.sum())
        return cls(departures, Walk.of(labels, switching.n_cells, onward))

    def draw_departures(self, n: int, rng: np.random.Generator) -> Stretches:
        """The first stretch of each of `n` paths."""
        return self.departures[rng.choice(len(self.departures.row), n, p=self.departures.weight)]

    def cells(self, departure: Stretches, rng: np.random.Generator) -> Array:
        """The cell of each frame of the path that begins with one stretch."""
        pieces = [self.walk.labels[departure.row + departure.direction * np.arange(int(departure.length) + 1)]]
        while len(further := self.walk.cells(pieces[-1][-1], STRETCHES_AT_ONCE, rng)):
            pieces.append(further)
        return np.concatenate(pieces)


def _cut_at(stretches: Stretches, stops: Array) -> Stretches:
    """Each stretch up to the first row after its own first that `stops` marks."""
    far = len(stops) + stretches.length.max(initial=0)
    marked = np.r_[-far, np.flatnonzero(stops), 2 * far]
    forwards = stretches.direction > 0
    following = marked[np.searchsorted(marked, stretches.row + forwards) - ~forwards]
    return replace(stretches, length=np.minimum(stretches.length, abs(following - stretches.row)).astype(np.int32))


def _committor(flux: csr_array, totals: Array, in_target: Array) -> Array:
    """The probability that a walk from each cell reaches the target, if what `flux` lacks of `totals` is lost."""
    distances = dijkstra(flux.T, indices=np.flatnonzero(in_target), unweighted=True, min_only=True)
    free, committor = np.flatnonzero(np.isfinite(distances) & ~in_target), in_target.astype(float)
    steps = flux.toarray()[free] / totals[free, None]
    committor[free] = np.linalg.solve(np.eye(len(free)) - steps[:, free], steps @ committor)
    return np.maximum(committor, 0)
