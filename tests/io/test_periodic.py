import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from molecules import residues, shape_of, tumble, universe, wobble, wrap, write

CELLS = [
    [45, 50, 55, 90, 90, 90],
    [60, 60, 60, 60, 60, 90],
    [55, 55, 55, 109.47, 109.47, 109.47],
    [58, 62, 66, 75, 100, 115],
]


@given(
    cell=st.sampled_from(CELLS),
    shift=st.tuples(*[st.floats(-80, 80)] * 3),
    chains=st.integers(1, 3),
    alpha_only=st.booleans(),
    suffix=st.sampled_from(["xtc", "dcd", "nc"]),
    labelled=st.booleans(),
)
def test_wrapping_in_any_cell_changes_nothing(cell, shift, chains, alpha_only, suffix, labelled, read, tmp_path):
    atoms = {"atoms": {"CA": (0, 0, 0)}} if alpha_only else {}
    parts = [residues(chain="ABC"[k], first=1 + 12 * k, origin=(11.5 * k, 0, 0), **atoms) for k in range(chains)]
    u = universe([residue for part in parts for residue in part])
    xyz = tumble(wobble(u, 30)) + np.float32(shift)
    top = write(tmp_path / ("top.pdb" if labelled else "top.gro"), u)  # a GRO file has no chains
    reading, values = read(write(tmp_path / f"run.{suffix}", u, wrap(xyz, cell), cell), top, ordered=True)
    np.testing.assert_allclose(shape_of(values), shape_of(xyz), atol=0.03)
    assert len(reading.molecule.chain_residues()) == chains


def test_two_distant_selected_pieces_are_joined_through_the_chain_between(read, tmp_path):
    u, cell = universe(residues(24)), [50, 50, 50, 90, 90, 90]
    xyz = wobble(u, 20) + np.float32(30)
    path = write(tmp_path / "run.dcd", u, wrap(xyz, cell), cell)
    reading, values = read(path, write(tmp_path / "top.pdb", u), select="resid 1 2 23 24")
    np.testing.assert_allclose(shape_of(values), shape_of(xyz[:, np.r_[:10, 110:120]]), atol=1e-3)
    assert "Made 20 frames whole" in " ".join(reading.lines)


@pytest.mark.parametrize("cell", [[1, 1, 1, 90, 90, 90], [14, 15, 16, 90, 100, 90], [22, 22, 22, 60, 60, 90], None])
def test_fitted_frames_with_a_stale_box_are_untouched(cell, read, tmp_path):
    u = universe(residues() + residues(chain="B", origin=(12, 0, 6)))
    xyz = wobble(u, 40)
    reading, values = read(write(tmp_path / "run.dcd", u, xyz, cell), write(tmp_path / "top.pdb", u))
    np.testing.assert_array_equal(values, xyz)
    assert "whole" not in " ".join(reading.lines)
