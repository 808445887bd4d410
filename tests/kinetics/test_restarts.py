import numpy as np
import pytest

from saddleway.kinetics.restarts import RestartChoice, expected_steps, share_sensitivity, time_sensitivity
from saddleway.runs import Runs

N = 15
LINE = np.arange(N, dtype=float)[:, None]
TWO_CORES = np.select([LINE[:, 0] < 3, LINE[:, 0] > 11], [0, 1], -1)


def counts_of(weights, links, total):
    """The expected counts of a Metropolis walk at equilibrium."""
    joint = np.minimum.outer(weights, weights) * links / 3
    joint += np.diag(weights - joint.sum(axis=1))
    return (total * joint / joint.sum()).round().astype(int)


def double_well(barrier=4.0, total=2e5):
    return counts_of(np.exp(-barrier * np.exp(-np.square(LINE[:, 0] - 7) / 8)), abs(LINE - LINE.T) == 1, total)


def as_runs(counts):
    """Cells, runs of two frames and a lag that give these counts."""
    pairs = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0)
    return pairs.ravel(), Runs(2 * np.arange(len(pairs) + 1)), 1


def redrawn(counts, n=1000):
    """Transition matrices from as many new steps out of each cell."""
    steps = counts.sum(axis=1)
    return np.random.default_rng(0).multinomial(steps, counts / steps[:, None], (n, len(steps))) / steps[:, None]


def test_the_predicted_variance_of_a_passage_time_is_that_of_redrawn_counts():
    counts = double_well()
    found = time_sensitivity(*as_runs(counts), LINE, TWO_CORES)
    times = np.linalg.inv(np.eye(12) - redrawn(counts)[:, :12, :12]).sum(axis=2)[:, :3]
    predicted = found.variances[found.quantities.index(("passage", 0, 1))] @ (1 / found.steps)
    assert predicted == pytest.approx(np.average(times, 1, counts.sum(axis=1)[:3]).var(), rel=0.15)


def test_with_one_state_the_variance_is_that_of_the_slowest_eigenvalue():
    counts = double_well(barrier=1)
    found = time_sensitivity(*as_runs(counts), LINE, np.zeros(N, int))
    seconds = np.sort(np.linalg.eigvals(redrawn(counts)).real)[:, -2]
    assert found.variances[0] @ (1 / found.steps) == pytest.approx(seconds.var(), rel=0.15)


def test_the_predicted_variance_of_a_share_is_that_of_redrawn_counts():
    links = np.zeros((8, 8))
    links[[0, 2, 3, 4, 0, 5, 6, 7], [2, 3, 4, 1, 5, 6, 7, 1]] = 1  # two channels from cell 0 to cell 1
    counts = counts_of(np.exp(-np.array([0, 0, 2, 3, 2, 2, 4, 2])), links + links.T, 2e5)

    def share(chain):
        flux = chain[0, 2:] * np.linalg.solve(np.eye(6) - chain[2:, 2:], chain[2:, 1])
        return flux[0] / flux.sum()

    shares = np.array([share(chain) for chain in redrawn(counts)])
    route_flux = np.array([[shares.mean(), 1 - shares.mean()]] * 2 + [[1, 0]] * 3 + [[0, 1]] * 3)
    found, flux = share_sensitivity(*as_runs(counts), route_flux), 0
    for channel in ([0, 2, 3, 4, 1], [0, 5, 6, 7, 1]):
        flux += 1 / np.sum(counts.sum() / counts[channel[:-1], channel[1:]])
    assert found.variances[0] @ (1 / found.steps) / flux**2 == pytest.approx(shares.var(), rel=0.15)


def test_runs_start_on_the_barrier_and_each_lowers_the_error():
    found = time_sensitivity(*as_runs(double_well(total=2e4)), LINE, TWO_CORES)
    starts = RestartChoice().choose(found, 20, 10)
    assert (abs(found.cells[starts.rows] - 7) <= 2).all() and len(set(starts.rows)) == 20
    assert (np.diff(np.r_[1, starts.error_left]) < 0).all() and np.sum(starts.quantities < 0) == 4


def test_states_that_no_run_joins_are_restarted_where_they_are_nearest():
    counts = double_well(barrier=0, total=2e4)
    counts[4, 5] = counts[5, 4] = 0
    found = time_sensitivity(*as_runs(counts), LINE + 3 * (LINE > 4), TWO_CORES)
    assert set(found.cells[RestartChoice(exploring=0).choose(found, 10, 5).rows]) <= {4, 5}


def test_expected_steps_are_the_sum_of_the_powers():
    chain = np.random.default_rng(0).dirichlet(np.ones(5), 5)
    np.testing.assert_allclose(expected_steps(chain, 7), sum(np.linalg.matrix_power(chain, k) for k in range(7)))
