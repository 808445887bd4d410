"""Residues have the file's own numbers and insertion codes, in every topology format."""

from pathlib import Path

import mdtraj
import numpy as np
import pytest
from molecules import residues, universe, wobble, write

from saddleway import io

LABELS = [("MET", -1, ""), ("SER", 0, ""), ("GLY", 52, ""), ("GLY", 52, "A"), ("GLY", 52, "B"), ("TYR", 101, "")]
EXPECTED = ["MET-1", "SER0", "GLY52", "GLY52A", "GLY52B", "TYR101"]


def trace(n):
    """Two frames of `n` Cα atoms."""
    return wobble(universe(residues(n, atoms={"CA": (0, 0, 0)})), 2, size=0.05)


def opened(topology, n=6, **options):
    return io.open_runs(trace(n), "all", topology=topology, **options).reading.molecule


def psf(segment="PROA"):
    atoms = [
        f"{k + 1:8} {segment:4} {f'{number}{code}':4} {name:4} CA   CT1    0.000000       12.0110           0"
        for k, (name, number, code) in enumerate(LABELS)
    ]
    return "\n".join(["PSF", "", "       1 !NTITLE", " REMARKS test", "", "       6 !NATOM", *atoms, "", ""])


def prmtop():
    def section(flag, layout, *lines):
        return [f"%FLAG {flag}", f"%FORMAT({layout})", *lines]

    pointers = [6, *[0] * 10, 6, *[0] * 19]
    bonded = ["BONDS", "ANGLES", "DIHEDRALS"]
    lines = [
        "%VERSION  VERSION_STAMP = V0001.000",
        *section("TITLE", "20a4", "test"),
        *section("POINTERS", "10I8", *["".join(f"{n:8}" for n in pointers[k : k + 10]) for k in range(0, 31, 10)]),
        *section("ATOM_NAME", "20a4", "CA  " * 6),
        *section("RESIDUE_LABEL", "20a4", "".join(f"{name:4}" for name, _, _ in LABELS)),
        *section("RESIDUE_POINTER", "10I8", "".join(f"{k + 1:8}" for k in range(6))),
        *[line for kind in bonded for h in ("INC", "WITHOUT") for line in section(f"{kind}_{h}_HYDROGEN", "10I8", "")],
        "%FLAG RESIDUE_NUMBER",
        "%COMMENT Residue number (resSeq) read from PDB file",
        "%FORMAT(20I4)",
        "".join(f"{number:4}" for _, number, _ in LABELS),
        *section("RESIDUE_ICODE", "20a4", "".join(f"{code:4}" for _, _, code in LABELS).rstrip()),
    ]
    return "\n".join(lines) + "\n"


def mmcif():
    columns = "group_PDB id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id label_seq_id"
    columns += " pdbx_PDB_ins_code Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv auth_seq_id auth_asym_id"
    atoms = [
        f"ATOM {k + 1} C CA . {name} A {k + 1} {code or '?'} {3.8 * k:.1f} 0 0 1 0 {number} A"
        for k, (name, number, code) in enumerate(LABELS)
    ]
    return "\n".join(["data_test", "loop_", *[f"_atom_site.{column}" for column in columns.split()], *atoms, ""])


@pytest.mark.parametrize(
    ("name", "text"), [("top.psf", psf()), ("blank.psf", psf("")), ("top.prmtop", prmtop()), ("top.cif", mmcif())]
)
def test_numbers_and_insertion_codes_are_the_files_own(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert opened(tmp_path / name).labels == EXPECTED
    assert opened(tmp_path / name, select="resid 52A or resid 101").labels == ["GLY52A", "TYR101"]


def test_a_tpr_is_numbered_as_gromacs_writes_it():
    """`gmx grompp` made the file from two copies of a Cα chain and two ions; `gmx editconf` gives these numbers."""
    molecule = opened(Path(__file__).parents[1] / "fixtures/numbered.tpr", 12, select="protein or resname NA")
    assert molecule.numbers.tolist() == [101, 102, 102, 103, 107] * 2 + [108, 109]
    assert molecule.tags[:5] == ["A:101", "A:102", "A:102A", "A:103", "A:107"]
    assert molecule.chain_bounds.tolist() == [0, 5, 10, 11, 12]


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("top.gro", [-2, -1, 0, 1, 2, 3]), ("top.gro", [7, 8, 9, 0, 1, 2]), ("top.pdb", [6001, 6002, 6003, 1, 2, 3])],
)
def test_a_drop_in_the_numbers_is_no_overflow(name, numbers, tmp_path):
    gro = [f"{number:5}ALA     CA{k + 1:5}{0:8.3f}{0:8.3f}{0:8.3f}" for k, number in enumerate(numbers)]
    pdb = [f"ATOM  {k + 1:5}  CA  ALA A{number:4}    {0:8.3f}{0:8.3f}{0:8.3f}" for k, number in enumerate(numbers)]
    (tmp_path / name).write_text("\n".join(pdb if name == "top.pdb" else ["test", "6", *gro, "5 5 5"]) + "\n")
    assert opened(tmp_path / name).numbers.tolist() == numbers


def test_an_mdtraj_topology_keeps_its_numbers(tmp_path):
    frames = mdtraj.load(write(tmp_path / "top.pdb", universe(residues(6, first=101))))
    np.testing.assert_array_equal(io.open_runs(frames, "all").reading.molecule.numbers, np.arange(101, 107))
