"""Which modes mean something: those that are not Gaussian, and that come back from separate halves of the data."""

import numpy as np

from saddleway.metrics import autocorrelation
from saddleway.modes.jade import jade
from saddleway.modes.qaa import times, whitening
from saddleway.parallel import spread
from saddleway.runs import Runs, ranges, sampled
from saddleway.store import Array

SPLITS = 3
"""Random splits into halves: the fewest whose median is not decided by one unlucky split."""
HALF_SAMPLE = 20_000
"""The most frames of a half that are refitted, which bounds the cost of the check."""
SAME_MODE = 0.9
"""The cosine, an angle of 26°, from which two estimates count as one mode."""


def reproducibility(w: Array, runs: Runs, seed: int) -> Array:
    """For each mode, the median cosine between its counterparts in two halves of the runs or time blocks.

    `w` holds the mode coordinates, with shape (frames, modes). The result has shape (modes,), from 0 to 1, and is 0
    if there are too few frames to split.
    """
    blocks, rng, halves = runs.blocks(4), np.random.default_rng(seed), []
    if len(w) < 4 * w.shape[1]:
        return np.zeros(w.shape[1])
    for _ in range(SPLITS):
        order = rng.permutation(len(blocks))
        middle = np.clip(np.searchsorted(np.cumsum(blocks.lengths[order]), len(w) / 2) + 1, 1, len(blocks) - 1)
        for half in np.split(order, [middle]):
            rows = ranges(blocks.bounds[half], blocks.bounds[half + 1])[0]
            halves.append(w[sampled(rows, HALF_SAMPLE)])
    found = np.array(list(spread(_counterparts, halves, "Refitting halves")))
    return np.median(abs(np.sum(found[::2] * found[1::2], axis=1)), axis=0)


def _counterparts(w: Array) -> Array:
    """Refit from the data's own axes; return, as unit columns, the new mode nearest each old one."""
    centred = w - w.mean(axis=0)
    # Start from a neutral rotation: from the full fit's, sweeps that stop early would agree with it for no reason.
    white = whitening(centred) @ np.linalg.eigh((centred.T @ centred).astype(float))[1]
    vectors = np.linalg.inv(white @ jade(times(centred, white), max_sweeps=40)[0]).T
    vectors /= np.linalg.norm(vectors, axis=0)
    return vectors[:, abs(vectors).argmax(axis=1)]


def is_gaussian(kurtosis: Array, w: Array, runs: Runs, ordered: bool) -> Array:
    """Whether each mode's excess kurtosis is within what JADE finds in Gaussian noise of the same autocorrelation.

    `kurtosis` and the result have shape (modes,), and the coordinates `w` shape (frames, modes). Frames that are not
    `ordered` count as independent.
    """
    lags = 2 ** np.arange(int(np.log2(max(runs.lengths.max() // 4, 1))) * ordered)
    inflation = 1 + 2 * np.maximum(0.75 * lags, 1) @ autocorrelation(w, runs, lags, 4000) ** 4
    (n, m), long_tailed = w.shape, kurtosis > 0

    def limit(independent: Array | int) -> Array:
        """Sampling noise, plus what one mode gains by pointing at the frame furthest out."""
        standard_error = np.sqrt(24 / independent)
        largest_squared_norm = m + 5 * np.sqrt(m)
        return (3 + 0.8 * np.sqrt(m)) * standard_error + long_tailed * largest_squared_norm**2 / independent

    # A slow two-state mode has few independent frames, and is plainly not Gaussian all the same.
    return abs(kurtosis) < np.maximum(np.minimum(limit(n / inflation), 1), limit(n))
