"""The kinetic model, and the estimator that makes it from features with nothing to tune."""

from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from saddleway.errors import require
from saddleway.features.base import Features
from saddleway.kinetics.cells import Cells, assign_cells
from saddleway.kinetics.coarse import RateModel, find_cores, find_memberships
from saddleway.kinetics.estimates import Discretisation, Estimate
from saddleway.kinetics.lag import LagChoice
from saddleway.kinetics.markov import MarkovModel
from saddleway.kinetics.metastable import BarrierSearch, split_slowest
from saddleway.kinetics.resampling import Resampling
from saddleway.kinetics.slow import TICA, SlowCoordinates
from saddleway.kinetics.times import Evidence, StateKinetics
from saddleway.kinetics.validation import ChapmanKolmogorov, ImpliedTimescales
from saddleway.kinetics.visits import Visits
from saddleway.metrics import nearest
from saddleway.runs import Runs
from saddleway.store import Array, Record

RECROSSING = 0.5
"""In lags. The model averages over a briefer visit, so the direct counts leave it out too."""
FEWEST_PAIRS = 20
"""Fewer pairs of consecutive frames than this give no model at all."""


class KineticModel(Record):
    """Slow coordinates, cells, a reversible Markov model and its metastable states. Times are in frames.

    States are numbered from 0 by falling population.
    """

    slow: SlowCoordinates
    centres: Array
    """Of the cells, in the slow coordinates."""
    cells: Array
    """The cell of each row."""
    markov: MarkovModel
    cell_states: Array
    """The state of each cell."""
    cell_cores: Array
    """The state whose core each cell is in, or −1."""
    memberships: Array
    """The probability that each cell next reaches each state's core, of shape (cells, states)."""
    kinetics: StateKinetics
    timescales: ImpliedTimescales
    drift: float
    """How much the slowest timescales grow when the lag is doubled, as a logarithm; NaN if the runs cannot show it."""
    chapman_kolmogorov: ChapmanKolmogorov
    resampling: Resampling
    resampled_stationary: Array
    """The equilibrium of the cells in each resample, of shape (resamples, cells)."""
    conclusive: bool
    """False if the runs are too short to tell how many states there are, or anything of the passages between them."""
    settings: dict[str, Any]
    """The fields of the `MarkovStateModel` that made it."""

    @property
    def n_states(self) -> int:
        return self.memberships.shape[1]

    @property
    def lag(self) -> int:
        return self.markov.lag

    @cached_property
    def labels(self) -> Array:
        """The state of each row."""
        return self.cell_states.astype(np.int16)[self.cells]

    @cached_property
    def cores(self) -> Array:
        """The state whose core each row is in, or −1."""
        return self.cell_cores.astype(np.int16)[self.cells]

    @property
    def is_level(self) -> bool:
        """Whether the timescales have levelled off at the model's lag."""
        return bool(abs(self.drift) < self.settings["lag_choice"]["level_drift"])

    @property
    def is_markovian(self) -> bool:
        """Whether the model passes the Chapman-Kolmogorov test."""
        return bool(self.chapman_kolmogorov.excess.max() <= self.settings["largest_misprediction"])

    def assign(self, frames: Array) -> Array:
        """The state of each of a block of new frames."""
        return self.cell_states[assign_cells(self.slow.transform(frames), self.centres)]


@dataclass(frozen=True, kw_only=True)
class MarkovStateModel:
    """Estimates a `KineticModel`.

    Parameters
    ----------
    lag
        In frames. By default `lag_choice` decides.
    n_states
        By default, as many as `barriers` finds and the lag resolves.
    shortest_lifetime
        In lags. A briefer state is not resolved by the model, and joins its neighbours.
    most_states
        Beyond this the briefest states join their neighbours, since each needs several cells.
    between_states
        A cell whose highest membership is under this lies between states.
    fewest_relaxations
        Runs show that there is only one state if they last so many times their slowest timescale. A random walk that
        has not yet met a wall lasts 5 to 30 times its own.
    largest_misprediction
        In the Chapman-Kolmogorov test, how far a predicted probability may lie outside the interval of the observed
        one. With enough data every model of a molecule would fail a test that allowed nothing.
    n_resamples
        They give a standard error to 7%.

    Examples
    --------
    >>> from saddleway.features import array_features
    >>> rng = np.random.default_rng(0)
    >>> side = np.cumsum(rng.random(50_000) < 0.01) % 2  # a switch once in 100 frames
    >>> model = MarkovStateModel().fit(array_features(side + rng.normal(0, 0.1, len(side))))
    >>> model.kinetics.lifetimes[0].round(-2)
    array([100., 100.])
    """

    lag: int | None = None
    n_states: int | None = None
    shortest_lifetime: float = 3.0
    most_states: int = 20
    between_states: float = 0.9
    fewest_relaxations: float = 50.0
    largest_misprediction: float = 0.05
    n_resamples: int = 100
    seed: int = 0
    tica: TICA = field(default_factory=TICA)
    cells: Cells = field(default_factory=Cells)
    barriers: BarrierSearch = field(default_factory=BarrierSearch)
    lag_choice: LagChoice = field(default_factory=LagChoice)
    evidence: Evidence = field(default_factory=Evidence)

    def fit(self, features: Features) -> KineticModel:
        """The model of features whose frames follow one another in time."""
        runs = features.runs
        require(can_model(runs), f"A kinetic model needs at least {FEWEST_PAIRS} pairs of consecutive frames.")
        require(
            self.lag is None or 1 <= self.lag <= max(runs.lengths.max() // 2, 1),
            f"The lag is {self.lag} frames; it must be from 1 to half of the longest run, {runs.lengths.max() // 2:,}.",
        )
        require(
            self.n_states is None or 1 <= self.n_states <= self.most_states,
            f"--states must be from 1 to {self.most_states}, not {self.n_states}.",
        )
        slow = self.tica.fit(features)
        centres, cells, mixing_lag = self.cells.fit(
            features.source.collect(slow.transform, "Slow coordinates"), runs, self.seed
        )
        data = Discretisation(cells, len(centres), runs, Resampling.of(runs, self.n_resamples, self.seed))

        basins = self.barriers.fit(data.at(mixing_lag))

        @cache
        def n_resolved(lag: int) -> int:
            lifetimes = _lifetimes(data, lag, find_cores(data.at(lag).model, basins))
            return int(np.sum(lifetimes >= self.shortest_lifetime * lag))

        lag = self.lag or self.lag_choice.choose(data, mixing_lag, basins.max(), n_resolved)
        estimate = data.at(lag)
        cores = find_cores(estimate.model, self._resolve(data, lag, basins, centres))
        cores = self._by_population(estimate, cores)
        memberships = find_memberships(estimate.model, cores)
        other_lag = data.at(lag // 2 or min(2, data.longest_lag)).model
        drift = self.lag_choice.drift(data, lag, cores.max())
        starts = memberships[cells[runs.bounds[:-1]]].max(axis=1)
        kinetics = self.evidence.weigh(
            RateModel.of(estimate.model, memberships),
            [RateModel.of(model, memberships) for model in estimate.resamples()],
            _rates_of(other_lag, cores),
            drift,
            _visits(data, lag, cores),
            data.resampling,
            barrier_starts=int(np.sum((starts > 0) & (starts < self.between_states))),
        )
        tested = self.lag_choice.tested(data, lag)
        return KineticModel(
            slow,
            centres,
            cells,
            estimate.model,
            _cell_states(memberships, cores, centres),
            cores,
            memberships,
            kinetics,
            ImpliedTimescales.of([data.at(own) for own in tested], max(cores.max() + 1, 3)),
            drift,
            ChapmanKolmogorov.of([data.at(own) for own in tested if own >= lag], memberships),
            data.resampling,
            np.array([model.stationary for model in estimate.resamples()], np.float32),
            self._is_conclusive(data, estimate.model, kinetics),
            asdict(self),
        )

    def _by_population(self, estimate: Estimate, cores: Array) -> Array:
        """The cores, renumbered by falling population; or by frames, where the runs do not join up."""
        model = estimate.model
        joined = model.stationary[model.component > 0].sum() <= self.evidence.largest_outside
        weights = model.stationary if joined else estimate.counts.matrix.sum(axis=1)
        order = np.argsort(-(weights @ find_memberships(model, cores)), kind="stable")
        return np.r_[np.argsort(order), -1][cores]

    def _is_conclusive(self, data: Discretisation, model: MarkovModel, kinetics: StateKinetics) -> bool:
        """Several states need a passage time. One state needs runs that have crossed and recrossed all of it."""
        if len(kinetics.exits) > 1:
            return bool(np.isfinite(kinetics.passage_times[0]).any())
        outside = np.mean(model.component[data.cells] > 0)
        relaxations = data.runs.n_frames / max(model.timescales.max(initial=0), model.lag)
        return bool(outside <= self.evidence.largest_outside and relaxations >= self.fewest_relaxations)

    def _resolve(self, data: Discretisation, lag: int, basins: Array, centres: Array) -> Array:
        """The basins that remain once those too brief for the lag have joined others, or as many as were asked for."""
        model = data.at(lag).model
        while basins.max() > 0:
            cores = find_cores(model, basins)
            lifetimes = _lifetimes(data, lag, cores)
            too_many = len(lifetimes) > (self.n_states or self.most_states)
            if not (too_many or (self.n_states is None and lifetimes.min() < self.shortest_lifetime * lag)):
                break
            dropped = lifetimes.argmin()
            cores = np.where(cores == dropped, -1, cores - (cores > dropped))
            basins = _cell_states(find_memberships(model, cores), cores, centres)
        require(
            (self.n_states or 1) <= len(centres) // 2,
            f"These runs can be divided into at most {len(centres) // 2} states.",
        )
        while basins.max() + 1 < (self.n_states or 1):
            basins = split_slowest(model.joint, basins)
        return basins


def can_model(runs: Runs) -> bool:
    """Whether the runs have enough consecutive frames for `MarkovStateModel.fit`."""
    return runs.n_frames - len(runs) >= FEWEST_PAIRS


def _rates_of(model: MarkovModel, cores: Array) -> RateModel:
    """The rates between cores that were found with another model, whose components may differ."""
    homes = [
        np.bincount(model.component[cores == k], model.stationary[cores == k]).argmax() for k in range(cores.max() + 1)
    ]
    cores = np.where(model.component == np.array(homes)[cores], cores, -1)
    return RateModel.of(model, find_memberships(model, cores))


def _visits(data: Discretisation, lag: int, cores: Array) -> Visits:
    return Visits.of(cores.astype(np.int16)[data.cells], cores.max() + 1, data.runs, shortest=RECROSSING * lag)


def _lifetimes(data: Discretisation, lag: int, cores: Array) -> Array:
    """In the model; but at most the frames that the runs spend in a state, per visit that they end."""
    visits = _visits(data, lag, cores)
    modelled = _rates_of(data.at(lag).model, cores).lifetimes
    return np.minimum(
        np.where(np.isinf(modelled), visits.times / np.maximum(visits.exits.sum(axis=1), 1), modelled), visits.times
    )


def _cell_states(memberships: Array, cores: Array, centres: Array) -> Array:
    """The likeliest state of each cell. One from which the model reaches no core goes with the nearest that does."""
    states, known = np.where(cores >= 0, cores, memberships.argmax(axis=1)), memberships.any(axis=1)
    return np.where(known, states, states[known][nearest(centres, centres[known])[0][:, 0]])
