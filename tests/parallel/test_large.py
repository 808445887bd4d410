import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from saddleway.features import array_features
from saddleway.kinetics import MarkovStateModel
from saddleway.kinetics.slow import moving_average
from saddleway.parallel import large, row_blocks, working_array
from saddleway.runs import Runs


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(large, "MOST_BYTES_HELD", 100)
    monkeypatch.setattr(large, "ROWS_AT_ONCE", 333)


def test_an_array_in_a_file_reads_as_it_was_written(little_memory):
    values = np.random.default_rng(0).random((1000, 3), np.float32)
    with working_array(*values.shape) as kept:
        assert isinstance(kept, large.FileArray)
        for rows in row_blocks(len(kept)):
            kept[rows] = values[rows]
            kept[rows] *= 2
        for rows in (slice(300, 700), np.array([0, 5, 5, 332, 333, 999]), np.zeros(0, int)):
            np.testing.assert_array_equal(kept[rows], 2 * values[rows])


def test_a_moving_average_in_blocks_is_that_of_each_whole_run(little_memory):
    values, runs = np.random.default_rng(0).random((1343, 2)), Runs.of([1000, 3, 340])
    expected = np.concatenate([uniform_filter1d(run, 15, axis=0) for run in runs.split(values)])
    np.testing.assert_allclose(moving_average(values, runs, 15), expected)


def test_the_kinetic_model_is_the_same_with_its_coordinates_in_a_file(request):
    rng = np.random.default_rng(0)
    side = np.cumsum(rng.random(50_000) < 0.01) % 2
    features = array_features(side[:, None] + rng.normal(0, 0.5, (len(side), 2)))
    held = MarkovStateModel(n_resamples=10).fit(features)
    request.getfixturevalue("little_memory")
    filed = MarkovStateModel(n_resamples=10).fit(features)
    assert held.slow.window > 1
    np.testing.assert_array_equal(filed.cells, held.cells)
    np.testing.assert_array_equal(filed.labels, held.labels)
