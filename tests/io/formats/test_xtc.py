import os
import struct
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

from saddleway import SaddlewayError
from saddleway.io.formats import xtc
from saddleway.io.formats.trajectories import open_file


def write(path, xyz, precision=1000.0):
    with XTCFile(str(path), "w") as file:
        for k, frame in enumerate(np.float32(xyz)):
            file.write(frame, np.eye(3) * (3 + k / 7), k, 2.0 * k, precision)
    return path


def by_mdanalysis(path):
    with XTCFile(str(path)) as file:
        frames = list(file)
    return 10 * np.array([frame.x for frame in frames]), 10 * np.array([frame.box for frame in frames])


def solvated(n_atoms, bond=0.1, width=5.0, n_frames=4, seed=0):
    """A chain with bonds of many lengths, then groups of three that are spread over `width`."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(n_frames, n_atoms, 3)) * bond * rng.choice([0.3, 1, 3], (n_atoms, 1))
    centres = rng.uniform(-width / 2, width / 2, (n_frames, n_atoms, 3)).repeat(3, axis=1)[:, :n_atoms]
    return np.where(np.arange(n_atoms)[:, None] < n_atoms / 3, steps.cumsum(axis=1), centres + steps)


def assert_equals_mdanalysis(path, expected):
    source, (xyz, boxes) = open_file(path, 0), expected
    rng, n_atoms = np.random.default_rng(1), xyz.shape[1]
    for atoms in (
        np.arange(n_atoms),
        np.arange(n_atoms // 5 + 1),
        rng.integers(0, n_atoms, 9),
        np.array([n_atoms - 1]),
    ):
        for rows in (np.arange(len(xyz)), rng.integers(0, len(xyz), 6)):
            found = source.take(rows).read(atoms)
            assert found[0].tobytes() == xyz[rows][:, atoms].tobytes()
            assert found[1].tobytes() == boxes[rows].tobytes()


@pytest.mark.parametrize("n_atoms", [1, 9, 10, 11, 6000])
@pytest.mark.parametrize("precision", [10.0, 1000.0, 777.7, 1e6])
def test_coordinates_equal_mdanalysis_bit_for_bit(n_atoms, precision, tmp_path):
    path = write(tmp_path / "run.xtc", solvated(n_atoms), precision)
    assert_equals_mdanalysis(path, by_mdanalysis(path))
    assert open_file(path, 0).times.tolist() == [0, 2, 4, 6]


def test_every_width_of_step_and_of_full_atom_equals_mdanalysis(tmp_path):
    bonds = 2 ** np.arange(0, 20.1, 1 / 3) / 1000
    frames = [solvated(90, bond, bond * spread, 1, seed) for seed, bond in enumerate(bonds) for spread in (9, 70, 900)]
    path = write(tmp_path / "run.xtc", np.concatenate(frames))
    assert_equals_mdanalysis(path, by_mdanalysis(path))


def with_large_magic(path):
    data, offsets = path.read_bytes(), xtc.open_xtc(path).offsets.tolist()
    frames = [data[start:stop] for start, stop in pairwise([*offsets, len(data)])]
    path.write_bytes(b"".join(struct.pack(">i", 2023) + frame[4:88] + bytes(4) + frame[88:] for frame in frames))
    return path


def test_frames_with_a_64_bit_length_give_the_same(tmp_path):
    expected = by_mdanalysis(path := write(tmp_path / "run.xtc", solvated(300)))
    assert_equals_mdanalysis(with_large_magic(path), expected)


def test_bytes_after_the_last_wanted_atom_are_not_read(tmp_path, monkeypatch):
    path, lengths, read_ranges = write(tmp_path / "run.xtc", solvated(30_000)), [], xtc.read_ranges
    monkeypatch.setattr(xtc, "read_ranges", lambda *args: lengths.append(args[2]) or read_ranges(*args))
    assert np.array_equal(xtc.open_xtc(path).read(np.arange(1000))[0], by_mdanalysis(path)[0][:, :1000])
    assert sum(lengths) < path.stat().st_size / 4 / 10


def test_a_solute_that_packs_badly_is_read_on(tmp_path):
    xyz = solvated(3000, bond=0.001, width=0.01, n_frames=9)
    xyz[4:, :200] = np.random.default_rng(0).uniform(0, 5000, (5, 200, 3))
    xyz[:, 200:] = np.arange(2800)[:, None] / 1000
    path = write(tmp_path / "run.xtc", xyz)
    assert np.array_equal(xtc.open_xtc(path).read(np.arange(200))[0], by_mdanalysis(path)[0][:, :200])


def test_a_file_that_shrinks_after_it_was_opened_is_named(tmp_path):
    source = xtc.open_xtc(path := write(tmp_path / "run.xtc", solvated(300)))
    os.truncate(path, int(source.offsets[2]) + 200)
    with pytest.raises(SaddlewayError, match=r"run.xtc is damaged at frame 2: it ends early"):
        source.read(np.arange(300))


def test_scrambled_coordinates_name_their_frame(tmp_path):
    source = xtc.open_xtc(path := write(tmp_path / "run.xtc", solvated(900)))
    with path.open("rb+") as file:
        file.seek(int(source.offsets[2]) + 150)
        file.write(np.random.default_rng(0).bytes(300))
    with pytest.raises(SaddlewayError, match=r"run.xtc is damaged at frame 2"):
        source.read(np.arange(900))


def fuzz(folder, n_trials, seed=0):
    """Damage small files at random, and read them. Returns how many were refused."""
    rng, path, n_refused = np.random.default_rng(seed), folder / "damaged.xtc", 0
    shapes = [(5, 0.1, 5), (12, 0.1, 5), (120, 0.1, 5), (60, 300, 9000), (60, 300, 90_000)]
    originals = [
        write(folder / f"{k}.xtc", solvated(*shape, n_frames=2)).read_bytes() for k, shape in enumerate(shapes)
    ]
    originals.append(with_large_magic(folder / "2.xtc").read_bytes())
    extremes = [0, 1, -1, 8, 9, 72, 73, 2**24, 2**31 - 1, -(2**31)]
    for _ in range(n_trials):
        data = bytearray(originals[rng.integers(len(originals))])
        n_atoms = struct.unpack_from(">i", data, 4)[0]
        for how in rng.integers(4, size=rng.integers(1, 4)):
            place = rng.integers(len(data))
            if how == 0:
                data[place] ^= 1 << rng.integers(8)
            elif how == 1:
                data[place : place + 40] = rng.choice([b"\0", b"\xff", rng.bytes(1)]).ljust(1, b"\0") * 40
            elif how == 2:
                struct.pack_into(">i", data, 4 * rng.integers(13, 24), rng.choice(extremes))
            else:
                data = data[: max(place, 96)]
        path.write_bytes(data)
        try:
            xtc.open_xtc(path).read(rng.integers(0, n_atoms, rng.integers(1, 30)))
        except SaddlewayError:
            n_refused += 1
    return n_refused


def test_damaged_files_are_never_read_out_of_bounds(tmp_path):
    """Numba checks bounds only in code that it compiles with the setting on, and so in a new process."""
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, __file__, tmp_path, "3000"], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert 500 < int(done.stdout) < 2900


if __name__ == "__main__":
    print(fuzz(Path(sys.argv[1]), *map(int, sys.argv[2:])))
