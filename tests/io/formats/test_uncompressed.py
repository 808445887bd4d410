"""TRR, DCD and NetCDF, whose chosen atoms are read straight from their bytes."""

import os
import struct

import MDAnalysis as mda
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from MDAnalysis.lib.formats.libdcd import DCDFile
from MDAnalysis.lib.formats.libmdaxdr import TRRFile

from saddleway import SaddlewayError
from saddleway.io.formats import byte_ranges
from saddleway.io.formats.trajectories import open_file

pytestmark = pytest.mark.filterwarnings("ignore")


def written(path, n_atoms, n_frames=5):
    u = mda.Universe.empty(n_atoms, trajectory=True, velocities=True)
    with (
        mda.Writer(str(path), n_atoms, velocities=True) if path.suffix == ".nc" else mda.Writer(str(path), n_atoms) as w
    ):
        for k, xyz in enumerate(np.random.default_rng(0).uniform(-90, 90, (n_frames, n_atoms, 3))):
            u.atoms.positions, u.dimensions = xyz, [50 + k, 60, 70, 80, 85, 95]
            w.write(u.atoms)
    return u.load_new(str(path))


@pytest.mark.parametrize("suffix", ["trr", "dcd", "nc"])
@pytest.mark.parametrize("n_atoms", [1, 20, 30_000])
def test_any_atoms_of_any_frames_equal_mdanalysis(suffix, n_atoms, tmp_path):
    u = written(path := tmp_path / f"run.{suffix}", n_atoms)
    xyz, boxes = map(np.array, zip(*[(s.positions.copy(), s.triclinic_dimensions) for s in u.trajectory], strict=True))
    rng = np.random.default_rng(0)
    for atoms in (np.arange(n_atoms), rng.integers(0, n_atoms, 6)):
        for rows in (np.arange(5), np.array([3, 3, 0, 4])):
            found = open_file(path, n_atoms).take(rows).read(atoms)
            np.testing.assert_array_equal(found[0], xyz[rows][:, atoms], strict=True)
            np.testing.assert_allclose(found[1], boxes[rows], atol=1e-4)


@pytest.mark.parametrize("suffix", ["trr", "dcd", "nc"])
def test_a_file_that_shrinks_after_it_was_opened_is_named(suffix, tmp_path):
    written(path := tmp_path / f"run.{suffix}", 500)
    source = open_file(path, 500)
    os.truncate(path, int(path.stat().st_size * 0.65))
    with pytest.raises(SaddlewayError, match=rf"run.{suffix} is damaged at frame [34]: it ends early"):
        source.read(np.arange(500))


@pytest.mark.parametrize("real", [">f4", ">f8"])
def test_trr_frames_may_differ_in_what_they_hold(real, tmp_path):
    rng, size, path = np.random.default_rng(0), np.dtype(real).itemsize, tmp_path / "run.trr"
    with path.open("wb") as file:
        for k, parts in enumerate(["bx", "bxvf", "bv", "bwpx", "x", "bxf"]):
            sizes = [size * (part in parts) * (21 if part in "xvf" else 9) for part in "bwp..xvf"]
            file.write(struct.pack(">3i12s13i", 1993, 13, 12, b"GMX_trn_file", 0, 0, *sizes, 7, k, 0))
            file.write(np.r_[k / 4, 0, rng.normal(size=sum(sizes) // size)].astype(real).tobytes())
    with TRRFile(str(path)) as file:
        frames = [frame for frame in file if frame.hasx]
    source = open_file(path, 7)
    xyz, boxes = source.read(np.arange(7))
    assert source.times.tolist() == [0, 0.25, 0.75, 1, 1.25]
    np.testing.assert_array_equal(xyz, [10 * frame.x for frame in frames])
    np.testing.assert_array_equal(boxes, [10 * frame.box * (k != 3) for k, frame in enumerate(frames)])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("free", [np.arange(8), np.array([1, 2, 6])])
def test_dcd_of_either_byte_order_with_fixed_atoms(order, free, tmp_path):
    def record(content):
        return struct.pack(f"{order}i", len(content)) + content + struct.pack(f"{order}i", len(content))

    xyz = np.random.default_rng(0).normal(size=(4, 8, 3)).astype(np.float32)
    fixed = np.setdiff1d(np.arange(8), free)
    xyz[:, fixed] = xyz[0, fixed]
    controls = struct.pack(f"{order}4s9if10i", b"CORD", 4, 0, 1, 0, 0, 0, 0, 0, len(fixed), 1, 1, *[0] * 8, 24)
    records = [controls, struct.pack(f"{order}i80s", 1, b"title"), struct.pack(f"{order}i", 8)]
    records += [(free + 1).astype(f"{order}i4").tobytes()] if len(fixed) else []
    for k, frame in enumerate(xyz):
        records.append(struct.pack(f"{order}6d", 30 + k, 90, 40, 90, 90, 50))
        records += [column.astype(f"{order}f4").tobytes() for column in (frame[free] if k else frame).T]
    (path := tmp_path / "run.dcd").write_bytes(b"".join(map(record, records)))
    with DCDFile(str(path)) as file:
        np.testing.assert_array_equal(file.read().xyz, xyz[0])
    for rows in (np.arange(4), np.array([3, 0, 2]), np.array([0])):
        found, boxes = open_file(path, 8).take(rows).read(np.array([6, 0, 2, 7]))
        np.testing.assert_array_equal(found, xyz[rows][:, [6, 0, 2, 7]])
        np.testing.assert_array_equal(boxes, [np.diag([30 + k, 40, 50]) for k in rows])


def test_a_dcd_that_lost_bytes_names_the_frame(tmp_path):
    written(path := tmp_path / "run.dcd", 500)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + data[len(data) // 2 + 4 :])
    with pytest.raises(SaddlewayError, match=r"run.dcd is damaged at frame 2"):
        open_file(path, 500).read(np.arange(10))


@given(st.lists(st.integers(0, 1100), min_size=1, max_size=30), st.integers(1, 200), st.booleans())
def test_ranges_are_slices_of_the_file(tmp_path, monkeypatch, offsets, length, in_order):
    monkeypatch.setattr(byte_ranges, "NEAR", 20)
    monkeypatch.setattr(byte_ranges, "BATCH", 128)
    (path := tmp_path / "bytes").write_bytes(content := np.random.default_rng(0).bytes(1000))
    offsets = sorted(offsets) if in_order else offsets
    found = [
        batch.data[start:stop].tobytes()
        for batch in byte_ranges.read_ranges(path, np.array(offsets), length)
        for start, stop in zip(batch.starts, batch.stops, strict=True)
    ]
    assert found == [content[offset : offset + length] for offset in offsets]
