import sys
from unittest.mock import Mock

import numpy as np
import pytest

import saddleway as sw
from saddleway.mapper import conditional_density
from saddleway.metrics import nearest
from saddleway.modes import cumulant_matrices


def has_gpu():
    try:
        with sw.using(device="cuda"):
            return True
    except sw.SaddlewayError:
        return False


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="needs an NVIDIA GPU and CuPy")


def on_both(function, *arguments, **options):
    with sw.using(device="cuda"):
        on_gpu = function(*arguments, **options)
    return function(*arguments, **options), on_gpu


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_without_a_gpu_the_error_names_the_remedy():
    with pytest.raises(sw.SaddlewayError, match="needs an NVIDIA GPU and CuPy"):
        sw.landscape(np.zeros((10, 2)), device="cuda")


def test_a_missing_nvrtc_is_named_before_any_file_is_opened(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "cupy", cupy := Mock())
    cupy.cuda.nvrtc.getVersion.side_effect = RuntimeError("CuPy failed to load libnvrtc.so.12")
    with pytest.raises(sw.SaddlewayError, match=r"NVRTC. Install the CUDA Toolkit.*libnvrtc"):
        sw.landscape(tmp_path / "absent.xtc", device="cuda")


@needs_gpu
@pytest.mark.parametrize(
    ("n_queries", "n_points", "d", "k"),
    [(5001, 4003, 30, 7), (160_001, 999, 30, 1), (160_001, 700, 7, 3), (4000, 4000, 100, 12)],
)
def test_neighbours_agree_with_the_cpu(n_queries, n_points, d, k):
    rng = np.random.default_rng(d)
    # Tight, distant clusters are where the expanded form of the distance would lose its digits.
    queries, points = (rng.normal(size=(n, d)) + 300 * rng.integers(3, size=(n, 1)) for n in (n_queries, n_points))
    (indices, distances), (gpu_indices, gpu_distances) = on_both(nearest, queries, points, k)
    np.testing.assert_allclose(gpu_distances, distances, rtol=1e-5)
    assert np.mean(gpu_indices == indices) > 0.9999


@needs_gpu
@pytest.mark.parametrize(("kind", "exponent"), [("maps", 1), ("maps", 1.5), ("features", 2), ("features", 1)])
def test_density_agrees_with_the_cpu(kind, exponent):
    rng = np.random.default_rng(0)
    points = rng.random((3000, 200)) < 0.3 if kind == "maps" else rng.normal(size=(3000, 9))
    weights = rng.random(3000) * (rng.random(3000) < 0.7)
    np.testing.assert_allclose(*on_both(conditional_density, points, weights, exponent=exponent), rtol=1e-5)


@needs_gpu
def test_cumulants_agree_with_the_cpu():
    y = np.random.default_rng(0).laplace(size=(20_000, 12)).astype(np.float32) / np.sqrt(2)
    np.testing.assert_allclose(*on_both(cumulant_matrices, y), atol=1e-4)


@needs_gpu
def test_a_whole_landscape_agrees_with_the_cpu():
    cpu, gpu = on_both(sw.landscape, **sw.example("ubiquitin"))
    np.testing.assert_allclose(gpu.modes["amplitude"][:5], cpu.modes["amplitude"][:5], rtol=0.01)
    assert np.mean(gpu.labels == cpu.labels) > 0.99
