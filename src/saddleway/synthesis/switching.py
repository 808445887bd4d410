"""Which cell a synthetic run is in, frame by frame.

The kinetic model says where a run is one lag later. The frames in between follow a real stretch that joins the same
two cells, forwards or backwards in time. So a run has the model's slow kinetics and the real runs' fast ones.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from saddleway.kinetics import Counts, MarkovModel
from saddleway.parallel import kernel
from saddleway.runs import Runs, ranges
from saddleway.store import Array, Record, read_only

STRETCHES_KEPT = 32
"""Between two cells, so many of the real stretches stand for all. That bounds the memory."""


@dataclass(frozen=True)
class Stretches:
    """Pieces of the real runs. Each array has an entry for each piece."""

    row: Array
    """Its first row."""
    direction: Array
    """1 if it follows the real run, and −1 if it goes back in time."""
    length: Array
    """The steps that it takes."""
    weight: Array

    def __getitem__(self, chosen: Array | int) -> "Stretches":
        return Stretches(self.row[chosen], self.direction[chosen], self.length[chosen], self.weight[chosen])

    @property
    def last_row(self) -> Array:
        return self.row + self.direction * self.length


@dataclass(frozen=True)
class Walk:
    """A random walk that leaves each cell by one of the stretches that start there, in proportion to their weights."""

    labels: Array
    stretches: Stretches
    """Ordered by the cell that they start in."""
    cumulative: Array
    """The running sum, from 0, of each stretch's share of its cell."""
    first: Array
    stop: Array
    """The stretches of cell `c` are `first[c]:stop[c]`. The walk ends in a cell that has none."""

    @classmethod
    def of(cls, labels: Array, n_cells: int, stretches: Stretches) -> Self:
        """The walk among the cells that `labels` gives for each real row."""
        stretches = stretches[np.argsort(labels[stretches.row], kind="stable")]
        sources = labels[stretches.row]
        shares = stretches.weight / np.bincount(sources, stretches.weight, n_cells)[sources]
        bounds = np.searchsorted(sources, np.arange(n_cells + 1))
        return cls(labels, stretches, np.r_[0, np.cumsum(shares)], bounds[:-1], bounds[1:])

    def cells(self, cell: int, n_stretches: int, rng: np.random.Generator) -> Array:
        """The cells of the frames that follow one in `cell`, for `n_stretches` or until the walk ends."""
        own = self.stretches
        pieces = (own.row, own.direction, own.length, self.cumulative, self.first, self.stop)
        return _walk(read_only(self.labels), *pieces, int(cell), rng.random(n_stretches))


@kernel
def _walk(
    labels: Array,
    row: Array,
    direction: Array,
    length: Array,
    cumulative: Array,
    first: Array,
    stop: Array,
    cell: int,
    draws: Array,
) -> Array:
    chosen, n_chosen, n_frames = np.empty(len(draws), np.int64), 0, 0
    while n_chosen < len(draws) and first[cell] < stop[cell]:
        low, high = first[cell], stop[cell] - 1
        wanted = cumulative[low] + draws[n_chosen]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if cumulative[middle + 1] <= wanted else (low, middle)
        chosen[n_chosen], cell = low, labels[row[low] + direction[low] * length[low]]
        n_chosen, n_frames = n_chosen + 1, n_frames + length[low]
    cells, frame = np.empty(n_frames, np.int16), 0
    for stretch in chosen[:n_chosen]:
        for step in range(1, length[stretch] + 1):
            cells[frame] = labels[row[stretch] + direction[stretch] * step]
            frame += 1
    return cells


class Switching(Record):
    """The kinetic model's chain, among cells that are its own or parts of them."""

    labels: Array
    """The cell of each real frame."""
    runs: Runs
    parents: Array
    """The kinetic model's cell that each cell is part of."""
    states: Array
    """The metastable state of each cell."""
    cores: Array
    """The state whose core each cell is in, or −1."""
    lag: int
    """The length of a stretch, in frames."""
    markov: MarkovModel | None
    """The kinetic model's own. It is absent if the runs determine no kinetics; all stretches then weigh the same."""

    @property
    def n_cells(self) -> int:
        return len(self.parents)

    def stretches(self, rows: Array | None = None) -> Stretches:
        """The stretches of one lag from `rows`, or from all; then their reverses. Their weights are fluxes."""
        rows = self.runs.lagged(self.lag) if rows is None else rows
        ends = self.parents[self.labels[rows]], self.parents[self.labels[rows + self.lag]]
        return Stretches(
            np.r_[rows, rows + self.lag],
            np.repeat(np.array([1, -1], np.int8), len(rows)),
            np.full(2 * len(rows), self.lag, np.int32),
            np.concatenate([weights[ends] for weights in self._weights]),
        )

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """The flux that one real stretch between two of the model's cells stands for, and that its reverse does.

        A passage that no run undoes is outside the reversible model. If it leads to a state, it keeps its observed
        rate, forwards only.
        """
        markov, n = self.markov, self.parents.max() + 1
        if markov is None:
            return np.ones((n, n)), np.ones((n, n))
        counts = Counts.of(self.parents.astype(np.int16)[self.labels], n, self.runs, self.lag).matrix
        reversible = markov.joint / np.maximum(counts + counts.T, 1)
        together = markov.component[:, None] == markov.component
        leads_to_state = np.isin(markov.component, markov.component[self.parents[self.cores >= 0]])
        per_count = markov.stationary / np.maximum(np.sum(counts * together, axis=1), 1)
        return np.where(together, reversible, per_count[:, None] * leads_to_state), reversible

    @cached_property
    def kept(self) -> Stretches:
        """Up to `STRETCHES_KEPT` between each two cells, with the weight of all."""
        rows = self.runs.lagged(self.lag)
        pairs = self.labels[rows].astype(np.int32) * self.n_cells + self.labels[rows + self.lag]
        order = np.argsort(pairs, kind="stable")
        firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        n_seen = np.diff(firsts, append=len(rows))
        n_kept = np.minimum(n_seen, STRETCHES_KEPT)
        place, pair = ranges(0 * n_kept, n_kept)
        middles = (2 * place + 1) * n_seen[pair] // (2 * n_kept[pair])
        kept = self.stretches(rows[order[firsts[pair] + middles]])
        kept = replace(kept, weight=kept.weight * np.tile((n_seen / n_kept)[pair], 2))
        return kept[kept.weight > 0]

    def flux(self, stretches: Stretches) -> csr_array:
        """The weight of the stretches from the cell of a row to that of a column."""
        ends = self.labels[stretches.row], self.labels[stretches.last_row]
        return csr_array((stretches.weight, ends), (self.n_cells, self.n_cells))
