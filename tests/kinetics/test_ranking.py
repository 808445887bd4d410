from collections import Counter

import numpy as np
import pytest
from scipy.signal import lfilter

from saddleway.kinetics import Resampling
from saddleway.kinetics.ranking import group_means, likeliest_paths
from saddleway.runs import Runs


def test_intervals_cover_and_equal_groups_are_seldom_told_apart_even_if_rare():
    rng, covered, told_apart = np.random.default_rng(0), [], 0
    for seed in range(200):
        groups = np.repeat(rng.choice(5, 40, p=[0.5, 0.2, 0.1, 0.1, 0.1]), 120)
        values = lfilter([1], [1, -0.95], rng.normal(size=len(groups)))
        found = group_means(values, groups, 5, Resampling.of(Runs.of([len(groups)]), seed=seed))
        covered += list(((found.low < 0) & (found.high > 0))[np.isfinite(found.low)])
        told_apart += found.below_best.any()
    assert len(covered) > 700 and 0.92 < np.mean(covered) < 0.99 and told_apart <= 16


def test_a_real_difference_is_shown_but_not_by_one_brief_visit():
    groups = np.tile(np.repeat([0, 1], 100), 24)
    values, resampling = groups + np.random.default_rng(0).normal(size=4800), Resampling.of(Runs.of([4800]))
    assert group_means(values, groups, 2, resampling).below_best.tolist() == [True, False]
    groups[10:60], values[10:60] = 2, 3
    found = group_means(values, groups, 3, resampling)
    assert found.mean.argmax() == 2 and np.isnan(found.low[2]) and found.below_best.tolist() == [True, False, False]


def test_the_likeliest_path_is_the_commonest_in_a_simulation():
    # From 0 the way is through 1 or 2. State 1 mostly flickers to 4 and back, and nothing leaves 5.
    rates, rng, seen = np.zeros((6, 6)), np.random.default_rng(0), Counter()
    rates[[0, 0, 0, 1, 1, 1, 2, 2, 4], [1, 2, 5, 0, 3, 4, 0, 3, 1]] = 3, 2, 0.1, 1, 1, 20, 3, 1, 5
    cumulative = np.cumsum(rates, axis=1)
    for _ in range(4000):
        before, state = 0, 0
        while state not in (3, 5):
            before, state = state, np.searchsorted(cumulative[state], rng.random() * cumulative[state, -1])
        seen[before] += state == 3
    paths = likeliest_paths(rates, 3)
    assert [path for path, _ in paths] == [[0, 1, 3], [1, 3], [2, 0, 1, 3], [3], [4, 1, 3], []]
    assert paths[0][1] == pytest.approx(seen[1] / seen.total(), abs=0.03)
