import numpy as np
import pytest

from saddleway.kinetics import Counts, MarkovModel
from saddleway.paths import find_transition_paths
from saddleway.paths.bridges import Pieces
from saddleway.runs import Runs


@pytest.mark.parametrize("lag", [1, 3])
def test_paths_joined_from_pieces_are_like_those_of_a_long_run(lag):
    rng, ring = np.random.default_rng(0), np.array([0, 2, 3, 4, 1, 5])  # a long way round, and a short one
    cells = ring[np.cumsum(rng.choice([-1, 0, 1], 60_000, p=[0.1, 0.8, 0.1])) % 6].astype(np.int16)
    real, real_path = find_transition_paths(np.where(cells < 2, cells + 1, 0), Runs.of([60_000])).inner_rows()
    runs = Runs.of([4] * 15_000)
    model = MarkovModel.estimate(Counts.of(cells, 6, runs, lag).matrix, lag)
    rows, path = Pieces.of(cells, 6, runs, lag).bridges(model, 3000, rng)
    assert np.mean(np.bincount(path, cells[rows] == 5) > 0) == pytest.approx(2 / 3, abs=0.05)
    assert len(rows) / 3000 == pytest.approx(len(real) / (real_path.max() + 1), rel=0.15)
