import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from MDAnalysis.lib.distances import distance_array
from molecules import residues, shape_of, tumble, universe, wobble, wrap, write

from saddleway import io
from saddleway.workflows.contact_frames import read_frames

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


def rods(offsets):
    """Straight chains of 12 Cα atoms along x."""
    return [
        ("ALA", k + 1, "ABCDEF"[chain], {"CA": np.add(offset, (3.7 * k, k % 2, 0))})
        for chain, offset in enumerate(offsets)
        for k in range(12)
    ]


def wrap_chains(xyz, cell, size=12):
    """Each chain put back in the cell by its centre."""
    centres = xyz.reshape(len(xyz), -1, size, 3).mean(axis=2)
    return xyz + np.repeat(wrap(centres, cell) - centres, size, axis=1)


@pytest.mark.parametrize("angles", [[90, 90, 90], [60, 60, 90], [109.47, 109.47, 109.47]])
@pytest.mark.parametrize("wrapping", [None, wrap_chains, wrap])
def test_a_complex_longer_than_half_the_box_stays_whole(angles, wrapping, read, tmp_path):
    u, cell = universe(rods([(0, 0, 0), (100, 0, 0), (33, 0, 6), (66, 0, 0)])), [165, 165, 165, *angles]
    xyz = tumble(wobble(u, 20, size=0.1))
    run = write(tmp_path / "run.dcd", u, wrapping(xyz, cell) if wrapping else xyz, cell)
    _, values = read(run, write(tmp_path / "top.pdb", u), ordered=False)
    np.testing.assert_allclose(shape_of(values), shape_of(xyz), atol=1e-3)
    assert wrapping or np.array_equal(values, xyz)


@given(cell=st.sampled_from(CELLS), seed=st.integers(0, 99), wrapping=st.sampled_from([wrap_chains, wrap]))
@example(cell=[55, 55, 55, 109.47, 109.47, 109.47], seed=77, wrapping=wrap_chains)
def test_free_chains_touch_by_minimum_image(cell, seed, wrapping, tmp_path):
    u = universe([part for chain in "ABCDEF" for part in residues(chain=chain, atoms={"CA": (0, 0, 0)})])
    coil = wobble(universe(residues(atoms={"CA": (0, 0, 0)})), 15, size=0.1)
    xyz = wrapping(np.hstack([tumble(coil, 6 * seed + k) for k in range(6)]), cell)
    options = {"topology": write(tmp_path / "top.pdb", u), "ordered": False}
    frames = read_frames(io.open_runs(write(tmp_path / "run.dcd", u, xyz, cell), "heavy", **options), None, io.survey)[
        1
    ]
    first, second = frames.pairs.T
    expected = np.array([distance_array(x, x, np.float32(cell))[first, second] for x in xyz])
    # Chains placed at random can pass through one another. No simulation does that, and it is the sign of a stale box.
    possible = expected[:, first // 12 != second // 12].min(axis=1, keepdims=True) > 3
    clear = possible & (abs(expected - 7.3) > 1e-3)
    assume(clear.any())
    np.testing.assert_array_equal(frames.values()[clear], (expected < 7.3)[clear])


def test_a_fitted_complex_does_not_touch_the_images_of_a_stale_box(tmp_path):
    u = universe(rods([(0, 0, 0), (37, 0, 6), (74, 0, 0)]))
    xyz, options = wobble(u, 10, size=0.1), {"topology": write(tmp_path / "top.pdb", u), "ordered": False}
    stale, none = (
        read_frames(io.open_runs(write(tmp_path / "run.dcd", u, xyz, cell), "heavy", **options), None, io.survey)[
            1
        ].values()
        for cell in ([90, 130, 130, 90, 90, 90], None)
    )
    np.testing.assert_array_equal(stale, none)
