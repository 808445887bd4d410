import numpy as np
import pytest
from weighted_ensemble import recycled_walkers, simulate

from saddleway import io
from saddleway.errors import SaddlewayError


@pytest.fixture(scope="module")
def west(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("westpa") / "west.h5", 40)


def test_ancestry_leads_back_as_the_parents_do(west):
    dataset = io.open_runs([west, west], "all")
    ancestry, values = io.ancestry_of(dataset), dataset.take(np.arange(dataset.reading.n_frames))
    assert dataset.reading.headings.names.tolist() == ["pcoord", "y"]
    found = []
    for last in np.flatnonzero(ancestry.recycled):
        rows = [last]
        while ancestry.previous[rows[-1]] >= 0:
            rows.append(ancestry.previous[rows[-1]])
        found.append((ancestry.weights[last], values[rows[::-1]].tobytes()))
    expected = [(weight, xy.astype(np.float32).tobytes()) for weight, xy in recycled_walkers(west)]
    assert len(expected) > 20 and sorted(found) == sorted(expected * 2)


def test_every_step_is_in_one_run_and_recycling_is_no_step(west):
    dataset = io.open_runs(west, "all", start=11, stop=31)
    rows, values = dataset.reading.runs.lagged(1), dataset.take(np.arange(dataset.reading.n_frames))
    assert abs(values[rows + 1] - values[rows]).max() < 0.7
    assert io.ancestry_of(dataset).weights[rows + 1].sum() == pytest.approx(20 * 8)


@pytest.mark.parametrize(
    ("options", "message"), [({"step": 2}, "cannot thin"), ({"start": "1ns"}, "iteration"), ({"start": 41}, "none of")]
)
def test_slices_that_make_no_sense_are_refused(west, options, message):
    with pytest.raises(SaddlewayError, match=message):
        io.open_runs(west, "all", **options)
