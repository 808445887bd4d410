from contextlib import ExitStack

import numpy as np
import pytest
from molecules import AMINO, residues, universe, wobble, write

import saddleway as sw
from saddleway import SaddlewayError, io
from saddleway.features import contact_pairs

SUGAR = {
    "P": (-2, 1, 0),
    "O5'": (-1.5, 0, 0),
    "C4'": (0, 0, 0),
    "C3'": (1, 1, 0),
    "O2*": (1, 0, 1),
    "C1'": (0, -2, 0),
    "H1'": (0, -3, 0),
}


def molecule(tmp_path, parts, name="top.pdb", detail="representative", **options):
    return io.open_runs(write(tmp_path / name, universe(parts)), detail, **options).reading


def test_water_ions_and_ligands_are_left_out_and_named(tmp_path):
    others = [("SOL", 20 + k, "A", {"OW": (20, 3 * k, 0), "HW1": (21, 3 * k, 0)}) for k in range(3)]
    others += [("CA", 30, "A", {"CA": (9, 9, 9)}), ("ATP", 31, "A", residues(1, atoms=SUGAR, origin=(30, 0, 0))[0][3])]
    others += [("GLU", 40, "A", residues(1, origin=(0, 30, 0))[0][3])]
    for name in ("top.pdb", "top.gro"):
        reading = molecule(tmp_path, residues() + others, name)
        assert reading.molecule.tags == [str(k) for k in range(1, 13)]
        assert "Left out: 3 SOL, 1 CA, 1 ATP, 1 GLU." in reading.lines


def test_calcium_and_caps_are_not_alpha_carbons(tmp_path):
    caps = (
        [("ACE", 0, "A", {"CA": (3, -3, -1), "C": (3, -2, -1)})],
        [("NME", 13, "A", {"N": (-3, -3, 20), "CA": (-2, -4, 20)})],
    )
    parts = caps[0] + residues() + caps[1] + [("CA", 14, "A", {"CA": (9, 9, 9)})]
    assert molecule(tmp_path, parts).molecule.n_atoms == 12
    assert molecule(tmp_path, parts, select="name CA").molecule.n_atoms == 12


@pytest.mark.parametrize(
    ("names", "atoms", "rise", "representative"),
    [(["HID", "LYSH", "MSE", "XYZ"], AMINO, 3.8, "CA"), (["RC5", "RG", "GUA", "PSU"], SUGAR, 6, "C4'")],
)
def test_residues_are_recognised_by_their_atoms(names, atoms, rise, representative, tmp_path):
    parts = residues(8, names=names, atoms=atoms, rise=rise)
    found = molecule(tmp_path, parts, "top.gro").molecule
    assert found.names.tolist() == 2 * names
    assert set(found.atom_names) == {representative}
    assert np.diff(found.sequence).tolist() == [1] * 7
    heavy = set(molecule(tmp_path, parts, "top.gro", "heavy").molecule.atom_names)
    assert heavy == {name.replace("*", "'") for name in atoms if name[0] != "H"}


def test_too_few_alpha_carbons_give_heavy_atoms(tmp_path):
    reading = molecule(tmp_path, residues(2))
    assert reading.molecule.atom_names.tolist() == ["N", "CA", "CB", "C"] * 2
    assert any("heavy atoms" in line for line in reading.lines)


def test_alternate_locations_insertion_codes_and_repeated_numbers(tmp_path):
    labels = [("GLY", 1, " "), ("SER", 2, " "), ("ALA", 2, "A"), ("VAL", 3, " "), ("VAL", 3, " "), ("LEU", 4, " ")]
    lines = []
    for (name, number, code), residue in zip(labels, residues(6), strict=True):
        for atom, (x, y, z) in residue[3].items():
            for location, occupancy, shift in [("A", 0.3, 0.5), ("B", 0.7, 0)] if name == "SER" else [(" ", 1, 0)]:
                lines.append(
                    f"ATOM  {len(lines) + 1:5}  {atom:3}{location}{name}  {number:4}{code}   "
                    f"{x + shift:8.3f}{y:8.3f}{z:8.3f}{occupancy:6.2f}  0.00"
                )
    (tmp_path / "top.pdb").write_text("\n".join(lines) + "\nEND\n")
    found, xyz = io.read_structure(tmp_path / "top.pdb", "all")
    assert found.labels == ["GLY1", "SER2", "ALA2A", "VAL3", "VAL3#2", "LEU4"]
    np.testing.assert_allclose(xyz[0], universe(residues(6)).atoms.positions, atol=1e-3)
    assert found.find_pairs("1-2A, 3#2-2").tolist() == [[0, 2], [1, 4]]


def test_atoms_appended_to_the_file_join_their_residue(tmp_path):
    parts = residues()
    strays = [(*part[:3], {"CB": part[3].pop("CB")}) for part in parts[2:4]]
    found, xyz = io.read_structure(write(tmp_path / "top.pdb", universe(parts + strays)), "heavy")
    assert np.bincount(found.residue_of).tolist() == [4] * 12
    np.testing.assert_allclose(xyz[0, 11], strays[0][3]["CB"], atol=1e-3)


def test_only_neighbours_in_a_chain_are_left_out_of_maps(tmp_path):
    with_gap = residues(8)
    found = molecule(tmp_path, with_gap[:3] + with_gap[5:] + residues(3, chain="B", origin=(12, 0, 0))).molecule
    names = {(found.tags[a], found.tags[b]) for a, b in contact_pairs(found.sequence)}
    assert {("A:3", "A:6"), ("A:8", "B:1")} <= names
    assert len(names) == 9 * 8 // 2 - 6
    with pytest.raises(SaddlewayError, match="could be A:1, B:1"):
        found.find("1")


def test_a_selection_of_residues_takes_their_alpha_carbons_and_one_of_atoms_takes_those(tmp_path):
    assert molecule(tmp_path, residues(), select="resid 2:9").molecule.n_atoms == 8
    assert molecule(tmp_path, residues(), select="name N CA C").molecule.n_atoms == 36
    for select, message in (("resid 99", "matches no atom"), ("residue of", "Cannot use the selection")):
        with pytest.raises(SaddlewayError, match=message):
            molecule(tmp_path, residues(), select=select)


def test_the_topologys_coordinates_are_never_taken_for_the_native_state(tmp_path):
    example = sw.example("hairpin")
    text = [
        line[:30] + f"{0:8.3f}" * 3 + line[54:] if line.startswith("ATOM") else line
        for line in example["topology"].read_text().splitlines()
    ]
    (tmp_path / "blank.pdb").write_text("\n".join(text))
    real, blank = (sw.pathways(example["runs"], topology=top) for top in (example["topology"], tmp_path / "blank.pdb"))
    assert "from the data" in blank.end_states
    assert blank.summary()["routes"] == real.summary()["routes"]


def test_few_frames_give_as_many_modes_as_they_support(tmp_path):
    u = universe(residues())
    result = sw.landscape(write(tmp_path / "run.dcd", u, wobble(u, 15)), topology=write(tmp_path / "top.pdb", u))
    assert len(result.modes) == 14
    assert any("support 14 modes, not 30" in line for line in result.warnings)


@pytest.mark.parametrize("select", [None, "resid 2:9 or resname LIG", "name CB", "resid 1:2"])
def test_one_decoding_serves_the_backbone_and_the_representative_atoms(select, tmp_path):
    cap = ("ACE", 0, "A", {"CH3": (3, -3, -1), "C": (3, -2, -1)})
    u = universe([cap, *residues(), ("LIG", 13, "A", {"C1": (9, 0, 9), "O1": (9, 1.4, 9)})])
    run, options = write(tmp_path / "run.xtc", u, wobble(u, 30)), {"topology": write(tmp_path / "top.pdb", u)}
    alone = io.open_runs(run, "representative", select=select, **options)
    with ExitStack() as scratch:
        both = io.survey(io.open_runs(run, "kinetic", select=select, **options), scratch=scratch)[0]
        part = both.representative_part()
        assert part.reading.molecule.labels == alone.reading.molecule.labels
        np.testing.assert_array_equal(part.take(np.arange(30)), alone.take(np.arange(30)))
    assert select == "name CB" or {"N", "CA", "C"} <= set(both.reading.molecule.atom_names)
