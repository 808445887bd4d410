import numpy as np
import pandas as pd
import pytest

import saddleway as sw
from saddleway import io
from saddleway.errors import SaddlewayError

HEADER = "#! FIELDS time phi d ene metad.bias metad.work\n#! SET min_phi -pi\n#! SET max_phi pi\n"


def two_wells(n, seed):
    """Columns of a COLVAR file. The first well of phi lies across ±π."""
    rng = np.random.default_rng(seed)
    well = np.cumsum(rng.random(n) < 0.01) % 2
    phi = np.angle(np.exp(1j * (np.pi - 2.5 * well + 0.25 * rng.normal(size=n))))
    return np.column_stack([2.0 * np.arange(n), phi, *rng.normal(size=(4, n))]).round(5), well


def write_colvar(path, *blocks):
    path.write_text("".join(HEADER + pd.DataFrame(b).to_csv(sep=" ", header=False, index=False) for b in blocks))
    return path


def values_of(dataset):
    return dataset.take(np.arange(dataset.reading.n_frames))


def test_the_header_gives_names_units_periods_and_times(tmp_path):
    rows, _ = two_wells(50, 0)
    dataset = io.open_runs(write_colvar(tmp_path / "COLVAR", rows), "all")
    headings = dataset.reading.headings
    assert (headings.names.tolist(), headings.units.tolist()) == (["phi", "d"], ["rad", ""])
    assert headings.periods == pytest.approx([2 * np.pi, 0]) and dataset.reading.dt == 2
    assert values_of(dataset) == pytest.approx(rows[:, 1:3])


def test_a_restart_replaces_what_it_repeats_and_weights_follow(tmp_path):
    rows, _ = two_wells(300, 0)
    lost = np.vstack([rows[:201], rows[201:220] + np.array([0, 0, 5, 0, 5, 0])])
    dataset = io.open_runs(write_colvar(tmp_path / "COLVAR.0", lost, rows[200:]), "all", columns=["d"])
    assert len(dataset.reading.runs) == 1 and values_of(dataset) == pytest.approx(rows[:, 2:3])
    weights = io.Weighting(bias="metad.bias", temperature=300).read(dataset.reading)[0]
    expected = np.exp(rows[:, 4] / 2.494339)
    assert weights == pytest.approx(expected / expected.mean(), rel=1e-5)
    assert io.read_columns(dataset.reading, ["ene", "phi"])[0] == pytest.approx(rows[:, [3, 1]])


@pytest.mark.parametrize("seed", range(20))
def test_runs_of_one_column_laid_end_to_end_are_all_kept(tmp_path, seed):
    path = write_colvar(tmp_path / "COLVAR", two_wells(60, seed)[0], two_wells(60, seed + 100)[0])
    assert io.open_runs(path, "all", columns="d").reading.runs.lengths.tolist() == [60, 60]


def test_labels_counters_and_weights_are_no_features_and_a_replica_column_cuts_runs(tmp_path):
    rng = np.random.default_rng(0)
    table = {"n": np.arange(90), "replica": np.repeat(["a", "b", "c"], 30), "rg (nm)": rng.random(90)}
    table |= {"contacts": rng.integers(9, size=90), "basin": rng.integers(3, size=90), "weight": rng.random(90)}
    pd.DataFrame(table).to_csv(tmp_path / "a.csv")
    reading = io.open_runs(tmp_path / "a.csv", "all").reading
    assert (reading.headings.names.tolist(), reading.headings.units.tolist()) == (["rg", "contacts"], ["nm", ""])
    assert reading.runs.lengths.tolist() == [30] * 3 and reading.dt is None


def test_columns_are_found_by_name_in_each_file_and_must_agree(tmp_path):
    for name, text in {"a": "t_ns,x (nm),y\n0,.5,2.5", "b": "y,x (nm),t_ns\n4.5,3.5,0", "c": "x (Å),y\n1.,2."}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    assert values_of(io.open_runs([tmp_path / "a.csv", tmp_path / "b.csv"], "all")).tolist() == [[0.5, 2.5], [3.5, 4.5]]
    with pytest.raises(SaddlewayError, match=r"x is in nm in .* but in Å"):
        io.open_runs([tmp_path / "a.csv", tmp_path / "c.csv"], "all")
    with pytest.raises(SaddlewayError, match="--columns z is no column"):
        io.open_runs(tmp_path / "a.csv", "all", columns=["z"])


def test_states_are_found_across_the_period_described_by_name_and_assigned(tmp_path):
    rows, well = two_wells(6000, 1)
    sw.save(sw.landscape(write_colvar(tmp_path / "COLVAR", rows)), tmp_path / "out")
    result = sw.load(tmp_path / "out")
    assert len(result.states) == 2 and result.states["description"].str.match("phi is near .* rad").all()
    pd.DataFrame({"d": rows[:, 2], "other": 1.5, "phi": rows[:, 1]}).to_csv(tmp_path / "new.csv")
    same = (sw.assign(result, tmp_path / "new.csv")["state"] == "S1") == well
    assert max(same.mean(), 1 - same.mean()) > 0.99
