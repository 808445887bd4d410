"""Text trajectories that MDAnalysis reads only in part: GRO, LAMMPS dumps and Amber's text format."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple, Self

import numpy as np
from MDAnalysis.lib.util import openany

from saddleway.errors import require
from saddleway.io.formats.cells import box_vectors
from saddleway.io.formats.sources import Source, as_slice, cut_short, damaged
from saddleway.io.formats.units import in_picoseconds
from saddleway.store import Array

_TITLE_TIME = re.compile(rb"\bt= *(-?\d+\.?\d*(?:[eE][-+]?\d+)?)")
_TOUCHING = re.compile(rb"(\.\d{5})(?=-?\d+\.)")
"""The end of a number that fills its field, in the box line of a GRO file."""
_LAMMPS_TIME_UNITS = {b"real": "fs", b"metal": "ps"}
"""The styles whose lengths are in Å."""
_LAMMPS_COLUMNS = [b"x y z", b"xu yu zu", b"xs ys zs", b"xsu ysu zsu"]
"""Positions may be wrapped or unwrapped (u), and in Å or scaled (s) by the box."""
_AMBER_REPLICA_HEADINGS = (b"REMD", b"HREMD", b"RXSGLD")


class _Frame(NamedTuple):
    """The lines of one frame, not yet parsed."""

    n_atoms: int
    atoms: list[bytes]
    items: dict[bytes, list[bytes]]
    """Its other lines, by what they hold."""


def _lines(file: IO[bytes], count: int) -> list[bytes]:
    """The next lines. Raises `EOFError` if there are fewer, or if the last is cut off."""
    lines = list(islice(file, count))
    if len(lines) < count or (lines and not lines[-1].endswith(b"\n")):
        raise EOFError
    return lines


def _next_gro_frame(file: IO[bytes]) -> _Frame:
    title, count = _lines(file, 2)
    atoms, box = _lines(file, int(count)), file.readline()
    if not box.endswith(b"\n") and len(box.split()) not in (3, 9):  # edited structures often lack the last newline
        raise EOFError
    return _Frame(len(atoms), atoms, {b"title": [title], b"box": [box]})


def _parse_gro_frame(frame: _Frame, atoms: Array) -> tuple[Array, Array]:
    # Numbers may touch, and their width is the distance between decimal points.
    point = frame.atoms[0].index(b".", 20)
    width = frame.atoms[0].index(b".", point + 1) - point
    fields = b"".join(frame.atoms[atom][20 : 20 + 3 * width] for atom in atoms.tolist())
    xyz = np.frombuffer(fields, f"S{width}").astype(np.float32).reshape(len(atoms), 3)
    numbers, box = _TOUCHING.sub(rb"\1 ", frame.items[b"box"][0]).split(), np.zeros(9)
    box[[0, 4, 8, 1, 2, 3, 5, 6, 7][: len(numbers)]] = np.array(numbers, float)
    return 10 * xyz, 10 * box.reshape(3, 3)


def _next_lammps_frame(file: IO[bytes]) -> _Frame:
    items: dict[bytes, list[bytes]] = {}
    while not (heading := _lines(file, 1)[0]).startswith(b"ITEM: ATOMS"):
        name = heading.removeprefix(b"ITEM:").split()[0]
        items[name] = [heading, *_lines(file, 3 if name == b"BOX" else 1)]
    n_atoms = int(items[b"NUMBER"][1])
    atoms = [*_lines(file, n_atoms - 1), file.readline()]  # the last line may lack its newline
    if len(atoms[-1].split()) < len(heading.split()) - 2:
        raise EOFError
    return _Frame(n_atoms, atoms, {**items, b"ATOMS": [heading]})


def _parse_lammps_frame(frame: _Frame, atoms: Array) -> tuple[Array, Array]:
    names = frame.items[b"ATOMS"][0].split()[2:]
    wanted = next((columns.split() for columns in _LAMMPS_COLUMNS if set(columns.split()) <= set(names)), None)
    if wanted is None:
        raise ValueError("it has no columns x, y and z")
    table = np.loadtxt(frame.atoms, usecols=[names.index(name) for name in (*wanted, b"id") if name in names], ndmin=2)
    xyz = (table[np.argsort(table[:, 3])] if b"id" in names else table)[atoms, :3]
    heading, *rows = frame.items[b"BOX"]
    bounds = np.loadtxt(rows)
    if b"abc" in heading:
        box = bounds[:, :3]
    else:  # the bounds enclose the tilted cell
        xy, xz, yz = bounds[:, 2] if b"xy" in heading else np.zeros(3)
        x, y, z = bounds[:, 1] - bounds[:, 0] - [abs(xy) + abs(xz), abs(yz), 0]
        box = np.array([[x, 0, 0], [xy, y, 0], [xz, yz, z]])
    return xyz @ box if wanted[0].startswith(b"xs") else xyz, box


def _next_amber_frame(n_atoms: int, has_box: bool, file: IO[bytes]) -> _Frame:
    lines = _lines(file, 1)
    lines = [] if lines[0].startswith(_AMBER_REPLICA_HEADINGS) else lines
    lines += _lines(file, -(-3 * n_atoms // 10) - len(lines))
    if lines[-1].count(b".") != (3 * n_atoms % 10 or 10):
        raise ValueError("it ends with another count of numbers")
    return _Frame(n_atoms, lines, {b"box": _lines(file, int(has_box))})


def _parse_amber_frame(frame: _Frame, atoms: Array) -> tuple[Array, Array]:
    fields = np.frombuffer(b"".join(line.rstrip() for line in frame.atoms), "S8").reshape(frame.n_atoms, 3)
    cell = np.array([[0, 0, 0, 90, 90, 90]], float)
    numbers = re.findall(rb"\d+\.\d{1,3}", b"".join(frame.items[b"box"]))
    cell[0, : len(numbers)] = np.array(numbers, float)
    return fields[atoms].astype(np.float32), box_vectors(cell)[0]


@dataclass(frozen=True)
class TextFile(Source):
    """A text file, with the functions that fetch and parse one of its frames."""

    offsets: Array = field(default_factory=lambda: np.zeros(0, int))
    next_frame: Callable[[IO[bytes]], _Frame] = _next_gro_frame
    parse: Callable[[_Frame, Array], tuple[Array, Array]] = _parse_gro_frame

    def take(self, rows: Array) -> Self:
        return replace(super().take(rows), offsets=self.offsets[as_slice(rows)])

    def read(self, atoms: Array) -> tuple[Array, Array]:
        xyz, boxes = self.blank(atoms)
        with self.decoding() as rows, openany(self.name, "rb") as file:
            for row in rows:
                file.seek(self.offsets[row])
                xyz[row], boxes[row] = self.parse(self.next_frame(file), atoms)
        return xyz, boxes


def _index(
    path: Path, next_frame: Callable[[IO[bytes]], _Frame], n_titles: int = 0
) -> tuple[TextFile, list[dict[bytes, list[bytes]]]]:
    """The complete frames of a file, and the `items` of each."""
    offsets: list[int] = []
    items, n_atoms = [], 0
    with openany(str(path), "rb") as file:
        _lines(file, n_titles)
        while True:
            offset = file.tell()
            try:
                frame = next_frame(file)
            except (EOFError, ValueError, LookupError):
                goes_on = any(line.strip() for line in file)
                break
            n_atoms = n_atoms or frame.n_atoms
            if frame.n_atoms != n_atoms:
                raise damaged(str(path), len(offsets), f"it has {frame.n_atoms:,} atoms, not {n_atoms:,}", False)
            offsets.append(offset)
            items.append(frame.items)
        if goes_on and offsets:
            raise damaged(str(path), len(offsets), "no frame starts there, yet the file goes on", False)
        require(offsets, f"{path} holds no complete frame.")
        file.seek(offset)
        warning = cut_short(path, len(offsets)) if file.read().strip() else None
    source = TextFile(str(path), (n_atoms, 3), np.arange(len(offsets)), None, warning, np.array(offsets), next_frame)
    return source, items


def open_gro(path: Path) -> Source:
    source, items = _index(path, _next_gro_frame)
    return replace(source, times=times_in_titles([item[b"title"][0] for item in items]))


def open_lammps_dump(path: Path) -> Source:
    """A dump holds step numbers and not times, unless it was written with `dump_modify time yes units yes`."""
    source, items = _index(path, _next_lammps_frame)
    style = items[0][b"UNITS"][1].strip() if b"UNITS" in items[0] else None
    times = None
    if style in _LAMMPS_TIME_UNITS and all(b"TIME" in item for item in items):
        times = in_picoseconds(np.array([item[b"TIME"][1] for item in items], float), _LAMMPS_TIME_UNITS[style])
    return replace(source, times=times, parse=_parse_lammps_frame)


def times_in_titles(titles: list[bytes]) -> Array | None:
    """The times in ps that GROMACS writes as "t= 10.0" in the title of each frame, if all have one."""
    found = [float(match[1]) for title in titles if (match := _TITLE_TIME.search(title))]
    return in_picoseconds(np.array(found), "ps", program=titles[0]) if found and len(found) == len(titles) else None


def pdb_titles(path: Path) -> Iterator[bytes]:
    with openany(str(path), "rb") as file:
        yield from (line for line in file if line.startswith(b"TITLE") and b"t=" in line)


def open_amber_text(path: Path, n_atoms: int) -> Source:
    """The format does not store the number of atoms, but its lines of ten numbers betray a wrong one."""
    n_full, n_left = divmod(3 * n_atoms, 10)
    expected = [10] * n_full + [n_left] * (n_left > 0)
    with openany(str(path), "rb") as file:
        lines = (line for line in file if not line.startswith(_AMBER_REPLICA_HEADINGS))
        counts = [line.count(b".") for line in islice(lines, 1, len(expected) + 2)]
    following = counts[len(expected)] if len(counts) > len(expected) else 0
    fits = counts[: len(expected)] == expected and following in (expected[0], 0, 3, 6)
    require(fits, f"{path} is taken for Amber text, but its frames do not have the topology's {n_atoms:,} atoms.")
    source, _ = _index(path, partial(_next_amber_frame, n_atoms, following not in (expected[0], 0)), n_titles=1)
    return replace(source, parse=_parse_amber_frame)
