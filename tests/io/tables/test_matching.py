import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saddleway import Parts, SaddlewayError, io

TIMES = np.arange(10, 201, 10)
ENERGIES = -1000 - TIMES / 10
OPENMM = '#"Step","Time (ps)","Potential Energy (kJ/mole)"\n'


@given(
    spacing=st.sampled_from([1, 2, 5, 10, 20, 50]),
    equilibration=st.sampled_from([0, 100, 5000]),
    dt=st.sampled_from([None, 10]),
    start=st.integers(0, 4),
)
def test_an_openmm_log_fits_its_frames_whatever_its_clock(spacing, equilibration, dt, start, table, frames):
    path = table(OPENMM, "{step},{t},{e}", range(spacing, 201, spacing), clock=equilibration)
    energies, _ = io.read_energies([path], frames(dt=dt, start=start))
    np.testing.assert_allclose(energies, np.where(TIMES % spacing, np.nan, ENERGIES)[start:])


def test_a_table_on_the_frames_clock_is_not_shifted(table, frames):
    energies, _ = io.read_energies([table("time,energy\n", "{t},{e}", range(0, 200, 10))], frames())
    np.testing.assert_allclose(energies, [*ENERGIES[:-1], np.nan])


@pytest.mark.parametrize(
    ("header", "pattern", "times"),
    [
        ("#Frame      ENE[total]\n", "{n} {e}", TIMES[:-1]),
        ("#Frame      ENE[total]\n", "{n} {e}", TIMES[2:-1:3]),
        ("frame,energy\n", "{n},{e}", TIMES[::3]),
        ("frame,energy\n", "{k},{e}", TIMES[::3]),
        ("frame,energy\n", "{n},{e}", TIMES[4::5]),
        ("frame,energy\n", "{k},{e}", TIMES[::-1]),
    ],
)
def test_frame_numbers_count_from_zero_or_one(header, pattern, times, table, frames):
    energies, _ = io.read_energies([table(header, pattern, times)], frames())
    factor = 4.184 if "ENE" in header else 1
    np.testing.assert_allclose(energies, factor * np.where(np.isin(TIMES, times), ENERGIES, np.nan))


def test_runs_joined_end_to_end_keep_their_own_rows(run, table, frames):
    times = [*TIMES[:10], *TIMES[:10]]
    reading = frames(run(times))
    rows = "".join(f"{t},{e}\n" for t, e in zip(times, ENERGIES, strict=True))
    np.testing.assert_allclose(io.read_energies([table("time,energy\n" + rows, times=[])], reading)[0], ENERGIES)
    with pytest.raises(SaddlewayError, match="start over"):
        io.read_energies([table("time,energy\n", "{t},{e}", [*range(5, 101, 5)] * 2)], reading)


def test_one_table_serves_all_parts_of_a_run(run, table, frames):
    parts = Parts(run(TIMES[:12], "a.xtc"), run(TIMES[12:], "b.xtc", first=12))
    np.testing.assert_allclose(io.read_energies([table("time,energy\n", "{t},{e}")], frames([parts]))[0], ENERGIES)
