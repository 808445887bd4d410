import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import ortho_group

import saddleway as sw
from saddleway.modes import QAA, Modes, Moments, cumulant_matrices, joint_diagonaliser


def sources(n, rng):
    """Three that are not Gaussian, with unit variance."""
    return np.column_stack([rng.laplace(size=n) / 2**0.5, rng.uniform(-1, 1, n) * 3**0.5, rng.exponential(size=n) - 1])


def cosines(a, b):
    return abs(a.T @ b) / np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0))


@given(st.integers(0, 999), st.integers(1, 5))
def test_cumulants_follow_their_definition(seed, m):
    y, eye, (i, j) = np.random.default_rng(seed).laplace(size=(300, m)).astype("f4"), np.eye(m), np.triu_indices(m)
    gaussian = sum(np.einsum(f"{pairs}->ijkl", eye, eye) for pairs in ("ij,kl", "ik,jl", "il,jk"))
    expected = np.einsum("ti,tj,tk,tl->ijkl", y, y, y, y, dtype=float) / 300 - gaussian
    np.testing.assert_allclose(cumulant_matrices(y), expected[i, j][:, i, j] * np.where(i == j, 1, 2**0.5), atol=1e-3)


@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize(("n", "m"), [(129, 8), (20_000, 17), (500, 33)])
def test_cumulants_of_many_modes_equal_plain_products(n, m, lag):
    series, (i, j) = np.random.default_rng(m).laplace(size=(n + lag, m)).astype("f4") / 1.4, np.triu_indices(m)
    y, later = series[:n].astype(float), series[lag:].astype(float)
    moments, c = (y[:, i] * y[:, j]).T @ (later[:, i] * later[:, j]) / n, y.T @ later / n if lag else np.eye(m)
    gaussian = np.einsum("ij,kl->ijkl", np.eye(m), np.eye(m)) + np.einsum("ik,jl->ijkl", c, c)
    expected = moments - (gaussian + np.einsum("il,jk->ijkl", c, c))[i, j][:, i, j]
    found = cumulant_matrices(series[:n], series[lag:] if lag else None)
    np.testing.assert_allclose(found, expected * np.where(i == j, 1, 2**0.5), atol=1e-4)


@given(st.integers(0, 999), st.integers(2, 7))
def test_sweeps_diagonalise_matrices_that_share_eigenvectors(seed, m):
    rng = np.random.default_rng(seed)
    axes = ortho_group.rvs(m, random_state=rng)
    matrices = np.einsum("ia,ak,ja->ijk", axes, rng.normal(size=(m, 9)), axes)
    rotation, converged = joint_diagonaliser(matrices[np.triu_indices(m)])
    assert converged
    assert cosines(rotation, axes).max(axis=0).min() > 0.99999


def test_more_sources_than_have_all_their_matrices_kept_are_recovered():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(50, 44))
    modes = QAA(n_modes=44).fit(rng.laplace(size=(30_000, 44)) @ mixing.T)
    assert cosines(modes.vectors, mixing).max(axis=0).min() > 0.97


def test_mixed_sources_are_recovered_sorted_and_signed(tmp_path):
    rng = np.random.default_rng(0)
    mixing, hidden = rng.normal(size=(8, 3)) * [5, 2, 1], sources(30_000, rng)
    x = hidden @ mixing.T + 4
    QAA(n_modes=30).fit(x).save(tmp_path / "modes.npz")
    modes = Modes.load(tmp_path / "modes.npz")
    assert np.diag(cosines(modes.vectors, mixing)).min() > 0.995
    np.testing.assert_allclose(modes.amplitudes, np.linalg.norm(mixing, axis=0), rtol=0.05)
    np.testing.assert_allclose(np.cov(modes.transform(x).T), np.eye(3), atol=1e-3)
    np.testing.assert_allclose(modes.reconstruct(modes.transform(x)), x, atol=1e-3)
    assert np.corrcoef(modes.transform(x)[:, 2], hidden[:, 2])[0, 1] > 0.99  # towards the long tail


def test_features_of_very_different_scales_all_count():
    rng = np.random.default_rng(0)
    hidden = sources(20_000, rng)
    x = hidden @ ortho_group.rvs(3, random_state=rng) * [1e2, 1, 1e-2]
    assert cosines(QAA().fit(x).transform(x), hidden).max(axis=0).min() > 0.99


@given(st.integers(1, 199))
def test_moments_add_up_whatever_the_chunks(cut):
    x = np.random.default_rng(0).normal(50, [1, 2, 3], (200, 3))
    plan = Moments.plan(x[:9], 3)
    total = Moments.of(*plan, x[:cut]) + Moments.of(*plan, x[cut:])
    np.testing.assert_allclose(
        total.principal_components()[0], np.linalg.eigvalsh(np.cov(x.T, ddof=0))[::-1], rtol=1e-4
    )
    np.testing.assert_allclose(total.mean, x.mean(axis=0), rtol=1e-6)


def test_wide_data_get_their_leading_components_without_a_covariance():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(900, 1600)) / np.arange(1, 1601)).astype("f4")
    variances = Moments.of(*Moments.plan(x[::2], 10), x).principal_components()[0]
    np.testing.assert_allclose(
        variances[:10], np.linalg.svd(x - x.mean(axis=0), compute_uv=False)[:10] ** 2 / 900, rtol=0.01
    )


@pytest.mark.parametrize(("n_gaussian", "memory"), [(1, 0), (9, 0), (9, 0.95), (27, 0.8)])
def test_planted_modes_are_marked_reproducible_and_gaussian_ones_are_not(n_gaussian, memory):
    rng = np.random.default_rng(n_gaussian)
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(40_000, n_gaussian)), axis=0)
    hidden = np.column_stack([sources(40_000, rng), noise])
    result = sw.landscape(np.split(hidden @ rng.normal(size=(hidden.shape[1], 40)), 4), sample=500, ordered=memory > 0)
    planted = cosines(result.coordinates, hidden[:, :3]).max(axis=1) > 0.95
    assert result.modes["status"][planted].tolist() == ["reproducible"] * 3
    assert set(result.modes["status"][~planted]) == {"Gaussian"}


@pytest.mark.parametrize("order", [2, 4])
def test_time_lagged_modes_separate_sources_by_their_memory(order):
    rng = np.random.default_rng(0)
    hidden = np.column_stack([np.repeat(rng.laplace(size=60_000 // stay), stay) for stay in (30, 6, 2)])
    x = hidden @ rng.normal(size=(3, 3))
    modes, memory = sw.landscape(x, sample=500).time_lagged_modes(1, order)
    assert np.diag(cosines(modes.transform(x), hidden)).min() > 0.99
    assert memory == pytest.approx([29 / 30, 5 / 6, 1 / 2], abs=0.02)
