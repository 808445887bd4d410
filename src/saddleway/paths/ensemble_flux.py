"""The flux of a weighted ensemble into a state, and its interval."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaincinv, stdtrit

from saddleway.io import Ancestry
from saddleway.paths.statistics import Z, effective_count
from saddleway.store import Array

N_BATCHES = 8
"""Iterations are pooled in so many batches. Few and long ones span the memory that walkers inherit."""


@dataclass(frozen=True)
class SteadyFlux:
    """Rates are per frame."""

    flux: float
    """The weight that arrives, over the time of the ensemble."""
    rate: tuple[float, float, float]
    """The same over the time that the weight was last in the state that it leaves, with its 95% interval."""
    middle: int
    """The first iteration of the second half."""
    later_over_earlier: float
    """The ratio of the rates in the two halves of the iterations."""
    is_steady: bool
    """Whether that ratio is within the noise of the batches."""

    @classmethod
    def of(cls, ancestry: Ancestry, rows: Array, waiting: Array, arrivals: Array, families: Array) -> Self:
        """Sum the weights that arrive. The interval is the wider of those from families and from batches.

        Parameters
        ----------
        rows
            A mask of the rows that count.
        waiting
            For each row, its weight if its walker was last in the state that is left, and else 0.
        arrivals, families
            For each event, the row at which it arrives, and its family.
        """
        first, last = ancestry.iteration[rows].min(), ancestry.iteration[rows].max()
        n = int(min(N_BATCHES, last - first + 1))
        batch, weights = (ancestry.iteration - first) * n // (last - first + 1), ancestry.weights[arrivals]
        arrived, waited = np.bincount(batch[arrivals], weights, n), np.bincount(batch[rows], waiting[rows], n)
        rate = arrived.sum() / waited.sum()

        worth = effective_count(np.bincount(families, weights))
        if n > 1:
            variance = np.square(arrived - rate * waited).sum() * n / (n - 1) * (stdtrit(n - 1, 0.975) / Z) ** 2
            worth = max(min(worth, arrived.sum() ** 2 / max(variance, 1e-300)), 1)
        low, high = rate * gammaincinv([worth, worth + 1], [0.025, 0.975]) / worth

        with np.errstate(divide="ignore", invalid="ignore"):
            earlier, later = np.array_split(arrived / waited, [n // 2])
            ratio, steady = 1.0, True
            if n >= 4:
                error = np.sqrt(earlier.var(ddof=1) / len(earlier) + later.var(ddof=1) / len(later))
                ratio = later.mean() / earlier.mean()
                steady = not abs(later.mean() - earlier.mean()) > stdtrit(n - 2, 0.975) * error
        middle = int(ancestry.iteration[rows & (batch >= n // 2)].min())
        return cls(weights.sum() / ancestry.weights[rows].sum(), (rate, low, high), middle, float(ratio), steady)
