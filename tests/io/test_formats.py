import gzip
import os

import gemmi
import MDAnalysis as mda
import mdtraj
import numpy as np
import pytest
from molecules import residues, universe, wobble, write

import saddleway as sw
from saddleway import SaddlewayError, io

FORMATS = ["xtc", "trr", "dcd", "nc", "pdb"]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("suffix", [*FORMATS, "ncdf", "xyz", "pdb.gz"])
def test_every_format_gives_the_same_frames_and_slices(suffix, peptide, read, tmp_path):
    u, top, xyz = peptide
    path = write(tmp_path / f"run.{suffix}", u, xyz[:60], cell=[60, 60, 60, 90, 90, 90])
    np.testing.assert_allclose(read(path, top)[1], xyz[:60], atol=0.011)
    reading, sliced = read(path, top, start=5, stop=50, step=4)
    np.testing.assert_allclose(sliced, xyz[5:50:4], atol=0.011)
    assert reading.run_frames([0, 1])[1].tolist() == reading.frame[:2].tolist() == [5, 9]
    np.testing.assert_array_equal(read(path, top, start="10ps", stop="0.1ns", step="8ps", dt=2)[1], sliced)


@pytest.mark.parametrize("name", ["top.gro", "top.gro.bz2", "top.pdb.gz", "top.cif", "top.cif.gz", "top.psf"])
def test_every_topology_gives_the_same_molecule(name, peptide, read, tmp_path):
    u, pdb, xyz = peptide
    top = tmp_path / name
    if ".cif" in name:
        text = gemmi.read_structure(str(pdb)).make_mmcif_document().as_string().encode()
        top.write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    elif name.endswith("psf"):
        atoms = [
            f"{a.ix + 1:8} A    {a.resid:<4} {a.resname:4} {a.name:4} X      0.000000       12.0110           0"
            for a in u.atoms
        ]
        top.write_text(
            "\n".join(["PSF", "", "       1 !NTITLE", " REMARKS", "", f"{len(atoms):8} !NATOM", *atoms, "", ""])
        )
    else:
        write(top, u)
    reading, values = read(write(tmp_path / "run.xtc", u, xyz), top, "representative")
    assert reading.molecule.labels[:2] == ["MET1", "GLN2"]
    np.testing.assert_allclose(values, xyz[:, 1::5], atol=0.011)


def test_universes_atom_groups_mdtraj_and_arrays_equal_files(peptide, read, tmp_path):
    u, top, xyz = peptide
    path = write(tmp_path / "run.dcd", u, xyz)
    for runs in (mda.Universe(top, path), mda.Universe(top, path, in_memory=True), mdtraj.load(path, top=top), xyz):
        np.testing.assert_allclose(read(runs)[1], xyz, atol=1e-4)
    reading, values = read([mda.Universe(top, path).select_atoms("resid 3:8")], detail="representative")
    assert reading.molecule.tags == list("345678")
    np.testing.assert_allclose(values, xyz[:, 11:40:5], atol=1e-4)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("lost", [0.2, 0.9])
def test_a_cut_off_file_gives_its_complete_frames_and_one_warning(suffix, lost, peptide, read, tmp_path):
    u, top, xyz = peptide
    size = write(tmp_path / f"short.{suffix}", u, xyz[:99]).stat().st_size
    path = write(tmp_path / f"run.{suffix}", u, xyz[:100])
    os.truncate(path, int(path.stat().st_size - lost * (path.stat().st_size - size)))
    reading, values = read(path, top)
    np.testing.assert_allclose(values, xyz[:99], atol=0.011)
    assert len(reading.warnings) == 1
    assert "cut short" in str(reading.warnings[0])


@pytest.mark.parametrize("suffix", ["dcd", "nc"])
def test_a_header_may_claim_more_frames_than_exist(suffix, peptide, read, tmp_path):
    u, top, xyz = peptide
    size = write(tmp_path / f"short.{suffix}", u, xyz[:70]).stat().st_size
    os.truncate(path := write(tmp_path / f"run.{suffix}", u, xyz), size)
    reading, _ = read(path, top)
    assert (reading.n_frames, len(reading.warnings)) == (70, 1)


@pytest.mark.parametrize("suffix", ["xtc", "trr"])
def test_damage_in_mid_file_names_the_frame_and_can_be_stopped_before(suffix, peptide, read, tmp_path):
    u, top, xyz = peptide
    place = write(tmp_path / f"short.{suffix}", u, xyz[:80]).stat().st_size
    with (path := write(tmp_path / f"run.{suffix}", u, xyz)).open("rb+") as file:
        file.seek(place)
        file.write(b"\xff" * 100)
    with pytest.raises(SaddlewayError, match=rf"run.{suffix} is damaged at frame 80"):
        read(path, top)
    assert read(path, top, stop=80)[0].n_frames == 80


@pytest.mark.parametrize("filler", [b"\0", b"\xff", b"\x5a"])
def test_damage_inside_a_compressed_frame_is_named_even_if_it_crashes_the_decoder(filler, peptide, read, tmp_path):
    u, top, xyz = peptide
    place = write(tmp_path / "short.xtc", u, xyz[:80]).stat().st_size
    with (path := write(tmp_path / "run.xtc", u, xyz)).open("rb+") as file:
        file.seek(place + 56)
        file.write(filler * 32)
    with pytest.raises(SaddlewayError, match=r"run.xtc is damaged at frame 80"):
        read(path, top)


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e7, 400.0])
def test_nan_and_exploded_coordinates_name_file_and_frame(value, peptide, read, tmp_path):
    u, top, xyz = peptide
    xyz[37, 20] = value
    with pytest.raises(SaddlewayError, match=r"run.dcd is damaged at frame 37"):
        read(write(tmp_path / "run.dcd", u, xyz), top)


def test_different_atom_counts_name_both_files_and_the_cause(peptide, read, tmp_path):
    _, top, _ = peptide
    alpha = universe(residues(atoms={"CA": (0, 0, 0)}))
    with pytest.raises(SaddlewayError, match=r"top.pdb has 60 atoms but .*ca.xtc has 12.*only the Cα"):
        read(write(tmp_path / "ca.xtc", alpha, wobble(alpha)), top)


def test_many_files_with_odd_names_leave_their_folder_untouched(peptide, tmp_path):
    u, top, _ = peptide
    (folder := tmp_path / "données de l'été").mkdir()
    runs = [write(folder / f"répét {k}.xtc", u, part) for k, part in enumerate(np.split(wobble(u, 3000), 300))]
    folder.chmod(0o555)
    result = sw.landscape(runs, topology=top, modes=4)
    folder.chmod(0o755)
    assert (len(result.reading.runs), result.reading.n_frames) == (300, 3000)
    assert sorted(folder.iterdir()) == sorted(runs)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.xtc", b"", "is empty"),
        ("run.xtc", b"not a trajectory at all" * 9, "does not start like an XTC"),
        ("run.dcd", b"not a trajectory at all" * 9, "Cannot read"),
        ("run.docx", b"text", "holds no table of numbers"),
        ("run.xtc.gz", b"text", "Unpack it first"),
        ("run.npy", b"text", "not a whole NumPy array"),
    ],
)
def test_files_that_are_not_runs_are_named(name, content, message, peptide, read, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SaddlewayError, match=message):
        read(tmp_path / name, peptide[1])


@pytest.mark.parametrize("suffix", ["rst7", "inpcrd"])
def test_an_amber_restart_serves_as_a_structure(suffix, peptide, tmp_path):
    _, top, xyz = peptide
    numbers = [f"{value:12.7f}" for value in xyz[0].ravel()]
    lines = ["".join(numbers[start : start + 6]) for start in range(0, len(numbers), 6)]
    (path := tmp_path / f"folded.{suffix}").write_text("\n".join(["title", f"{xyz.shape[1]:5}", *lines, ""]))
    np.testing.assert_allclose(io.read_structure(path, "all", top)[1], xyz[:1], atol=1e-5)
