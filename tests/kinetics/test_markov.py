import numpy as np
import pytest
from deeptime.markov.msm import MaximumLikelihoodMSM
from hypothesis import given, settings
from hypothesis import strategies as st

from saddleway.kinetics import Counts, MarkovModel, Resampling, assign_cells, kmeans
from saddleway.runs import Runs


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 8), st.integers(0, 99))
def test_counts_equal_a_loop(lengths, lag, seed):
    rng, runs = np.random.default_rng(seed), Runs.of(lengths)
    cells, weights = rng.integers(-1, 4, runs.n_frames), rng.random(runs.n_frames)
    expected = np.zeros((4, 4))
    for own, weight in zip(runs.split(cells), runs.split(weights), strict=True):
        for t in range(len(own) - lag):
            if min(own[t], own[t + lag]) >= 0:
                expected[own[t], own[t + lag]] += weight[t]
    for blocks in (None, Resampling.of(runs).blocks):
        assert np.allclose(Counts.of(cells, 4, runs, lag, blocks, weights).matrix, expected)


@pytest.mark.parametrize("seed", range(6))
def test_estimate_equals_deeptime_far_from_equilibrium(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.lognormal(0, 2, (12, 12))) * (rng.random((12, 12)) < 0.4) + np.roll(np.eye(12), 1, axis=1)
    counts += np.diag(rng.integers(0, 3000, 12))
    ours = MarkovModel.estimate(counts, 1)
    theirs = MaximumLikelihoodMSM(reversible=True, maxerr=1e-13, maxiter=10**8).fit_fetch(counts)
    assert np.allclose(ours.transitions, theirs.transition_matrix, atol=1e-7)
    assert np.allclose(ours.stationary, theirs.stationary_distribution, rtol=1e-4)
    assert np.allclose(ours.timescales[:3], theirs.timescales(3), rtol=1e-4)


def test_sets_that_do_not_exchange_both_ways_keep_their_own_chains():
    counts = np.array([[90.0, 10, 5, 0, 0], [30, 70, 0, 0, 0], [0, 0, 8, 2, 0], [0, 0, 2, 8, 1], [0, 0, 0, 0, 0]])
    model = MarkovModel.estimate(counts, 1)
    assert model.component.tolist() == [0, 0, 1, 1, 2]
    assert np.allclose(model.transitions[:2, :2], [[0.9, 0.1], [0.3, 0.7]])
    assert np.allclose(model.spectrum[0], [0.6, 0.6])


def test_intervals_cover_a_known_rate():
    runs, covered = Runs.of([2000] * 3), 0
    for seed in range(200):
        events = np.flatnonzero(np.random.default_rng(seed).random(runs.n_frames) < 0.005)
        resampling = Resampling.of(runs, seed=seed)
        low, high = resampling.interval(np.array([len(events)]), resampling.totals(events, 0 * events, 1))
        covered += low[0] < 30 < high[0]
    assert 180 <= covered <= 198


def test_a_rare_distant_cluster_gets_a_cell():
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    points[5000:5040] += 12
    cells = assign_cells(points, kmeans(points, 50))
    assert not set(cells[5000:5040]) & set(np.delete(cells, np.s_[5000:5040]))
