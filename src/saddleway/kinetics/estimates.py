"""Markov models of one discretisation at any lag, each estimated and resampled once."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from saddleway.kinetics.markov import Counts, MarkovModel, implied_timescales
from saddleway.kinetics.resampling import Resampling
from saddleway.runs import Runs
from saddleway.store import Array

FEW_RESAMPLES = 24
"""They give a standard error to 15%, which is enough for a test or an error bar."""


@dataclass(frozen=True)
class Estimate:
    """The Markov model at one lag, with its counts and its resamples."""

    counts: Counts
    resampling: Resampling
    _resamples: list[MarkovModel] = field(default_factory=list)

    @cached_property
    def model(self) -> MarkovModel:
        return MarkovModel.estimate(self.counts.matrix, self.counts.lag)

    def resamples(self, n: int | None = None) -> list[MarkovModel]:
        """The models of the first `n` resamples, or of all."""
        wanted = self.resampling.replace(weights=self.resampling.weights[len(self._resamples) : n])
        self._resamples.extend(self.model.resamples(self.counts, wanted))
        return list(islice(self._resamples, n))

    def resampled_timescales(self, n: int) -> Array:
        """The `n` slowest timescales in a few resamples, from the Rayleigh quotients of the model's eigenvectors."""
        vectors, values = self.model.spectrum[1][:, :n], []
        member = self.model.component[:, None] == np.arange(self.model.component.max() + 1)
        for model in self.resamples(FEW_RESAMPLES):
            weights = member.T * model.stationary
            centred = vectors - member @ (weights @ vectors / weights.sum(axis=1, keepdims=True))
            values.append(np.sum(centred * (model.joint @ centred), axis=0) / (model.stationary @ centred**2))
        return implied_timescales(np.array(values), self.model.lag)


@dataclass(frozen=True)
class Discretisation:
    """The cell of every frame of some runs."""

    cells: Array
    n_cells: int
    runs: Runs
    resampling: Resampling
    _estimates: dict[int, Estimate] = field(default_factory=dict)

    def at(self, lag: int) -> Estimate:
        """The estimate at a lag in frames."""
        if lag not in self._estimates:
            counts = Counts.of(self.cells, self.n_cells, self.runs, lag, self.resampling.blocks)
            self._estimates[lag] = Estimate(counts, self.resampling)
        return self._estimates[lag]

    @property
    def longest_lag(self) -> int:
        """Half of a typical run. Longer lags leave out most of the data."""
        return max(int(self.runs.typical_length / 2), 1)
