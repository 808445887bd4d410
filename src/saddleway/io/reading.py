"""What was read: the files, the runs in them, and where each row came from."""

import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from saddleway.atomic import PathLike
from saddleway.errors import require
from saddleway.io.molecule.molecule import Molecule
from saddleway.notices import Notice
from saddleway.runs import Runs
from saddleway.store import Array, Record


class InputFile(Record):
    """A file that a result came from, or a run that was given in memory (size 0)."""

    path: str
    size: int
    fingerprint: str
    n_frames: int = 0
    given: int = 0
    """Its place in the user's list of runs."""

    @classmethod
    def of(cls, name: str, n_frames: int = 0, given: int = 0) -> Self:
        path = Path(name)
        if not path.is_file():
            return cls(name, 0, "", n_frames, given)
        size = path.stat().st_size
        return cls(str(path.absolute()), size, _fingerprint(path, size), n_frames, given)

    @property
    def name(self) -> str:
        return Path(self.path).name

    def is_at(self, path: Path) -> bool:
        """Whether the existing file `path` is this one: by any link, moved, or copied under the same name."""
        original = Path(self.path)
        if original.is_file() and original.samefile(path):
            return True
        may_be_it = self.size and (path.name == original.name or not original.is_file())
        return bool(may_be_it) and _fingerprint(path, self.size) == self.fingerprint

    def find(self, folder: PathLike | None = None) -> Path:
        """The file where it was or, if it has moved, under `folder`. One that has only grown is still the same."""
        require(self.size, f"This needs the frames of {self.path}, which was given in memory and not as a file.")
        parts = Path(self.path).parts
        places = [Path(folder, *parts[-depth:]) for depth in range(1, len(parts))] if folder is not None else []
        found = [place for place in [*places, Path(self.path)] if place.is_file()]
        require(found, f"{self.path} is missing. If it has moved, name its new folder with --inputs.")
        same = [place for place in found if _fingerprint(place, self.size) == self.fingerprint]
        require(same, f"{found[0]} has changed since this result was made. Restore it, or run the analysis again.")
        return same[0]


def _fingerprint(path: Path, size: int) -> str:
    """A hash of 64 evenly spaced blocks, since hashing terabytes would cost as much as analysing them."""
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        for start in sorted({*range(0, size, max(size // 64, 4096)), max(size - 4096, 0)}):
            file.seek(start)
            digest.update(file.read(min(4096, size - start)))
    return digest.hexdigest()[:32]


class Headings(Record):
    """What the header of a table says of the columns that are analysed."""

    names: Array
    units: Array
    """Empty where none is stated."""
    periods: Array
    """In each column's unit; 0 where none is stated."""

    def require_same(self, other: "Headings | None", ours: str, theirs: str) -> None:
        """Refuse columns with other names, units or periods. `ours` and `theirs` say where each are from."""
        for k, name in enumerate(self.names if other else ()):
            assert other
            require(name.lower() == other.names[k].lower(), f"{theirs} has no column {name}, which {ours} has.")
            units, periods = (self.units[k], other.units[k]), (self.periods[k], other.periods[k])
            require(
                units[0] == units[1] or not all(units),
                f"Column {name} is in {units[0]} in {ours} but in {units[1]} in {theirs}. Convert one of them.",
            )
            require(
                np.isclose(*periods, rtol=1e-3) or not all(periods),
                f"Column {name} has the period {periods[0]:g} in {ours} but {periods[1]:g} in {theirs}.",
            )


class Reading(Record):
    """The provenance of the rows of a result."""

    kind: str
    """"coordinates", "contacts" or "features"."""
    molecule: Molecule | None
    topology: InputFile | None
    files: tuple[InputFile, ...]
    runs: Runs
    file: Array
    """For each row, its index in `files`."""
    frame: Array
    """For each row, its frame in that file."""
    first: Array
    """For each run, the frame of that run which its first row is; each next row is `stride` frames on."""
    stride: Array
    start_time: Array
    """For each run, the time of its first row."""
    dt: float | None
    """The time between rows in ps, if known."""
    dt_source: str
    """Where the time between the files' own frames comes from, before any stride."""
    ordered: bool
    notes: tuple[Notice | str, ...]
    warnings: tuple[Notice | str, ...]
    headings: Headings | None = None
    """The columns that are the features, if these come from tables."""
    beside: tuple[InputFile, ...] = ()
    """The tables that were given beside trajectories."""
    topologies: tuple[InputFile, ...] = ()
    """If there are several: that of each file, with `given` numbering the different ones. `topology` is the first."""

    @property
    def n_frames(self) -> int:
        return self.runs.n_frames

    @property
    def time_step(self) -> float:
        """The time between rows, in `time_unit`."""
        return self.dt or float(self.stride[0])

    @property
    def time_unit(self) -> str:
        return "ps" if self.dt else "frames"

    @property
    def dt_origin(self) -> str:
        """Where `dt` comes from, in words, with any thinning of the stored frames."""
        values = {"dt": self.dt, "source": self.dt_source, "strides": np.unique(self.stride).tolist()}
        return str(Notice("reading.time_step_origin", values))

    @property
    def lines(self) -> list[str]:
        """What was read, in a few sentences."""
        values = {"n_runs": len(self.runs), "n_frames": self.n_frames, "dt": self.dt, "origin": self.dt_origin}
        return [str(notice) for notice in (Notice("reading.what_was_read", values), *self.notes)]

    def own_tables(self) -> list[Path]:
        """The tables that are the runs, or that were given beside them."""
        are_tables = self.headings is not None and self.kind == "features"
        return [Path(file.path) for file in self.beside or (self.files if are_tables else ())]

    def by_topology(self, rows: Array) -> list[tuple[InputFile | None, Array]]:
        """Each topology that some of `rows` have, with their places among `rows`."""
        if not self.topologies:
            return [(self.topology, np.arange(len(rows)))]
        own = np.array([topology.given for topology in self.topologies])[self.file[rows]]
        different = {topology.given: topology for topology in self.topologies}
        return [(different[k], np.flatnonzero(own == k)) for k in np.unique(own).tolist()]

    def run_frames(self, rows: ArrayLike) -> tuple[Array, Array]:
        """The run of each row and its frame in that run, counted before `start` and `step` were applied."""
        run, place = self.runs.locate(rows)
        return run, self.first[run] + place * self.stride[run]

    def row_of(self, run: int, frame: int) -> int:
        """The inverse of `run_frames`."""
        require(0 <= run < len(self.runs), f"There is no run {run}: they count from 0 to {len(self.runs) - 1}.")
        frames = range(self.first[run], self.first[run] + self.runs.lengths[run] * self.stride[run], self.stride[run])
        require(
            frame in frames,
            f"Frame {frame} of run {run} was not analysed; {frames[0]} to {frames[-1]} by {frames.step} were.",
        )
        return int(self.runs.bounds[run] + frames.index(frame))

    def times(self, rows: ArrayLike) -> Array:
        """The time of each row, in `time_unit`."""
        run, place = self.runs.locate(rows)
        return self.start_time[run] + place * self.time_step

    def origins(self, rows: Array) -> dict[str, Array]:
        """Table columns that say where rows came from."""
        run, frame = self.run_frames(rows)
        names = np.array([file.name for file in self.files], object)
        return {"run": run, "frame": frame, "file": names[self.file[rows]], "file_frame": self.frame[rows]}

    def given(self) -> Array:
        """For each run, the place in the user's list that it came from."""
        return np.array([file.given for file in self.files])[self.file[self.runs.bounds[:-1]]]

    def refined(self, keep: Array, breaks: Array) -> Self:
        """Only the rows in the mask `keep`, with a new run starting at each row in the mask `breaks`."""
        if keep.all() and not breaks.any():
            return self
        begins = breaks | self.runs.begins()
        rows = np.flatnonzero(keep)
        starts = np.flatnonzero(np.diff(np.cumsum(begins)[rows], prepend=0))
        run, place = self.runs.locate(rows[starts])
        return self.replace(
            runs=Runs(np.r_[starts, len(rows)]),
            file=self.file[rows],
            frame=self.frame[rows],
            first=np.where(np.diff(run, prepend=-1) > 0, self.first[run] + place * self.stride[run], 0),
            stride=self.stride[run],
            start_time=self.times(rows[starts]),
        )

    def summary(self) -> dict[str, Any]:
        """The part of `summary.json` that every result has."""
        return {
            "n_runs": len(self.runs),
            "n_frames": self.n_frames,
            "residues": self.molecule.labels if self.molecule else [],
            **({"columns": self.headings.names.tolist()} if self.headings else {}),
            "dt": self.dt,
            "dt_source": self.dt_origin,
            "time_unit": self.time_unit,
            "ordered": self.ordered,
            "files": [file.name for file in self.files],
            "read": self.lines,
        }
