"""Fit the default generator."""

import numpy as np

from saddleway.metrics import group_means, group_sums, nearest
from saddleway.parallel import thread_map
from saddleway.runs import Runs, ranges, spaced
from saddleway.store import Array
from saddleway.synthesis.generator import Generator

SAMPLE_FRAMES = 60_000
"""About this many frames are used for the covariances and autocorrelations."""
SHRINKAGE_FRAMES = 20.0
"""A state's statistics are shrunk towards its parent's, which weigh as much as this many frames."""
WINDOWS = (2, 4, 8, 16, 32, 64, 128, 256)
"""The candidates for the Markov chain's lag, in frames."""
WINDOW_TOLERANCE = 1.25
"""A window serves as well as the best if its error is at most this many times the least."""


def fit_generator(w: Array, runs: Runs, centres: Array, parents: Array, window: int | None = None) -> Generator:
    """Fit the default generator to mode coordinates.

    Parameters
    ----------
    w
        Mode coordinates of shape (frames, modes), in standard deviations.
    runs
        Where each run lies among the rows of `w`.
    centres
        The mean of each substate, of shape (substates, modes).
    parents
        For each substate, the one that holds it at the next level of the hierarchy.
    window
        The lag of the Markov chain, in frames. By default, `choose_window` picks it.

    Returns
    -------
    Generator
        With one state for each substate that is nearest to the mean of some window of frames.
    """
    window = window or choose_window(w, runs, centres)
    blocks, states, substates = _label_blocks(w, runs, centres, window)
    labels, n = np.repeat(states, blocks.lengths).astype(np.int16), len(substates)
    parents = np.unique(parents[substates], return_inverse=True)[1]
    centres = group_means(w, labels, n)

    # Segments, not scattered frames, so that the same sample gives the autocorrelations.
    lags = 2 ** np.arange(max(2, int(np.log2(min(4 * window, max(runs.lengths.max() // 4, 1)))) + 1))
    rows, pieces = _sample_segments(runs, 4 * lags[-1])
    own, residuals = labels[rows], (w[rows] - centres[labels[rows]]).astype(np.float32)

    def covariances(lag: int) -> Array:
        """Each state's symmetrised covariance of `residuals` across a lag."""
        pairs = pieces.lagged(lag)
        products = thread_map(
            lambda some: residuals[pairs[some]].T @ residuals[pairs[some] + lag], _members(own[pairs], n)
        )
        means = _shrunk_means(
            np.array(products, float), np.bincount(own[pairs], minlength=n), parents, SHRINKAGE_FRAMES * (1 + 4 * lag)
        )
        return (means + means.mT) / 2

    def transform(matrices: Array) -> None:
        for matrix, some in zip(matrices.astype(np.float32), _members(own, n), strict=True):
            residuals[some] = residuals[some] @ matrix

    variances, axes = np.linalg.eigh(covariances(0))
    scales = np.sqrt(np.maximum(variances, 1e-6))[:, None]
    transform(axes / scales @ axes.mT)
    # Along these axes a state's fast and slow motions decouple, so that each can have its own autocorrelation.
    bases = np.linalg.eigh(covariances(1))[1]
    transform(bases)
    roots = axes * scales @ axes.mT @ bases

    def correlation(lag: int) -> Array:
        pairs = pieces.lagged(lag)
        pairs = pairs[own[pairs] == own[pairs + lag]]
        now, later = residuals[pairs], residuals[pairs + lag]
        products, counts = group_sums(np.hstack([2 * now * later, now * now + later * later]), own[pairs], n)
        crossed, squares = np.split(
            _shrunk_means(products, counts, parents, SHRINKAGE_FRAMES * np.sqrt(lag) * 5), 2, axis=1
        )
        return crossed / np.maximum(squares, 1e-12)

    memory = _fit_memory(np.array(thread_map(correlation, lags.tolist())), lags)
    transitions = _symmetrised_transitions(states, blocks, runs, n)
    return Generator(
        substates, centres, roots.astype(np.float32), bases.astype(np.float32), memory, transitions, window, labels
    )


def _members(labels: Array, n: int) -> list[Array]:
    """The indices that have each of the `n` labels."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels, minlength=n))[:-1])


def _sample_segments(runs: Runs, length: int) -> tuple[Array, Runs]:
    """Evenly spread segments of about `length` rows, `SAMPLE_FRAMES` in all: their rows, and their bounds."""
    if runs.n_frames <= 1.5 * SAMPLE_FRAMES:
        return np.arange(runs.n_frames), runs
    pieces = _split_runs(runs, length)
    chosen = spaced(len(pieces), len(pieces) * SAMPLE_FRAMES // runs.n_frames + 1)
    return ranges(pieces.bounds[chosen], pieces.bounds[chosen + 1])[0], Runs.of(pieces.lengths[chosen])


def _split_runs(runs: Runs, length: int) -> Runs:
    """Each run in equal pieces of about `length` rows."""
    counts = np.maximum(np.rint(runs.lengths / length), 1).astype(int)
    place, run = ranges(0 * counts, counts)
    return Runs(np.r_[runs.bounds[run] + place * runs.lengths[run] // counts[run], runs.n_frames])


def _label_blocks(w: Array, runs: Runs, centres: Array, window: int) -> tuple[Runs, Array, Array]:
    """Blocks of `window` frames, the state nearest each one's mean, and the substate that each state stands for."""
    blocks = _split_runs(runs, window)
    means = group_means(w, np.repeat(np.arange(len(blocks), dtype=np.int32), blocks.lengths), len(blocks))
    substates, states = np.unique(nearest(means, centres)[0][:, 0], return_inverse=True)
    return blocks, states, substates


def _symmetrised_transitions(states: Array, blocks: Runs, runs: Runs, n: int) -> Array:
    """The (n, n) transition matrix of the symmetrised counts between successive blocks.

    A run's first and last blocks also step to themselves, so the stationary distribution is the share of blocks.
    """
    starts_run = np.isin(blocks.bounds, runs.bounds)
    counts = np.zeros((n, n))
    np.add.at(counts, (states, np.where(starts_run[1:], states, np.roll(states, -1))), 1)
    np.add.at(counts, (states, np.where(starts_run[:-1], states, np.roll(states, 1))), 1)
    return counts / counts.sum(axis=1, keepdims=True)


def _shrunk_means(sums: Array, counts: Array, parents: Array, strength: float = SHRINKAGE_FRAMES) -> Array:
    """Each state's mean, shrunk towards its parent's, which is shrunk towards the overall mean.

    `sums` has shape (states, ...) and `counts` (states,). The prior weighs as much as `strength` observations.
    """
    flat, overall = sums.reshape(len(sums), -1), sums.sum(axis=0).ravel() / max(counts.sum(), 1)
    membership = np.eye(parents.max() + 1)[parents].T
    parent_means = (membership @ flat + strength * overall) / (membership @ counts + strength)[:, None]
    return ((flat + strength * parent_means[parents]) / (counts + strength)[:, None]).reshape(sums.shape)


def _fit_memory(correlations: Array, lags: Array) -> Array:
    """Fit each component's autocorrelation with an AR(2) process plus a slow AR(1) one.

    `correlations` has shape (lags, states, modes), at `lags` of 1, 2, 4, … frames. The slow part is searched on a grid,
    and the AR(2) part then matches lags 1 and 2. Returns `Generator.memory`, of shape (states, 4, modes).
    """
    correlations = correlations.astype(np.float32)

    def attempt(setting: tuple[float, float]) -> tuple[Array, Array]:
        slow, share = setting
        one, two = ((correlations[k] - share * slow ** (k + 1)) / (1 - share) for k in (0, 1))
        first = np.clip(one, -0.995, 0.995)
        second = np.clip((two - first**2) / (1 - first**2), -0.95, 0.95)
        # With the companion matrix's power as p C + q I, the autocorrelation at that lag is p ρ₁ + q.
        a, b, p, q, error = first * (1 - second), second, 1, 0, 0
        for lag, target in zip(lags.tolist(), correlations, strict=True):
            error = error + np.square((1 - share) * (p * first + q) + share * slow**lag - target)
            p, q = p * p * a + 2 * p * q, p * p * b + q * q
        return np.asarray(error), np.stack(
            np.broadcast_arrays(first, second, np.float32(slow), np.float32(share)), axis=1
        )

    slows = np.exp(-1 / np.geomspace(3, max(2 * lags[-1], 4), 9)).tolist()
    settings = [(0.0, 0.0)] + [
        (slow, share) for slow in slows for share in (0.04, 0.08, 0.14, 0.2, 0.3, 0.4, 0.55, 0.7)
    ]
    errors, fits = map(np.array, zip(*map(attempt, settings), strict=True))
    return np.take_along_axis(fits, errors.argmin(axis=0)[None, :, None], axis=0)[0]


def choose_window(w: Array, runs: Runs, centres: Array) -> int:
    """The shortest lag, in frames, whose chain reproduces the real autocorrelation nearly as well as any.

    Too short a lag counts recrossings of a boundary as transitions, and decorrelates too fast. Too long a one misses
    transitions within its blocks. The arguments are as in `fit_generator`.
    """
    typical = float(np.sum(runs.lengths**2) / runs.n_frames)
    lags = np.unique(np.geomspace(2, np.clip(typical / 4, 2, 4000), 8).astype(int))
    pairs = [runs.lagged(lag, 5000) for lag in lags]

    def error(window: int) -> float:
        blocks, states, substates = _label_blocks(w, runs, centres, window)
        labels = np.repeat(states.astype(np.int32), blocks.lengths)
        sums, sizes = group_sums(w, labels, len(substates))
        means, root = (sums / sizes[:, None]).astype(np.float32), np.sqrt(np.bincount(states) / len(states))
        rates, shapes = np.linalg.eigh(root[:, None] * _symmetrised_transitions(states, blocks, runs, len(root)) / root)
        amplitudes, total = np.square(shapes.T @ (root[:, None] * means)), 0.0
        for lag, rows in zip(lags, pairs, strict=True):
            switches, part = divmod(lag / window, 1)
            chain = (rates ** int(switches) * (1 - part + part * rates)) @ amplitudes
            now, later, here, there = w[rows], w[rows + lag], means[labels[rows]], means[labels[rows + lag]]
            # The residual's own autocorrelation is modelled only while the state lasts.
            stayed = (labels[rows] == labels[rows + lag])[:, None]
            total += abs(chain + np.mean(stayed * (now - here) * (later - there) - now * later, axis=0)).mean()
        return total

    windows = [window for window in WINDOWS if window <= max(typical / 8, 2) and runs.n_frames / window <= 100_000]
    windows = windows or [WINDOWS[-1]]
    errors = np.array(thread_map(error, windows))
    return windows[int(np.argmax(errors <= WINDOW_TOLERANCE * errors.min()))]
