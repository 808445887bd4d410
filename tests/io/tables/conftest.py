import numpy as np
import pytest
from molecules import write

from saddleway import io


@pytest.fixture
def run(peptide, tmp_path):
    """Write frames with these times in ps to an XTC file."""

    def run(times, name="run.xtc", first=0):
        u, _, xyz = peptide
        return write(tmp_path / name, u, xyz[first : first + len(times)], times=times)

    return run


@pytest.fixture
def frames(peptide, run):
    """The reading of these runs; by default, of 20 frames at 10 to 200 ps."""

    def frames(runs=None, **options):
        return io.open_runs(runs or run(np.arange(10, 201, 10)), "all", topology=peptide[1], **options).reading

    return frames


@pytest.fixture
def table(tmp_path):
    """Write a header, and a row from `pattern` for each time t, with its step, energy e and weight w."""

    def table(header, pattern="", times=range(10, 201, 10), footer="", clock=0, name="table.txt"):
        rows = [
            pattern.format(
                t=t + clock,
                step=500 * (t + clock),
                k=t // 10 - 1,
                n=t // 10,
                e=-1000 - t / 10,
                w=t / 100,
                logw=5000 + np.log(t / 100 + 1e-300),
            )
            for t in times
        ]
        (tmp_path / name).write_text(header + "".join(row + "\n" for row in rows) + footer, "utf-8")
        return tmp_path / name

    return table
