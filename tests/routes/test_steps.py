import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from saddleway.routes import END, START, find_clusters, find_crossings, statistics
from saddleway.routes.events import nearest_core
from saddleway.routes.hidden import _likeliest_path
from saddleway.routes.places import transition_probabilities
from saddleway.routes.published import merge_nodes, nested_chains
from saddleway.runs import Runs

run_lists = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=25), min_size=1, max_size=4)


@given(run_lists)
def test_crossings_equal_a_frame_by_frame_scan(lists):
    expected, behind, row = [], [], 0
    for run in lists:
        state = arrived = last = 0
        for core in run:
            if core and core != state:
                expected += [(arrived, last, row + 1, int(core == START))] * bool(state)
                state, arrived = core, row
            last, row = row if core else last, row + 1
            behind.append(state)
    cores, runs = np.concatenate(lists), Runs.of(map(len, lists))
    found = find_crossings(cores, runs)
    assert list(zip(found.arrived, found.start, found.stop, found.direction, strict=True)) == expected
    assert nearest_core(cores, runs, ahead=False).tolist() == behind


@given(run_lists)
def test_transitions_never_span_two_runs(lists):
    counts = np.zeros((3, 3))
    for a, b in itertools.chain(*map(itertools.pairwise, lists)):
        counts[a, b] += 1
    found = transition_probabilities(np.concatenate(lists), Runs.of(map(len, lists)), 3)
    np.testing.assert_allclose(found * counts.sum(axis=1, keepdims=True), counts)


@given(st.integers(0, 999))
def test_the_likeliest_path_is_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    scores, stay, switch = rng.normal(size=(6, 3)).astype("f4"), -rng.random(3), -1 - rng.random(3)

    def total(path):
        return scores[range(6), path].sum() + sum(stay[a] if a == b else switch[a] for a, b in itertools.pairwise(path))

    found = _likeliest_path(scores, np.zeros((3, 3), "f4"), np.zeros(6, "i1"), np.zeros(6, bool), stay, switch)
    assert tuple(found) == max(itertools.product(range(3), repeat=6), key=total)


@pytest.mark.parametrize("draw", ["normal", "exponential", "laplace"])
def test_one_blob_of_any_shape_is_one_cluster(draw):
    rng = np.random.default_rng(0)
    assert all(len(find_clusters(getattr(rng, draw)(size=(300, d)) * rng.random(d), 0, 5)) == 1 for d in (2, 8, 32))


def test_a_rare_cluster_is_found_beside_two_large_ones():
    truth = np.repeat([0, 1, 2], [300, 180, 15])
    points = np.random.default_rng(0).normal(size=(len(truth), 20)) + 7 * np.eye(20)[truth]
    assert np.mean(find_clusters(points, 0, 5).classify(points) == truth) > 0.99


def test_share_intervals_are_wilsons_and_widen_where_runs_disagree():
    routes, rng = np.repeat([0, 1], [150, 50]), np.random.default_rng(0)
    share, low, high = statistics.route_shares(routes, 2, np.ones(200), np.zeros(200, int), np.zeros(2), rng)
    assert (share[1], low[1], high[1]) == pytest.approx(
        (0.25, *binomtest(50, 200).proportion_ci(method="wilson")), abs=1e-3
    )
    _, wide_low, wide_high = statistics.route_shares(routes, 2, np.ones(200), np.arange(200) // 10, np.zeros(2), rng)
    assert wide_high[1] - wide_low[1] > 2.5 * (high[1] - low[1])


def test_rate_intervals_cover_the_true_rate():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        run = np.repeat(np.arange(10), rng.poisson(2, 10))
        _, low, high = statistics.rate(np.ones(len(run)), run, np.full(10, 100.0), rng)
        covered.append(low <= 0.02 <= high)
    assert 0.93 <= np.mean(covered) < 1


def test_nodes_merge_by_their_native_contacts_and_nested_sets_share_a_route():
    formed = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0], [1, 0, 0, 0], [1, 1, 1, 1]], bool)
    states, sets = merge_nodes(formed)
    assert (states[0], states[-1], states[1]) == (START - 1, END - 1, states[4])
    routes = nested_chains(sets)[states[1:4] - 2]
    assert routes[0] == routes[2] != routes[1]
