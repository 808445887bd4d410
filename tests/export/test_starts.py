import MDAnalysis as mda
import numpy as np
import pandas
import pytest
from MDAnalysis.lib.distances import minimize_vectors
from molecules import residues, shape_of, universe, wobble, wrap, write

import saddleway as sw

CELL = np.array([32, 33, 34, 70, 80, 95], np.float32)


def test_restarts_are_the_real_frames_with_water_and_box_and_whole_molecules(tmp_path, command):
    shape = {"OW": (0, 0, 0), "HW1": (0.96, 0, 0), "HW2": (-0.24, 0.93, 0)}
    sites = np.argwhere(np.ones((3, 2, 3))) * [4, 4, 8] + [9, -0.3, 0]
    water = [("SOL", 13 + k, "W", {name: site + at for name, at in shape.items()}) for k, site in enumerate(sites)]
    u = universe(residues() + water)
    xyz = wobble(u)
    top, run = write(tmp_path / "top.gro", u, cell=CELL), write(tmp_path / "run.trr", u, wrap(xyz, CELL), CELL)
    sw.save(sw.landscape(run, topology=top, modes=5), tmp_path / "L")
    assert command("export", tmp_path / "L", "--restarts", 3, "--length", "100ps", "-o", tmp_path / "starts")[0] == 0
    table = pandas.read_csv(tmp_path / "starts/frames.csv")
    assert len(table) == 3 and (table["length"] == 100).all() and table["reason"].str.contains("S1").all()
    for name, frame in zip(table["structure"], table["file_frame"], strict=True):
        for suffix in (".pdb", ".gro"):
            start = mda.Universe((tmp_path / "starts" / name).with_suffix(suffix))
            assert list(start.atoms.names) == list(u.atoms.names)
            np.testing.assert_allclose(start.dimensions, CELL, atol=0.01)
            assert abs(minimize_vectors(start.atoms.positions - xyz[frame], CELL)).max() < 0.02
            for atoms in np.split(np.arange(len(u.atoms)), range(60, len(u.atoms), 3)):
                both = shape_of(np.array([start.atoms.positions[atoms], xyz[frame, atoms]]))
                np.testing.assert_allclose(*both, atol=0.02)


@pytest.fixture(scope="module")
def double_well():
    rng, x = np.random.default_rng(0), [1.0]
    for kick in rng.normal(0, 0.14, 60_000):
        x.append(x[-1] - 0.01 * 16 * x[-1] * (x[-1] ** 2 - 1) + kick)
    return np.column_stack([x, rng.normal(size=len(x))])


def test_arrays_give_the_table_alone_with_starts_near_the_barrier(double_well, tmp_path):
    result = sw.landscape(double_well)
    chosen = sw.restarts(result, 20)
    aimed = chosen["reason"].str.contains("narrows the passage time")
    assert aimed.sum() == 16 and np.median(abs(double_well[chosen["row"][aimed], 0])) < 0.3
    assert chosen.equals(sw.restarts(result, 20)) and not chosen.equals(sw.restarts(result, 20, seed=1))
    sw.export.restarts(result, chosen, tmp_path / "starts")
    assert [path.name for path in (tmp_path / "starts").glob("[!.]*")] == ["frames.csv"]
    for bad, message in (({"n_runs": 0}, "--restarts must be"), ({"n_runs": 2, "length": 1}, "model's lag")):
        with pytest.raises(sw.SaddlewayError, match=message):
            sw.restarts(result, **bad)


def test_restarts_of_pathways_lie_on_the_barrier(double_well):
    result = sw.pathways(double_well, states=(double_well[:, 0] < -0.8, double_well[:, 0] > 0.8))
    chosen = sw.restarts(result, 10)
    aimed = chosen["reason"].str.contains("narrows the rate")
    assert aimed.sum() == 8 and np.median(abs(double_well[chosen["row"][aimed], 0])) < 0.3
