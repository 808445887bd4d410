"""A time step is the true one or none."""

import struct

import MDAnalysis as mda
import mdtraj
import numpy as np
import pytest
from molecules import write
from scipy.io import netcdf_file

from saddleway import io

AKMA = 0.04888821
pytestmark = pytest.mark.filterwarnings("ignore")


def time_step(runs, top=None, **options):
    return io.open_runs(runs, "all", topology=top, **options).reading.dt


def dcd(path, u, xyz, delta, every, remark):
    """A DCD file whose header is another program's."""
    content = bytearray(write(path, u, xyz).read_bytes())
    struct.pack_into("<i", content, 16, every)
    struct.pack_into("<f", content, 44, delta)
    content[100:180] = remark.encode().ljust(80)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("delta", "every", "remark", "expected"),
    [
        (0.001, 1, "Cpptraj Generated dcd file.", None),
        (0.001, 1, "", None),
        (1.0, 1, "Created by DCD plugin", None),
        (1 / AKMA, 1, "Created by DCDWriter", None),
        (2.0, 250, "Written by LAMMPS", 0.5),
        (1.0, 1000, "Written by LAMMPS", 1.0),
        (0.005, 1000, "Written by LAMMPS", None),  # ps or reduced units
        (0.002 / AKMA, 500, "Created by OpenMM", 1.0),
    ],
)
def test_dcd_headers(delta, every, remark, expected, peptide, tmp_path):
    u, top, xyz = peptide
    path = dcd(tmp_path / "run.dcd", u, xyz[:30], delta, every, remark)
    assert time_step(path, top) == time_step(mda.Universe(top, path)) == expected


@pytest.mark.parametrize("step", [AKMA, 5 * AKMA, 0.001 * AKMA])
def test_a_placeholder_is_none_after_conversion_too(step, peptide, tmp_path):
    u, top, xyz = peptide
    assert time_step(write(tmp_path / "run.xtc", u, xyz[:30], dt=step), top) is None


@pytest.mark.parametrize(("unit", "expected"), [("femtosecond", 0.002), ("nanoseconds", 2000), ("ps", 2), ("lj", None)])
def test_netcdf_units(unit, expected, peptide, read, tmp_path):
    u, top, xyz = peptide
    path = write(tmp_path / "run.nc", u, xyz[:30] / 10)
    with netcdf_file(path, "a", mmap=False) as file:
        file.variables["time"].units, file.variables["coordinates"].units = unit, "nanometer"
    reading, values = read(path, top)
    assert reading.dt == expected
    np.testing.assert_allclose(values, xyz[:30], atol=1e-4)


def test_times_that_mdtraj_made_up_are_none(peptide, tmp_path):
    u, top, xyz = peptide
    untimed = mdtraj.load(write(tmp_path / "run.dcd", u, xyz[:30]), top=top)
    assert time_step(untimed) is time_step(untimed[::3]) is None
    for suffix in ("nc", "h5", "gro"):
        untimed.save(str(tmp_path / f"saved.{suffix}"))
        assert time_step(tmp_path / f"saved.{suffix}", top) is None
    assert time_step(mdtraj.load(write(tmp_path / "run.xtc", u, xyz[:30]), top=top)) == 2


def test_a_universe_keeps_its_options(peptide, read, tmp_path):
    u, top, xyz = peptide
    plain = dcd(tmp_path / "run.dcd", u, xyz[:30], 0.001, 1, "Cpptraj Generated dcd file.")
    lammps = dcd(tmp_path / "lammps.dcd", u, xyz[:30] / 10, 0.005, 1000, "Written by LAMMPS")
    parts = [write(tmp_path / f"{k}.xtc", u, xyz[k : k + 35], times=2.0 * np.arange(k, k + 35)) for k in (0, 30)]
    assert time_step(mda.Universe(top, plain, dt=50)) == time_step(mda.Universe(top, parts[0], dt=50)) == 50
    assert time_step(mda.Universe(top, xyz, dt=50)) == 50
    assert time_step(mda.Universe(top, plain, in_memory=True)) is time_step(mda.Universe(top, xyz)) is None
    assert time_step(mda.Universe(top, parts[0], transformations=[lambda frame: frame])) == 2
    reading, values = read(mda.Universe(top, lammps, format="LAMMPS", timeunit="ps", lengthunit="nm"))
    assert reading.dt == 5
    np.testing.assert_allclose(values, xyz[:30], atol=1e-3)
    assert read(mda.Universe(top, parts, continuous=True))[0].runs.lengths.tolist() == [65]


def test_the_first_line_gives_the_stored_step_apart_from_the_stride(peptide, read, tmp_path):
    u, top, xyz = peptide
    path = write(tmp_path / "run.xtc", u, xyz)
    reading, _ = read(path, top, step=4)
    assert reading.lines[0] == "Read 1 run, 50 frames 8 ps apart (one frame in 4, at the 2 ps stored in the files)."
    assert "2 ps stored" in reading.summary()["dt_source"]
    assert "12 ps apart (one frame in 4, at the 3 ps from --dt)" in read(path, top, step=4, dt=3)[0].lines[0]
