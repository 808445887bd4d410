"""The same states under several conditions, such as a wild type and its mutants."""

import numpy as np
from scipy.special import logit

from saddleway.kinetics.estimates import Discretisation
from saddleway.kinetics.estimator import MarkovStateModel
from saddleway.kinetics.model import KineticModel
from saddleway.kinetics.partition import Partition
from saddleway.kinetics.resampling import Resampling
from saddleway.kinetics.reweighted import weighted_populations
from saddleway.runs import Runs
from saddleway.store import Array


def within_runs(
    model: KineticModel, runs: Runs, chosen: Array, weights: Array | None, seed: int
) -> tuple[Array, Array]:
    """The populations and lifetimes of a model's states in the `chosen` runs alone, each as (estimate, low, high).

    The cells, the cores and the lag are the model's, and the transition matrix is estimated anew. A state that these
    runs never visit has NaN.
    """
    rows, own = np.repeat(chosen, runs.lengths), Runs.of(runs.lengths[chosen])
    resampling, found = Resampling.of(own, seed=seed), np.full((2, 3, model.n_states), np.nan)
    visited = np.unique(model.cores[rows][model.cores[rows] >= 0])
    if weights is not None:
        found[0][:, visited] = weighted_populations(model.labels[rows], model.n_states, weights[rows], resampling)[
            :, visited
        ]
    elif len(visited):
        data = Discretisation(model.cells[rows], len(model.centres), own, resampling)
        partition = Partition(data, model.centres, model.cell_cores).renumbered(visited)
        kinetics = MarkovStateModel().kinetics(partition, model.lag)
        found[:, :, visited] = kinetics.populations, kinetics.lifetimes
        if len(visited) < min(
            2, model.n_states
        ):  # runs that never leave one state do not show that it is the stable one
            found[0] = np.nan
    return found[0], found[1]


def difference(first: Array, second: Array) -> Array:
    """`second` − `first` of independent values, each as (estimate, low, high), by Newcombe's (1998) limits."""
    change = second[0] - first[0]
    below = np.hypot(second[0] - second[1], first[2] - first[0])
    above = np.hypot(second[2] - second[0], first[0] - first[1])
    return np.array([change, change - below, change + above])


def free_energies(populations: Array) -> Array:
    """Of each state against all the others together, in kT, from populations as (estimate, low, high)."""
    with np.errstate(divide="ignore"):
        return np.where((populations[0] > 0) & (populations[0] < 1), -logit(populations[[0, 2, 1]]), np.nan)
