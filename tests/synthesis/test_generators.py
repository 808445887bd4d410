import numpy as np
import pytest
from scipy.signal import lfilter

from saddleway import SaddlewayError
from saddleway.metrics import autocorrelation
from saddleway.runs import Runs
from saddleway.synthesis import Autoregression, Generator, GeneratorFit
from saddleway.synthesis.cells import CellSplitting
from saddleway.synthesis.switching import Switching

FIRST, SECOND = np.array([[0.9, 0.2], [-0.1, 0.5]]), np.array([[-0.3, 0.0], [0.1, 0.2]])
NOISE = np.array([[1.0, 0.3], [0.3, 0.5]])


def simulate(first, second, n, rng):
    w = rng.multivariate_normal([0, 0], NOISE, n)
    for t in range(2, n):
        w[t] += first @ w[t - 1] + second @ w[t - 2]
    return w


@pytest.fixture(scope="module")
def model():
    """Two substates, in many short runs that alternate between them: a triple across runs would wreck the fit."""
    rng = np.random.default_rng(0)
    parts = [np.split(simulate(sign * FIRST, SECOND, 20_000, rng) + 50 * sign, 500) for sign in (1, -1)]
    w = np.concatenate([run for pair in zip(*parts, strict=True) for run in pair]).astype("f4")
    return Autoregression.fit(w, np.tile(np.repeat([0, 1], 40), 500), Runs.of([40] * 1000))


def test_known_coefficients_are_recovered(model):
    np.testing.assert_allclose(model.first, [FIRST, -FIRST], atol=0.03)
    np.testing.assert_allclose(model.second, [SECOND, SECOND], atol=0.03)
    np.testing.assert_allclose(model.noise, [NOISE, NOISE], atol=0.03)
    assert model.n_triples.tolist() == [19_000, 19_000]
    slowest = abs(np.linalg.eigvals(np.block([[FIRST, SECOND], [np.eye(2), np.zeros((2, 2))]]))).max()
    assert model.decay_times(0, dt=2)[0] == pytest.approx(-2 / np.log(slowest), rel=0.1)


def test_the_papers_generator_follows_its_model_and_stops_when_it_diverges(model):
    made = np.concatenate(list(model.stream(np.float32([50, 50]), 30_000, np.random.default_rng(0))))
    np.testing.assert_allclose(
        Autoregression.fit(made, np.zeros(30_000, int), Runs.of([30_000])).first[0], FIRST, atol=0.04
    )
    with pytest.raises(SaddlewayError, match=r"diverged at frame .*2 of 2 substates"):
        list(model.replace(first=3 * model.first).stream(np.float32([50, 50]), 9000, np.random.default_rng(0)))


def test_the_default_generator_keeps_quick_oscillation_and_slow_memory():
    rng = np.random.default_rng(0)
    quick, slow = (
        lfilter([1], [1, -1.0, 0.6], rng.normal(size=80_000)),
        lfilter([1], [1, -0.97], rng.normal(size=80_000)),
    )
    w = np.column_stack([quick / quick.std(), (slow / slow.std() + rng.normal(size=80_000)) / 2**0.5]).astype("f4")
    runs, lags = Runs.of([80_000]), np.array([1, 2, 3, 5, 10, 30])
    made = GeneratorFit().fit(w, runs).run(w, 7, 80_000, rng)
    np.testing.assert_allclose(made[0], w[7], atol=1e-4)
    np.testing.assert_allclose(autocorrelation(made, runs, lags), autocorrelation(w, runs, lags), atol=0.06)


def test_no_coefficients_and_no_switching_can_make_the_generator_grow():
    rng, n, m = np.random.default_rng(0), 5, 4
    memory = rng.choice([-0.95, 0.95], (n, 4, m))
    memory[:, 2:] = abs(memory[:, 2:]) * rng.random((n, 2, m))
    bases = np.linalg.qr(rng.normal(size=(n, m, m)))[0]
    cells = np.arange(n)
    switching = Switching(rng.integers(n, size=1000).astype(np.int16), Runs.of([1000]), cells, cells, cells, 3, None)
    generator = Generator(switching, np.zeros((n, m)), np.zeros((n, m)), np.zeros((3, m)), bases, bases, memory)
    made = generator.run(np.zeros((1000, m)), 0, 300_000, rng)
    assert made.var(axis=0) == pytest.approx(np.ones(m), abs=0.05)
    assert abs(made).max() < 6


def test_a_cell_is_cut_at_a_void_but_not_through_a_gaussian():
    rng = np.random.default_rng(0)
    cells, side = np.repeat([0, 1], 2000), np.r_[np.zeros(2000), rng.random(2000) < 0.2]
    points = rng.normal(size=(4000, 3)) + side[:, None] * [0, 12, 0]
    labels, parents = CellSplitting().fit(points, cells)
    assert parents.tolist() == [0, 1, 1]
    assert len(set(zip(labels, cells + side, strict=True))) == 3
