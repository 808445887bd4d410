import re

import MDAnalysis as mda
import mdtraj
import numpy as np
import pandas
import pytest
from molecules import residues, universe, wobble, write

import saddleway as sw
from saddleway import io

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A landscape of a run whose frames are at 1003, 1005.5, … ps, and that run."""
    folder, u = tmp_path_factory.mktemp("timed"), universe(residues())
    top = write(folder / "top.pdb", u)
    run = write(folder / "run.xtc", u, wobble(u), [50, 60, 70, 60, 75, 80], 1003 + 2.5 * np.arange(200))
    return sw.landscape(run, topology=top, step=2, modes=3), mdtraj.load(run, top=top)[::2]


@pytest.mark.parametrize("suffix", ["xtc", "trr", "dcd", "DCD", "nc", "trz", "gro", "GRO", "pdb", "xyz"])
def test_every_frame_is_kept_with_its_time(suffix, timed, tmp_path):
    (result, source), rows, path = timed, np.arange(7, 12), tmp_path / f"out.{suffix}"
    sw.export.trajectory(result, rows, path)
    if suffix.lower() == "gro":
        read = mdtraj.load(path.rename(tmp_path / "lower.gro"))
        xyz, times = 10 * read.xyz, read.time
        np.testing.assert_allclose(read.unitcell_vectors, source.unitcell_vectors[rows], atol=1e-4)
    else:
        frames = mda.Universe(tmp_path / "out.pdb", path).trajectory
        xyz, times = [frame.positions.copy() for frame in frames], [frame.time for frame in frames]
    if suffix in ("pdb", "xyz"):
        times = [float(time) for time in re.findall(r"t= (\S+)", path.read_text())]
    np.testing.assert_allclose(xyz, 10 * source.xyz[rows], atol=2e-3)
    np.testing.assert_allclose(times, source.time[rows], rtol=1e-6)


def test_uneven_times_go_beside_a_dcd_file(timed, tmp_path):
    (result, source), rows = timed, np.array([3, 4, 5, 40, 41])
    written = sw.export.trajectory(result, rows, tmp_path / "out.dcd")
    assert [path.name for path in written] == ["out.dcd", "out.pdb", "out.times.csv"]
    np.testing.assert_allclose(pandas.read_csv(written[2])["time_ps"], source.time[rows])
    assert mda.Universe(written[1], written[0]).trajectory.dt == pytest.approx(5)
    sw.export.trajectory(result, rows[:2], written[0], force=True)
    assert len(pandas.read_csv(written[2])) == 2


@pytest.mark.parametrize("suffix", ["crd", "pqr", "pdbqt", "coor", "null", "xtc.gz"])
def test_formats_that_would_lose_frames_are_refused(suffix, timed, tmp_path):
    with pytest.raises(sw.SaddlewayError, match="Cannot write"):
        sw.export.trajectory(timed[0], np.arange(3), tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "names", [["PROA", "PROB"], ["AA", "A", "AB", "B"], ["", "-", "X"], [f"chain{k}" for k in range(70)]]
)
def test_chains_of_any_name_stay_distinct(names, tmp_path):
    u = universe([residue for name in names for residue in residues(2, chain=name)])
    io.write_atoms(tmp_path / "out.pdb", u, [(u.atoms.positions[None], np.zeros((1, 3, 3)), np.zeros(1))])
    lines = [line for line in (tmp_path / "out.pdb").read_text().splitlines() if line.startswith("ATOM")]
    written = [(line[21], line[72:76]) for line in lines]
    assert len(set(written)) == len(set(zip(written, u.atoms.chainIDs, strict=True))) == len(names)
    assert len({letter for letter, _ in written}) == min(len(names), 62)
    assert all(new[0] == old for new, old in zip(written, u.atoms.chainIDs, strict=True) if old in ("A", "B", "X"))
