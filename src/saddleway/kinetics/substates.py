"""Populations and kinetics of any partition of the frames, such as the substates, by the kinetic model's estimators."""

import numpy as np

from saddleway.kinetics.coarse import RateModel
from saddleway.kinetics.markov import Counts, MarkovModel
from saddleway.kinetics.model import KineticModel
from saddleway.kinetics.resampling import Resampling
from saddleway.kinetics.reweighted import weighted_populations
from saddleway.kinetics.times import Evidence
from saddleway.metrics import contingency
from saddleway.runs import Runs
from saddleway.store import Array


def shares_in_states(labels: Array, n: int, model: KineticModel, weights: Array | None = None) -> Array:
    """The share of each substate's frames, or of their `weights`, in each metastable state; shape (n, states)."""
    table = contingency(labels, n, model.labels, model.n_states, weights)
    return table / np.maximum(table.sum(axis=1, keepdims=True), 1e-300)


def populations(
    labels: Array, n: int, resampling: Resampling, model: KineticModel | None, weights: Array | None = None
) -> Array:
    """Each substate's population with its interval, as (estimate, low, high).

    They are at the model's equilibrium if the runs determine that, and otherwise shares of the frames, or
    of the `weights` of biased frames.
    """
    if weights is not None:
        return weighted_populations(labels, n, weights, resampling)
    rows = np.arange(len(labels))
    shares = np.vstack([np.bincount(labels, minlength=n), resampling.totals(rows, labels, n)])
    if model and model.conclusive and np.isfinite(model.kinetics.populations).all():
        n_cells = len(model.centres)
        table = contingency(model.cells, n_cells, labels, n)
        mixtures = table / table.sum(axis=1, keepdims=True)
        observed = np.vstack([table.sum(axis=1), resampling.totals(rows, model.cells, n_cells)])
        equilibrium = np.vstack([model.markov.stationary, model.resampled_stationary])
        shares = shares * (equilibrium @ mixtures) / np.maximum(observed @ mixtures, 1e-300)
    shares = shares / shares.sum(axis=1, keepdims=True)
    return np.array([shares[0], *resampling.interval(shares[0], shares[1:], "logit")])


def kinetics(labels: Array, n: int, runs: Runs, lag: int, model: KineticModel | None) -> tuple[Array, Array, Array]:
    """Lifetimes (n,), rates (n, n) and mean first-passage times (n, n) of substates, in frames.

    A time is NaN if the runs are too short to have seen it a few times over, and a lifetime also if it is under the
    lag. Substates are shapes, not basins, so a chain of them forgets too fast: no passage between two states is given
    as quicker than the kinetic `model` has it, or at all where that does not determine it.
    """
    counts = Counts.of(labels, n, runs, lag).matrix
    chain, fewest = MarkovModel.estimate(counts, lag), Evidence().fewest_passages
    found, frames = RateModel.of(chain), np.bincount(labels, minlength=n)
    lifetimes, passages = found.lifetimes, found.passage_times
    jumps = chain.transitions * ~np.eye(n, dtype=bool)
    rates = jumps / np.maximum(jumps.sum(axis=1, keepdims=True), 1e-300) / lifetimes[:, None]
    observed = np.bincount(found.group, frames)[found.group] * np.ones((n, 1))
    if model:
        state = shares_in_states(labels, n, model).argmax(axis=1)
        alike, between = state[:, None] == state, model.kinetics.passage_times[0][np.ix_(state, state)]
        observed = np.where(alike, np.minimum(observed, np.bincount(state, frames)[state]), observed)
        passages = np.where(alike, passages, np.maximum(passages, between))
    passages = np.where(observed >= fewest * (passages + passages.T), passages, np.nan)
    return np.where((lifetimes >= lag) & (frames >= fewest * lifetimes), lifetimes, np.nan), rates, passages
