"""Formats are told by their content. Files are written by MDTraj, by MDAnalysis or by hand."""

import gzip
import os

import h5py
import mdtraj
import numpy as np
import pytest
from MDAnalysis.lib.mdamath import triclinic_vectors
from molecules import residues, shape_of, universe, wrap, write

from saddleway import SaddlewayError, io

CELL = [41, 42, 43, 75, 100, 110]
pytestmark = pytest.mark.filterwarnings("ignore")


def saved(path, top, xyz, cell=None):
    cells = {} if cell is None else {"unitcell_lengths": [np.divide(cell[:3], 10)] * len(xyz)}
    cells |= {} if cell is None else {"unitcell_angles": [cell[3:]] * len(xyz)}
    mdtraj.Trajectory(xyz / 10, mdtraj.load(top).topology, 5.0 * np.arange(len(xyz)), **cells).save(str(path))
    return path


@pytest.mark.parametrize(
    ("written", "name", "dt"),
    [
        *[("mdcrd", name, None) for name in ("run.crd", "run.x", "run.nc", "mdcrd", "run.crd.gz")],
        *[("nc", name, 5) for name in ("run.mdcrd", "run.crd", "run.trj", "mdcrd")],
        *[("lammpstrj", name, None) for name in ("run.lammpstrj", "run.dump", "dump.protein", "run.lammpstrj.gz")],
        *[("gro", name, 5) for name in ("run.gro", "run.gro.gz")],
        ("h5", "run.h5", 5),
        ("xtc", "run.trr", 5),
        ("dcd", "run.trj", None),
    ],
)
def test_a_format_is_read_under_any_name(written, name, dt, peptide, read, tmp_path):
    _, top, xyz = peptide
    cell = [*CELL[:3], 90, 90, 90] if written == "mdcrd" else CELL
    content = saved(tmp_path / f"saved.{written}", top, wrap(xyz[:30], cell), cell).read_bytes()
    (path := tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    reading, values = read(path, top, start=2, step=3)
    assert reading.dt == (dt and 3 * dt)
    np.testing.assert_allclose(shape_of(values), shape_of(xyz[2:30:3]), atol=0.03)


def test_an_mdtraj_file_names_its_own_atoms(peptide, read, tmp_path):
    _, top, xyz = peptide
    path = saved(tmp_path / "run.h5", top, xyz[:30])
    reading, values = read(path, detail="representative")
    assert reading.molecule.labels[:2] == ["MET1", "GLN2"]
    np.testing.assert_allclose(values, xyz[:30, 1::5], atol=1e-4)
    np.testing.assert_allclose(
        io.reopen(reading, np.array([7, 2, 2]), analysed=True).take([0, 1, 2]), values[[7, 2, 2]]
    )


def test_a_scaled_unsorted_lammps_dump_with_times(peptide, read, tmp_path):
    _, top, xyz = peptide
    box, lines = triclinic_vectors(CELL).astype(float), ["ITEM: UNITS", "real"]
    (x, _, _), (xy, y, _), (xz, yz, z) = box
    shifts = (0, xy, xz, xy + xz)
    for step, frame in enumerate(xyz[:20] @ np.linalg.inv(box) % 1):
        lines += ["ITEM: TIME", step * 500, "ITEM: TIMESTEP", step * 250, "ITEM: NUMBER OF ATOMS", len(frame)]
        lines += ["ITEM: BOX BOUNDS xy xz yz pp pp pp", f"{min(shifts)} {x + max(shifts)} {xy}"]
        lines += [f"{min(0, yz)} {y + max(0, yz)} {xz}", f"0 {z} {yz}", "ITEM: ATOMS element xs ys zs id"]
        lines += ["C {} {} {} {}".format(*frame[k], k + 1) for k in np.random.default_rng(step).permutation(len(frame))]
    (path := tmp_path / "dump.run").write_text("".join(f"{line}\n" for line in lines))
    reading, values = read(path, top)
    assert reading.dt == 0.5
    np.testing.assert_allclose(shape_of(values), shape_of(xyz[:20]), atol=1e-3)


def test_times_in_the_titles_of_pdb_models(peptide, read, tmp_path):
    u, top, xyz = peptide
    head, *models = write(tmp_path / "run.pdb", u, xyz[:9]).read_text().split("MODEL ")
    titled = [f"TITLE     Protein t= {20 * k:.5f} step= {k}\nMODEL {model}" for k, model in enumerate(models)]
    (tmp_path / "run.pdb").write_text(head + "".join(titled))
    assert read(tmp_path / "run.pdb", top)[0].dt == 20


@pytest.mark.parametrize("suffix", ["gro", "lammpstrj", "mdcrd"])
@pytest.mark.parametrize("lost", [12, 700])
def test_cut_off_text_gives_its_complete_frames(suffix, lost, peptide, read, tmp_path):
    _, top, xyz = peptide
    path = saved(tmp_path / f"run.{suffix}", top, xyz[:30], [*CELL[:3], 90, 90, 90])
    os.truncate(path, path.stat().st_size - lost)
    reading, _ = read(path, top)
    assert (reading.n_frames, reading.warnings[0].code) == (29, "reading.cut_short")


def test_what_cannot_be_read_gets_a_true_message(peptide, read, tmp_path):
    _, top, xyz = peptide
    fewer = write(tmp_path / "fewer.pdb", universe(residues(11)))
    with pytest.raises(SaddlewayError, match="Amber text, but its frames do not have the topology's 55 atoms"):
        read(saved(tmp_path / "run.crd", top, xyz[:30]), fewer)
    with h5py.File(tmp_path / "west.h5", "w") as file:
        file["summary"] = [1]
    with pytest.raises(SaddlewayError, match="is an HDF5 file, but no trajectory"):
        read(tmp_path / "west.h5", top)
