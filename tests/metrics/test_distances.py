import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import kurtosis

from saddleway.metrics import distinct, excess_kurtosis, group_means, hamming_to, nearest, pack, take_columns, unpack

seeds = st.integers(0, 999)


@given(seed=seeds, n=st.integers(1, 150), width=st.integers(1, 200))
def test_packed_maps_behave_like_booleans(seed, n, width):
    rng = np.random.default_rng(seed)
    bits, groups, weights = rng.random((n, width)) < 0.4, rng.integers(-1, 3, n), rng.random(n)
    maps, columns = pack(bits), rng.integers(width, size=5)
    np.testing.assert_array_equal(unpack(maps, width), bits)
    np.testing.assert_array_equal(take_columns(maps, columns), bits[:, columns])
    np.testing.assert_array_equal(hamming_to(maps, maps[0]), (bits != bits[0]).sum(axis=1))
    first, kind = distinct(maps)
    np.testing.assert_array_equal(bits[first][kind], bits)
    assert len(first) == len(np.unique(bits, axis=0))
    for group in set(groups) - {-1}:
        expected = np.average(bits[groups == group], axis=0, weights=weights[groups == group])
        np.testing.assert_allclose(group_means(maps, groups, 3, weights)[group, :width], expected)


@given(seed=seeds, n=st.integers(7, 300), d=st.integers(1, 40), k=st.integers(1, 7), spread=st.sampled_from([0, 3000]))
def test_euclidean_neighbours_are_exact_even_in_tight_distant_clusters(seed, n, d, k, spread):
    rng = np.random.default_rng(seed)
    queries, points = ((rng.normal(size=(m, d)) + spread * rng.integers(3, size=(m, 1))).astype("f4") for m in (33, n))
    indices, distances = nearest(queries, points, k)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, points))[:, :k], rtol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(cdist(queries, points), indices, 1), distances, rtol=1e-5)


@given(seed=seeds, n=st.integers(3, 100), width=st.integers(1, 150))
def test_hamming_neighbours_are_exact_and_ties_go_to_the_first(seed, n, width):
    bits = np.random.default_rng(seed).random((n, width)) < 0.3
    expected = np.argsort((bits[:, None] != bits).sum(axis=2), axis=1, kind="stable")[:, :3]
    np.testing.assert_array_equal(nearest(bits, bits, 3)[0], expected)


def test_kurtosis_equals_scipys():
    values = np.random.default_rng(0).exponential(size=(500, 4)) + 3
    np.testing.assert_allclose(excess_kurtosis(values), kurtosis(values), rtol=1e-4)
