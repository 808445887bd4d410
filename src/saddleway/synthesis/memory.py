"""Fit an autocorrelation with an AR(2) process plus a slow AR(1) one."""

import numpy as np

from saddleway.store import Array

SLOW_SHARES = (0.04, 0.08, 0.14, 0.2, 0.3, 0.4, 0.55, 0.7)
"""The shares of the variance that are tried for the slow part."""
N_SLOW_TIMES = 9
SHORTEST_SLOW_TIME = 3
"""So many decay times are tried for it, from this many frames to twice the longest lag. The AR(2) part has the rest."""
LARGEST_REFLECTIONS = (0.995, 0.95)
"""The bounds on the AR(2) part's two reflection coefficients. At 1 it would never forget."""


def fit_memory(correlations: Array, lags: Array) -> Array:
    """`Generator.memory`, of shape (states, 4, d), from `correlations` of shape (lags, states, d).

    The `lags` are 1, 2, 4, … frames. The slow part is searched on a grid, and the AR(2) part then matches lags 1 and 2.
    """
    correlations = correlations.astype(np.float32)

    def attempt(slow: float, share: float) -> tuple[Array, Array]:
        one, two = ((correlations[k] - share * slow ** (k + 1)) / (1 - share) for k in (0, 1))
        first = np.clip(one, -LARGEST_REFLECTIONS[0], LARGEST_REFLECTIONS[0])
        second = np.clip((two - first**2) / (1 - first**2), -LARGEST_REFLECTIONS[1], LARGEST_REFLECTIONS[1])
        # With the companion matrix's power as p C + q I, the autocorrelation at that lag is p ρ₁ + q.
        a, b, p, q, error = first * (1 - second), second, 1, 0, 0
        for lag, target in zip(lags.tolist(), correlations, strict=True):
            error = error + np.square((1 - share) * (p * first + q) + share * slow**lag - target)
            p, q = p * p * a + 2 * p * q, p * p * b + q * q
        return np.asarray(error), np.stack(np.broadcast_arrays(first, second, np.float32(slow), np.float32(share)), 1)

    slows = np.exp(-1 / np.geomspace(SHORTEST_SLOW_TIME, 2 * lags[-1], N_SLOW_TIMES)).tolist()
    attempts = [attempt(0.0, 0.0), *(attempt(slow, share) for slow in slows for share in SLOW_SHARES)]
    errors, fits = map(np.array, zip(*attempts, strict=True))
    return np.take_along_axis(fits, errors.argmin(axis=0)[None, :, None], axis=0)[0]
