"""The frames of an MDAnalysis universe, under the options that it was opened with."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.sources import InMemory, Source
from saddleway.io.formats.topology import hushed
from saddleway.io.formats.trajectories import open_file, read_frames
from saddleway.store import Array

_READ_DIRECTLY = ("XTCReader", "TRRReader", "DCDReader", "NCDFReader")


def is_continuous(universe: Any) -> bool:
    """Whether the universe was opened with `continuous=True`, which makes its files the parts of one run."""
    return bool(_options(universe.trajectory).get("continuous"))


def open_universe(universe: Any, name: str) -> list[Source]:
    """One source for each file of a universe. Files are read directly, which is faster, unless it changes frames."""
    require(hasattr(universe, "trajectory"), f"The universe of {name} has no coordinates.")
    trajectory, n_atoms = universe.trajectory, len(universe.atoms)
    readers = getattr(trajectory, "readers", [trajectory])
    with hushed():
        if not trajectory.transformations and all(map(_leaves_frames_alone, readers)):
            files = [open_file(Path(reader.filename), n_atoms) for reader in readers]
            return [replace(file, times=_times(reader, file)) for reader, file in zip(readers, files, strict=True)]
        current = trajectory.ts.frame
        whole = InMemory(name, (n_atoms, 3), np.arange(len(trajectory)))
        xyz, boxes = read_frames(whole, trajectory, universe.atoms.ix)
        times: list[Array | None]
        if is_continuous(universe):  # MDAnalysis has left out the overlaps
            times = [np.array([step.time for step in trajectory], float)]
            each = [whole.frames]
        else:
            times = [_times(reader, _file_behind(reader, n_atoms)) for reader in readers]
            each = np.split(whole.frames, np.cumsum([len(reader) for reader in readers])[:-1])
        trajectory[current]
    whole = replace(whole, values=xyz, boxes=boxes)
    return [replace(whole.take(rows), frames=rows - rows[0], times=own) for rows, own in zip(each, times, strict=True)]


def _options(reader: Any) -> dict[str, Any]:
    """The arguments that a reader was made with."""
    return getattr(reader, "_kwargs", {})


def _leaves_frames_alone(reader: Any) -> bool:
    in_angstroms = getattr(reader, "flavor", "") != "LAMMPS" or reader.units["length"] == "Angstrom"
    is_whole = _options(reader).get("sub") is None
    return type(reader).__name__ in _READ_DIRECTLY and in_angstroms and is_whole and not reader.transformations


def _file_behind(reader: Any, n_atoms: int) -> Source | None:
    try:
        return open_file(Path(reader.filename), n_atoms)
    except (SaddlewayError, TypeError):
        return None


def _times(reader: Any, file: Source | None) -> Array | None:
    """The times of a reader's frames: from the step that the user gave it, or else those that its file stores.

    MDAnalysis takes 1 ps where it knows no step, and takes every DCD header at its word.
    """
    options = _options(reader)
    offset = options.get("time_offset") or 0
    frames = np.arange(len(reader) if file is None or type(reader).__name__ not in _READ_DIRECTLY else len(file))
    if type(reader).__name__ == "MemoryReader":
        return _times_in_memory(reader, file)
    if options.get("dt") and getattr(reader, "format", "") == "LAMMPSDUMP":  # its `dt` is the integration step
        return np.array([step.time for step in reader], float)
    if options.get("dt") or getattr(reader, "flavor", "") == "LAMMPS":
        return offset + frames * float(f"{reader.dt:.7g}")
    if file is None or file.times is None or len(file) != len(frames):
        return None
    return file.times + offset


def _times_in_memory(reader: Any, file: Source | None) -> Array | None:
    """A reader in memory has the step that it was given, or a multiple of the one that MDAnalysis saw in the file."""
    step = float(f"{reader.dt:.7g}")
    is_default = step == 1 and (file is None or file.times is None)
    return None if is_default else np.arange(len(reader)) * step
