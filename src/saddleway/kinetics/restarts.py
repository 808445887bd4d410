"""Adaptive sampling: the cells from which new runs would most reduce the error of a Markov model's answers.

A quantity f(T) has the variance Σ_i v_i / n_i, where n_i steps were seen from cell i, and v_i is the variance of
∂f/∂T_ij over the next cell j (Singhal Hinrichs and Pande 2007). A new run adds steps in every cell that it passes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from saddleway.kinetics.flux import forward_committor
from saddleway.kinetics.markov import Counts, MarkovModel
from saddleway.runs import Runs
from saddleway.store import Array

Quantity = tuple[str, int, int]
"""("passage", from, to) between states, ("timescale", 0, 0) for the slowest, ("share", route, 0) or ("rate", 0, 0)."""


@dataclass(frozen=True)
class Sensitivity:
    """How the errors of some quantities come from the steps out of each cell. A step is one lag."""

    transitions: Array
    """T, of shape (cells, cells)."""
    steps: Array
    """n_i, the independent steps that were seen from each cell."""
    quantities: list[Quantity]
    variances: Array
    """v_i for each quantity; shape (quantities, cells). Their sum is what the restarts reduce."""
    cells: Array
    """The cell of each row."""
    lag: int


class Starts(NamedTuple):
    """Where new runs start, the most useful first."""

    rows: Array
    quantities: Array
    """The index of the quantity that each helps most, or −1 for one that explores."""
    error_left: Array
    """The expected standard error once this run and those before it are made, as a share of the present one."""


def time_sensitivity(cells: Array, runs: Runs, lag: int, centres: Array, cores: Array) -> Sensitivity:
    """Of the passage times between states, so the slowest count most; with one state, of the slowest timescale.

    Parameters
    ----------
    cells
        The cell of each row.
    centres
        Of the cells, in the slow coordinates. Where runs have not passed both ways between two sets of cells, one step
        is supposed between their nearest cells. That step is then the least certain of all.
    cores
        The state whose core each cell is in, or −1.
    """
    steps = Counts.of(cells, len(centres), runs, lag).matrix / lag
    model = MarkovModel.estimate(steps, lag)
    if model.component.any():
        steps = steps + _missing_links(model.component, centres)
        model = MarkovModel.estimate(steps, lag)
    chain, quantities, variances = model.transitions, [], []
    n_states = cores.max() + 1
    if n_states == 1:
        slowest = model.spectrum[1][:, 0]
        variance = np.square(model.stationary * slowest) * step_variance(chain, slowest)
        return Sensitivity(chain, steps.sum(axis=1), [("timescale", 0, 0)], variance[None], cells, lag)
    for target in range(n_states):
        free = cores != target
        visits = np.zeros(chain.shape)  # the expected steps from each cell, before the target is reached
        visits[np.ix_(free, free)] = np.linalg.inv(np.eye(free.sum()) - chain[np.ix_(free, free)])
        noise = step_variance(chain, visits.sum(axis=1))
        for source in np.delete(np.arange(n_states), target):
            start = model.stationary * (cores == source)
            quantities.append(("passage", int(source), target))
            variances.append(np.square(start @ visits / start.sum()) * noise)
    return Sensitivity(chain, steps.sum(axis=1), quantities, np.array(variances), cells, lag)


def share_sensitivity(cells: Array, runs: Runs, lag: int, route_flux: Array) -> Sensitivity:
    """Of the routes' shares of the reactive flux from cell 0 to cell 1; with one route, of that flux.

    The flux changes with T_ij by π_i (1 − q_i) q_j, where q is the committor. The change goes to the routes of
    whichever of the two cells is nearer the barrier.

    Parameters
    ----------
    route_flux
        How the paths through each cell divide among the routes, in any unit, of shape (cells, routes). The first row
        has the routes' shares, which also stand for a row of zeros.
    """
    n_cells, n_routes = route_flux.shape
    steps = Counts.of(cells, n_cells, runs, lag).matrix / lag
    model = MarkovModel.estimate(steps, lag)
    if model.component[0] != model.component[1]:  # runs that only go one way give no equilibrium
        model = MarkovModel.estimate(steps + steps.T, lag)
    chain, committor = model.transitions, np.nan_to_num(forward_committor(model.joint, 0, 1))
    weights = np.square(model.stationary * (1 - committor))
    if n_routes == 1:
        variance = weights * step_variance(chain, committor)
        return Sensitivity(chain, steps.sum(axis=1), [("rate", 0, 0)], variance[None], cells, lag)
    mixtures = np.where(route_flux.any(axis=1, keepdims=True), route_flux, route_flux[0])
    mixtures = mixtures / mixtures.sum(axis=1, keepdims=True)
    offsets, index = abs(committor - 0.5), np.arange(n_cells)
    deciding = np.where(offsets < offsets[:, None], index, index[:, None])
    variances = [weights * step_variance(chain, committor * (own[deciding] - own[0])) for own in mixtures.T]
    quantities = [("share", route, 0) for route in range(n_routes)]
    return Sensitivity(chain, steps.sum(axis=1), quantities, np.array(variances), cells, lag)


def step_variance(transitions: Array, values: Array) -> Array:
    """For each cell, the variance over its next step of `values`, which are of each next cell or of each pair."""
    means = np.sum(transitions * values, axis=1, keepdims=True)
    return np.sum(transitions * np.square(values - means), axis=1)


def _missing_links(component: Array, centres: Array) -> Array:
    """One step each way along the shortest links that join all components, as a matrix of counts."""
    apart = component[:, None] != component
    tree = minimum_spanning_tree(1 + apart * (1 + cdist(centres, centres))).toarray() * apart > 0
    return (tree | tree.T).astype(float)


@dataclass(frozen=True, kw_only=True)
class RestartChoice:
    """Chooses starts one at a time, each the best given the runs that are planned before it.

    Parameters
    ----------
    run_lags
        The default length of a new run, in lags. The model needs several lags to test itself; a much longer run spends
        its time in the basin that it falls into.
    exploring
        This share of the runs starts in the least visited cells, since a model cannot ask for a state that it lacks.
    """

    run_lags: int = 25
    exploring: float = 0.2
    seed: int = 0

    def choose(self, sensitivity: Sensitivity, n_runs: int, n_frames: int) -> Starts:
        """The starts of `n_runs` runs of `n_frames` each."""
        added = expected_steps(sensitivity.transitions, n_frames // sensitivity.lag)
        seen = sensitivity.steps > 0
        variances, total = sensitivity.variances, sensitivity.variances.sum(axis=0) + 1e-300
        steps = sensitivity.steps + 1.0  # a cell that was never left has a finite error too
        present, chosen = np.sum(total / steps), []
        for run in range(n_runs):
            if int((run + 1) * self.exploring) > int(run * self.exploring):
                cell, quantity = np.where(seen, steps, np.inf).argmin(), -1
            else:
                cell = np.where(seen, (total / (steps + added)).sum(axis=1), np.inf).argmin()
                quantity = int(np.argmax(variances @ (1 / steps - 1 / (steps + added[cell]))))
            steps = steps + added[cell]
            chosen.append((cell, quantity, np.sqrt(np.sum(total / steps) / present)))
        starts, quantities, error_left = map(np.array, zip(*chosen, strict=True))
        return Starts(self.draw_rows(sensitivity.cells, starts), quantities, error_left)

    def draw_rows(self, cells: Array, chosen: Array) -> Array:
        """A random row of each chosen cell. None is taken twice until its cell has no other."""
        rows, rng = np.zeros(len(chosen), int), np.random.default_rng(self.seed)
        for cell in np.unique(chosen):
            rows[chosen == cell] = np.resize(rng.permutation(np.flatnonzero(cells == cell)), np.sum(chosen == cell))
        return rows


def expected_steps(transitions: Array, n_steps: int) -> Array:
    """I + T + … + T^(n − 1): the steps from the cell of each column, in a run that starts in the cell of a row."""
    n = len(transitions)
    summing = np.block([[transitions, np.eye(n)], [np.zeros((n, n)), np.eye(n)]])
    return np.linalg.matrix_power(summing, n_steps)[:n, n:]
