import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import adjusted_rand_score

from saddleway.substates import MarkovDiffusion, levels
from saddleway.substates.coherence import variance_explained
from saddleway.substates.graphs import pruned_product, thinned


@given(st.integers(0, 999), st.integers(1, 30))
def test_a_pruned_product_keeps_the_largest_entries(seed, keep):
    rng = np.random.default_rng(seed)
    a, b = (rng.random(shape) * (rng.random(shape) < 0.3) for shape in ((20, 15), (15, 25)))
    found = pruned_product(csr_array(a), csr_array(b), keep).toarray()
    np.testing.assert_allclose(found[found > 0], (a @ b)[found > 0], rtol=1e-5)
    np.testing.assert_allclose(np.sort(found)[:, -keep:], np.sort(a @ b)[:, -keep:], rtol=5e-3)


@pytest.mark.parametrize(("d", "n_wells"), [(1, 2), (2, 3), (2, 6), (10, 4), (30, 5)])
@pytest.mark.parametrize("copies", [1, 8])
def test_separated_wells_are_the_chosen_level_even_with_twins(d, n_wells, copies):
    rng = np.random.default_rng(d)
    truth, centres = rng.integers(n_wells, size=3000), rng.normal(size=(n_wells, d))
    centres[:, 0] = 14 * np.arange(n_wells)
    points = np.repeat(centres[truth] + rng.normal(size=(3000, d)), copies, axis=0).astype("f4")
    hierarchy = MarkovDiffusion().fit(points)
    level = levels.best_level(*levels.held_out_scores(points, hierarchy))
    assert adjusted_rand_score(np.repeat(truth, copies), hierarchy.labels(level)) > 0.99


@given(st.integers(0, 99), st.sampled_from([3, 9, 60, 1500]), st.sampled_from([1, 3, 30]))
def test_the_hierarchy_coarsens_steadily_with_soft_ownership(seed, n, d):
    hierarchy = MarkovDiffusion().fit(np.random.default_rng(seed).normal(size=(n, d)))
    sizes = np.array([n, *hierarchy.sizes])
    assert sizes[-1] <= 2
    assert (sizes[1:] < sizes[:-1]).all()
    assert (sizes[:-1] / sizes[1:]).max() < 6.5
    for level in range(len(sizes) - 1):
        ownership = hierarchy.ownership(level).toarray()
        np.testing.assert_allclose(ownership.sum(axis=1), 1, rtol=1e-5)
        np.testing.assert_allclose(ownership[np.arange(n), hierarchy.labels(level)], ownership.max(axis=1))


def test_explained_variance_gives_no_credit_for_many_clusters():
    rng = np.random.default_rng(0)
    labels, noise = rng.integers(200, size=4000), rng.normal(size=4000)
    assert variance_explained(labels, noise) == pytest.approx(0, abs=0.02)
    assert variance_explained(labels, noise + 2 * (labels % 2)) == pytest.approx(0.5, abs=0.02)


def test_thinning_keeps_degrees_and_the_one_weak_link_between_two_cliques():
    dense = np.kron(np.eye(2), np.ones((10, 10))) * (1 + np.add.outer(np.arange(20), np.arange(20)) % 7)
    dense[2, 15] = dense[15, 2] = 1e-3
    thin = thinned(csr_array(dense), 3)
    assert thin[2, 15] == 1e-3 and thin.nnz < 0.7 * np.count_nonzero(dense)
    np.testing.assert_allclose(thin.sum(axis=1), dense.sum(axis=1))
