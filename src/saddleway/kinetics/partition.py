"""Cells grouped in basins, and the kinetics of those basins at any lag."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from saddleway.kinetics.coarse import RateModel, find_cores, find_memberships
from saddleway.kinetics.estimates import FEW_RESAMPLES, Discretisation
from saddleway.kinetics.markov import MarkovModel
from saddleway.kinetics.metastable import split_slowest
from saddleway.kinetics.visits import Visits
from saddleway.metrics import nearest
from saddleway.store import Array

RECROSSING = 0.5
"""In lags. The model averages over a briefer visit, so the direct counts leave it out too."""


@dataclass(frozen=True)
class Partition:
    """Basins, each known by its core. Lags and times are in frames."""

    data: Discretisation
    centres: Array
    """Of the cells."""
    cores: Array
    """The basin whose core each cell is in, or −1."""
    _found: dict[int, tuple[Array, Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, data: Discretisation, centres: Array, basins: Array, lag: int) -> Self:
        """From the basin of each cell."""
        return cls(data, centres, find_cores(data.at(lag).model, basins))

    @property
    def n_basins(self) -> int:
        return int(self.cores.max()) + 1

    def memberships(self, lag: int) -> Array:
        """Of each cell in each basin."""
        return self._at(lag)[0]

    def _at(self, lag: int) -> tuple[Array, Array]:
        """The memberships, and the cores as far as they are connected at this lag."""
        if lag not in self._found:
            model = self.data.at(lag).model
            cores = _within_components(model, self.cores)
            self._found[lag] = find_memberships(model, cores), cores
        return self._found[lag]

    def basins(self, lag: int) -> Array:
        """The likeliest basin of each cell. One from which no core is reached goes with the nearest of the others."""
        memberships = self.memberships(lag)
        known = memberships.any(axis=1) | (self.cores >= 0)
        basins = np.where(self.cores >= 0, self.cores, memberships.argmax(axis=1))
        return np.where(known, basins, basins[known][nearest(self.centres, self.centres[known])[0][:, 0]])

    def rates(self, lag: int) -> RateModel:
        return RateModel.of(self.data.at(lag).model, *self._at(lag))

    def resampled_rates(self, lag: int, n: int | None = None) -> list[RateModel]:
        return [RateModel.of(model, *self._at(lag)) for model in self.data.at(lag).resamples(n)]

    def visits(self, lag: int) -> Visits:
        rows = self.cores.astype(np.int16)[self.data.cells]
        return Visits.of(rows, self.n_basins, self.data.runs, shortest=RECROSSING * lag)

    def lifetimes(self, lag: int) -> Array:
        """In the model or, for a basin that it cannot leave, as counted; never more than the frames spent there."""
        modelled, visits = self.rates(lag).lifetimes, self.visits(lag)
        counted = visits.times / np.maximum(visits.exits.sum(axis=1), 1)
        return np.minimum(np.where(np.isinf(modelled), counted, modelled), visits.times)

    def n_outlasting(self, lag: int, n_lags: float) -> int:
        """How many basins last at least so many lags. The only basin always does."""
        return max(int(np.sum(self.lifetimes(lag) >= n_lags * lag)), 1)

    def timescales(self, lag: int) -> Array:
        """Of the exchange between the basins, slowest first. With one basin, the slowest within it."""
        return self.rates(lag).timescales if self.n_basins > 1 else self.data.at(lag).model.timescales[:1]

    def drift(self, lag: int, n_slowest: int | None = None) -> float:
        """The root mean square of the change in the logarithms of the `timescales` when the lag is doubled.

        It is NaN if the runs are too short for that. Timescales under the lag are left out.
        """
        if 2 * lag > self.data.longest_lag:
            return np.nan
        shorter, longer = self.timescales(lag), self.timescales(2 * lag)
        shorter = shorter[shorter > lag][:n_slowest]
        n = min(len(shorter), len(longer))
        if not n:
            return np.inf if len(shorter) else 0.0
        return float(np.sqrt(np.mean(np.log(longer[:n] / shorter[:n]) ** 2)))

    def noise(self, lag: int) -> float:
        """The standard error of the logarithms of the timescales between the basins, as a root mean square."""
        replicas = np.log([rates.timescales for rates in self.resampled_rates(lag, FEW_RESAMPLES)])
        return float(np.sqrt(replicas.var(axis=0).mean())) if replicas.size else np.inf

    def renumbered(self, order: Array) -> Self:
        """Only the basins in `order`, numbered as there."""
        numbers = np.full(self.n_basins + 1, -1)
        numbers[order] = np.arange(len(order))
        return replace(self, cores=numbers[self.cores])

    def without(self, basin: int, lag: int) -> Self:
        """With one basin shared among its neighbours."""
        others = self.renumbered(np.delete(np.arange(self.n_basins), basin))
        return self.of(self.data, self.centres, others.basins(lag), lag)

    def divided(self, lag: int) -> Self:
        """With one basin more, whether or not a barrier bounds it."""
        return self.of(self.data, self.centres, split_slowest(self.data.at(lag).model.joint, self.basins(lag)), lag)


def _within_components(model: MarkovModel, cores: Array) -> Array:
    """Each core without its cells outside its main component. Components differ from lag to lag."""
    members = (cores == core for core in range(cores.max() + 1))
    homes = np.array([np.bincount(model.component[own], model.stationary[own]).argmax() for own in members])
    return np.where(model.component == homes[cores], cores, -1)
