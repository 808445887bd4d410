"""A generator that switches by the kinetic model, with a bounded autoregression inside its cells.

    y_t = m_t + S_c z_t

y is the mode coordinates, followed by any extra coordinates of `Readout`. The cell c comes from `Switching`. The mean m
is that of the cell, smoothed over time within a state, since runs flicker between neighbouring cells without moving
far. S_c is a square root of the covariance about m. Each component of z is an AR(2) process plus a slow AR(1) one, with
the state's own coefficients, in a form whose variance is 1 however they switch. So nothing can grow.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.metrics import nearest, size_ranks
from saddleway.parallel import summing_kernel
from saddleway.store import Array, Record
from saddleway.synthesis.readout import LinearMap, Readout
from saddleway.synthesis.switching import Switching, Walk

BLOCK = 4096
"""Frames are generated about this many at a time."""
QUICK_SMOOTHING, SLOW_SMOOTHING = 3, 20
"""The times, in frames, of two running means of the cells' centres. The fit weighs them, so they need only differ."""


class Generator(Record):
    """A Markov-switching autoregression, made by `synthesis.GeneratorFit`. It has d coordinates."""

    switching: Switching
    state_centres: Array
    """The mean of each metastable state, of shape (states, d)."""
    offsets: Array
    """The mean of each cell, less that of its state; shape (cells, d)."""
    smoothing: Array
    """The weights in m of the current offset and of its two running means, of shape (3, d)."""
    roots: Array
    """S of each cell, of shape (cells, d, d)."""
    bases: Array
    """The orthonormal axes of each state's z, of shape (states, d, d). A change of state rotates z to the new ones."""
    memory: Array
    """Shape (states, 4, d): two reflection coefficients, the slow part's coefficient and its share of the variance."""
    readout: Readout | None = None
    """Absent if the modes alone give frames that show the states."""
    to_slow: LinearMap | None = None
    """To the kinetic model's slow coordinates. Absent if those can be measured in finished frames."""

    @property
    def window(self) -> int:
        """The lag of the Markov chain, in frames."""
        return self.switching.lag

    @property
    def labels(self) -> Array:
        """The cell of each real frame."""
        return self.switching.labels

    @cached_property
    def walk(self) -> Walk:
        """The walk of an ordinary run. A cell that no stretch leaves goes on as its nearest neighbour does."""
        walk = Walk.of(self.labels, self.switching.n_cells, self.switching.kept)
        centres = (self.state_centres[self.switching.states] + self.offsets).astype(np.float32)
        left = np.flatnonzero(walk.stop > walk.first)
        stand_in = np.where(
            walk.stop > walk.first, np.arange(len(centres)), left[nearest(centres, centres[left])[0][:, 0]]
        )
        return replace(walk, first=walk.first[stand_in], stop=walk.stop[stand_in])

    def ready(self) -> "Generator":
        """A copy for workers: with its walk made, and without the extra coordinates of the real frames."""
        copy = self.replace(readout=None)
        vars(copy)["walk"] = self.walk
        return copy

    def groups(self) -> Array:
        """For each cell, the set of cells that a run from it stays within. That with most real frames is 0."""
        groups = connected_components(self.switching.flux(self.walk.stretches), directed=False)[1]
        groups = np.unique(groups[self.labels[self.walk.stretches.row[self.walk.first]]], return_inverse=True)[1]
        return size_ranks(np.bincount(groups[self.labels]))[groups]

    def spread_starts(self, n_runs: int, rng: np.random.Generator) -> Array:
        """The rows of `n_runs` real frames to start from: a systematic sample of the model's equilibrium."""
        switching = self.switching
        sizes = np.bincount(self.labels)
        shares = switching.flux(switching.kept).sum(axis=1)
        order = np.lexsort((switching.parents, switching.states))
        places = (np.arange(n_runs) + rng.random()) / n_runs * shares.sum()
        cells = order[np.searchsorted(np.cumsum(shares[order]), places).clip(max=len(order) - 1)]
        within = (np.cumsum(sizes) - sizes)[cells] + rng.integers(sizes[cells])
        return rng.permutation(np.argsort(self.labels, kind="stable")[within])

    def points(self, w: Array, rows: Array) -> Array:
        """The generator's coordinates of some real `rows`, given the mode coordinates `w` of all."""
        return np.hstack([w[rows], self.readout.extra[rows]]) if self.readout else w[rows]

    def cells(self, first: int, n_frames: int, rng: np.random.Generator) -> Iterator[Array]:
        """The cells of a run of `n_frames` that begins in the cell `first`, in blocks of `BLOCK` frames."""
        ready = np.array([first], np.int16)
        for done in range(0, n_frames, BLOCK):
            n = min(BLOCK, n_frames - done)
            if len(ready) <= n:
                ready = np.r_[ready, self.walk.cells(ready[-1], n // self.window + 1, rng)]
            yield ready[:n]
            ready = ready[n:]

    def emit(self, start: Array, cells: Iterable[Array], rng: np.random.Generator) -> Iterator[Array]:
        """For each block of `cells`, its frames in float32, of shape (frames, d). The very first is `start`."""
        hidden = state = None
        for block in cells:
            if hidden is None:
                hidden, state = self._hidden(start, block[0], rng), self._arrays[0][block[:1]]
            frames = np.empty((len(block), len(start)), np.float32)
            noise = rng.standard_normal((len(block), 2, len(start)), np.float32)
            _advance(*self._arrays, block, noise, state, hidden, frames)
            yield frames

    def run(self, w: Array, row: int, n_frames: int, rng: np.random.Generator) -> Array:
        """One whole run from a real row, of shape (frames, d), given the mode coordinates `w` of all rows."""
        cells = self.cells(self.labels[row], n_frames, rng)
        return np.concatenate(list(self.emit(self.points(w, np.array([row]))[0], cells, rng)))

    @cached_property
    def _arrays(self) -> tuple[Array, ...]:
        first, second, slow, share = self.memory.transpose(1, 0, 2)
        pairs = [(value, np.sqrt(1 - value**2)) for value in (first, second, slow, np.sqrt(share))]
        coefficients = np.stack([value for pair in pairs for value in pair], axis=1)
        arrays = (self.state_centres, self.offsets, self.smoothing, self.roots, self.bases, coefficients)
        return self.switching.states.astype(np.int64), *(np.array(own, np.float32, order="C") for own in arrays)

    def _hidden(self, start: Array, cell: int, rng: np.random.Generator) -> Array:
        """The fast part of z and its lattice's delay, the slow part, and the two running means; shape (5, d).

        The parts of z are drawn given that they add up to the frame `start`.
        """
        state, offset = self.switching.states[cell], self.offsets[cell]
        mean = self.state_centres[state] + self.smoothing.sum(axis=0) * offset
        z = np.linalg.solve(self.roots[cell], start - mean)
        spare, delayed = rng.normal(size=(2, len(start)))
        slow, fast = np.sqrt(self.memory[state, 3]), np.sqrt(1 - self.memory[state, 3])
        return np.array([fast * z - slow * spare, delayed, slow * z + fast * spare, offset, offset], np.float32)


class SubstateGenerator(Record):
    """The generator that release 0.1 saved. It is kept with its result, whose runs now come from a `Generator`."""

    substates: Array
    centres: Array
    roots: Array
    bases: Array
    memory: Array
    transitions: Array
    window: int
    labels: Array


@summing_kernel
def update_means(offset: Array, means: Array, restart: bool) -> None:
    """Move the two running `means`, of shape (2, d), towards `offset`. On entering a state they restart from it."""
    quick, slow = np.float32(1 if restart else 1 / QUICK_SMOOTHING), np.float32(1 if restart else 1 / SLOW_SMOOTHING)
    for k in range(len(offset)):
        means[0, k] += quick * (offset[k] - means[0, k])
        means[1, k] += slow * (offset[k] - means[1, k])


@summing_kernel
def _advance(
    states: Array,
    state_centres: Array,
    offsets: Array,
    smoothing: Array,
    roots: Array,
    bases: Array,
    coefficients: Array,
    cells: Array,
    noise: Array,
    latest_state: Array,
    hidden: Array,
    frames: Array,
) -> None:
    """`latest_state` and `hidden` carry over from block to block."""
    d, means = frames.shape[1], hidden[3:]
    z = np.empty(d, np.float32)
    for t in range(len(frames)):
        cell, state = cells[t], states[cells[t]]
        update_means(offsets[cell], means, state != latest_state[0])
        if state != latest_state[0]:
            for part in range(3):
                _change_basis(hidden[part], bases[latest_state[0]], bases[state], z)
            latest_state[0] = state
        c = coefficients[state]
        for k in range(d):
            z[k] = c[7, k] * hidden[0, k] + c[6, k] * hidden[2, k]
            # A normalised lattice filter: two rotations, which turn white noise of unit variance into the same.
            fast, forward = hidden[0, k], c[3, k] * noise[t, 0, k] + c[2, k] * hidden[1, k]
            hidden[0, k], hidden[1, k] = c[1, k] * forward + c[0, k] * fast, c[1, k] * fast - c[0, k] * forward
            hidden[2, k] = c[4, k] * hidden[2, k] + c[5, k] * noise[t, 1, k]
        for k in range(d):
            value = state_centres[state, k] + smoothing[0, k] * offsets[cell, k]
            value += smoothing[1, k] * means[0, k] + smoothing[2, k] * means[1, k]
            for j in range(d):
                value += roots[cell, k, j] * z[j]
            frames[t, k] = value


@summing_kernel
def _change_basis(vector: Array, old: Array, new: Array, work: Array) -> None:
    """Re-express `vector`, in place, from the orthonormal basis `old` in the basis `new`."""
    for k in range(len(vector)):
        value = np.float32(0)
        for j in range(len(vector)):
            value += old[k, j] * vector[j]
        work[k] = value
    vector[:] = 0
    for k in range(len(vector)):
        for j in range(len(vector)):
            vector[j] += new[k, j] * work[k]
