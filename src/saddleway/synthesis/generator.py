"""A generator that is bounded by construction, and keeps both the populations and the autocorrelations of the runs.

    w_t = μ_s + S_s z_t

The substate s follows a reversible Markov chain, which may switch once every `window` frames. S_s is a square root of
the substate's covariance. Each component of z is an AR(2) process plus a slow AR(1) one, with the substate's own
coefficients, in a form whose variance is 1 whatever the coefficients and however they switch. So frames are drawn from
one fixed mixture of Gaussians, but for a few after each switch that glide from the old place, and nothing can grow.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from saddleway.parallel import summing_kernel
from saddleway.store import Array, Record

BLOCK = 4096
"""Frames are generated this many at a time."""
JUMP_DECAY = 8
"""The jump at a switch of state is smoothed: it decays by this many factors of e within one window."""


class Generator(Record):
    """A Markov-switching autoregression of mode coordinates, made by `synthesis.fitting.fit_generator`."""

    substates: Array
    """The landscape's substate that each state stands for."""
    centres: Array
    """μ of each state, of shape (states, modes)."""
    roots: Array
    """S of each state, of shape (states, modes, modes)."""
    bases: Array
    """The orthonormal axes of each state's z, of shape (states, modes, modes). A switch rotates z to the new ones."""
    memory: Array
    """Shape (states, 4, modes): two reflection coefficients, the slow part's coefficient and its share of variance."""
    transitions: Array
    """The reversible transition matrix at a lag of `window`, of shape (states, states)."""
    window: int
    """The lag of the Markov chain, in frames."""
    labels: Array
    """The state of each real frame."""

    @cached_property
    def _model(self) -> tuple[Array, ...]:
        first, second, slow, share = self.memory.transpose(1, 0, 2)
        pairs = [(value, np.sqrt(1 - value**2)) for value in (first, second, slow, np.sqrt(share))]
        coefficients = np.stack([value for pair in pairs for value in pair], axis=1)
        arrays = (self.centres, self.roots, self.bases, coefficients)
        return *(np.array(array, np.float32, order="C") for array in arrays), np.cumsum(self.transitions, axis=1)

    def spread_starts(self, n_runs: int, rng: np.random.Generator) -> Array:
        """The rows of `n_runs` real frames to start from: a systematic sample, stratified by state."""
        places = (np.arange(n_runs) + rng.random()) * len(self.labels) / n_runs
        return rng.permutation(np.argsort(self.labels, kind="stable")[places.astype(int)])

    def stream(self, start: Array, state: int, n_frames: int, rng: np.random.Generator) -> Iterator[Array]:
        """Generate one run of `n_frames`, in float32 blocks of shape (frames, modes).

        Its first frame is `start`, of shape (modes,), and it begins in the generator's state number `state`.
        """
        # Draw the hidden parts given that they add up to the first frame.
        z, (spare, behind) = (
            np.linalg.solve(self.roots[state], start - self.centres[state]),
            rng.normal(size=(2, len(start))),
        )
        weight, rest = self._model[3][state, 6:]
        hidden = np.array([rest * z - weight * spare, behind, weight * z + rest * spare, 0 * z], np.float32)
        clock = np.array([state, rng.integers(self.window)])
        for done in range(0, n_frames, BLOCK):
            n = min(BLOCK, n_frames - done)
            block = np.empty((n, len(start)), np.float32)
            _advance(
                *self._model,
                self.window,
                rng.standard_normal((n, 2, len(start)), np.float32),
                rng.random(n),
                clock,
                hidden,
                block,
            )
            yield block


@summing_kernel
def _advance(
    centres: Array,
    roots: Array,
    bases: Array,
    coefficients: Array,
    cumulative: Array,
    window: int,
    noise: Array,
    draws: Array,
    clock: Array,
    hidden: Array,
    block: Array,
) -> None:
    """`clock` (the state, and the frames since it could switch) and `hidden` carry over from block to block."""
    m, state, fading = centres.shape[1], clock[0], np.float32(np.exp(-JUMP_DECAY / window))
    z, value = np.empty(m, np.float32), np.empty(m, np.float32)
    for t in range(len(block)):
        c = coefficients[state]
        _emit(centres[state], roots[state], c, hidden, z, value)
        for k in range(m):
            block[t, k] = value[k] + hidden[3, k]
            # A normalised lattice filter: two rotations, which turn white noise of unit variance into the same.
            fast, forward = hidden[0, k], c[3, k] * noise[t, 0, k] + c[2, k] * hidden[1, k]
            hidden[0, k], hidden[1, k] = c[1, k] * forward + c[0, k] * fast, c[1, k] * fast - c[0, k] * forward
            hidden[2, k] = c[4, k] * hidden[2, k] + c[5, k] * noise[t, 1, k]
            hidden[3, k] = fading * hidden[3, k] if abs(hidden[3, k]) > 1e-6 else 0
        clock[1] = (clock[1] + 1) % window
        following = state if clock[1] else 0
        while not clock[1] and following < len(cumulative) - 1 and cumulative[state, following] <= draws[t]:
            following += 1
        if following != state:
            _emit(centres[state], roots[state], c, hidden, z, value)
            for k in range(m):
                hidden[3, k] += value[k]
            for part in range(3):
                _change_basis(hidden[part], bases[state], bases[following], z)
            clock[0] = state = following
            _emit(centres[state], roots[state], coefficients[state], hidden, z, value)
            for k in range(m):
                hidden[3, k] = fading * (hidden[3, k] - value[k])


@summing_kernel
def _emit(centre: Array, root: Array, coefficients: Array, hidden: Array, z: Array, value: Array) -> None:
    """Set `z` from the fast and slow parts in `hidden`, and `value` to μ + S z."""
    for k in range(len(z)):
        z[k] = coefficients[7, k] * hidden[0, k] + coefficients[6, k] * hidden[2, k]
    for k in range(len(z)):
        total = centre[k]
        for j in range(len(z)):
            total += root[k, j] * z[j]
        value[k] = total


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
