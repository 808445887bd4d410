import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.cluster import DBSCAN

from saddleway import Mapper, SaddlewayError
from saddleway.mapper import (
    SingleLinkage,
    conditional_density,
    equal_size_levels,
    equal_width_levels,
    resample,
    spanning_tree,
)

seeds = st.integers(0, 999)


def sample(seed, n, binary):
    rng = np.random.default_rng(seed)
    points = rng.random((n, 90)) < 0.3 if binary else rng.normal(size=(n, 4)).astype("f4")
    return points, cdist(points, points, "cityblock" if binary else "euclidean")


def ring(n=1500):
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.01, (n, 2))


@given(
    seed=seeds,
    n=st.sampled_from([1, 40, 1100]),
    binary=st.booleans(),
    bandwidth=st.sampled_from([0.05, 1, 7]),
    exponent=st.sampled_from([1, 1.5, 2]),
)
def test_density_follows_equations_1_and_2(seed, n, binary, bandwidth, exponent):
    points, distances = sample(seed, n, binary)
    weights = np.random.default_rng(seed).random(n) * (np.arange(n) % 3 == 0)
    expected = -logsumexp(-(distances**exponent) / bandwidth, b=weights / weights.sum(), axis=1)
    found = conditional_density(points, weights, bandwidth=bandwidth, exponent=exponent)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def test_resampling_keeps_points_in_proportion_to_their_weight():
    kept = resample(np.tile([0, 1, 4], 10_000))
    assert np.bincount(kept % 3) / 10_000 == pytest.approx([0, 0.25, 1], abs=0.015)


@given(seed=seeds, n=st.integers(2, 120), binary=st.booleans())
def test_the_spanning_tree_equals_scipys(seed, n, binary):
    points, distances = sample(seed, n, binary)
    edges, lengths = spanning_tree(points)
    np.testing.assert_allclose(np.sort(lengths), np.sort(minimum_spanning_tree(distances).data), rtol=1e-5)
    np.testing.assert_allclose(distances[tuple(edges.T)], lengths, rtol=1e-5)


@pytest.mark.parametrize("kind", ["cloud", "clumps", "grid with repeats", "line"])
def test_the_tree_through_nested_boxes_equals_that_over_all_pairs(kind, monkeypatch):
    rng = np.random.default_rng(len(kind))
    points = {
        "cloud": rng.standard_t(2, (9001, 3)),
        "clumps": 100 * rng.normal(size=(40, 2))[rng.integers(40, size=4097)] + rng.normal(size=(4097, 2)),
        "grid with repeats": rng.integers(70, size=(4096, 2)),
        "line": rng.exponential(size=(2500, 1)),
    }[kind].astype("f4")
    expected = np.sort(spanning_tree(points)[1])
    monkeypatch.setattr("saddleway.mapper.trees.BOXES_FROM", 0)
    edges, lengths = spanning_tree(points)
    np.testing.assert_allclose(np.sort(lengths), expected, rtol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1), lengths, rtol=1e-5)
    assert connected_components(coo_array((np.ones(len(edges)), edges.T), (len(points),) * 2))[0] == 1


def test_levels_have_equal_size_and_overlap_and_never_split_a_heavy_point():
    levels = equal_size_levels(np.arange(1000.0), np.ones(1000))
    assert [len(level) for level in levels] == [160] * 8
    assert len(np.intersect1d(levels[2], levels[3])) == 40
    assert [level.tolist() for level in equal_size_levels(np.arange(3.0), np.array([98.0, 1, 1]), 2)] == [
        [0],
        [0, 1, 2],
    ]


def test_a_bin_that_no_integer_falls_in_is_no_gap():
    cut = SingleLinkage().threshold
    assert cut(np.array([1] * 90 + [2] * 10), integers=True) == np.inf
    assert cut(np.array([1] * 90 + [2] * 10)) == pytest.approx(1.3)
    assert 2 < cut(np.array([1] * 60 + [2] * 39 + [9]), integers=True) < 9


def test_small_components_are_pruned_by_weight():
    points = np.r_[np.linspace(0, 1, 100), 5, 9][:, None]
    assert SingleLinkage()(points, np.r_[np.ones(100), 1, 50])[[0, 100, 101]].tolist() == [0, -1, 2]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cover": equal_width_levels},
        {"clusterer": DBSCAN(0.1)},
        {"clusterer": lambda points, weights: SingleLinkage()(points, weights)},
    ],
)
def test_a_ring_has_one_loop_and_an_arc_none(options):
    points = ring()
    assert Mapper(**options).fit(points, lambda points: points[:, 0]).n_loops == 1
    assert Mapper(**options).fit(points[:1100], points[:1100, 0]).n_loops == 0


def test_identical_points_stay_together_and_count():
    bits = np.repeat(np.eye(6, dtype=bool), [50, 20, 10, 10, 5, 5], axis=0)
    graph = Mapper(n_levels=3).fit(bits)
    assert graph.members(0).tolist() == list(range(50))
    assert graph.means(bits)[0].tolist() == [1, 0, 0, 0, 0, 0]


def test_a_level_of_one_point_works_and_an_empty_graph_names_the_setting():
    assert Mapper().fit([[1.0, 2.0]]).share.tolist() == [1] * 8
    with pytest.raises(SaddlewayError, match=r"graph is empty.*--levels"):
        Mapper(clusterer=DBSCAN(1e-6)).fit(ring(), ring()[:, 0])
