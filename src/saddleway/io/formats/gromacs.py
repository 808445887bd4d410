"""XTC and TRR files, through MDAnalysis's low-level decoders, which leave no offsets file beside the input."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile

from saddleway.errors import require
from saddleway.io.formats.sources import Source, as_slice, cut_short, damaged
from saddleway.parallel import kernel
from saddleway.store import Array, read_only

XTC_MAGIC, TRR_MAGIC = 1995, 1993
HEADER = 23
"""Words before the coordinates of an XTC frame; fewer if it has at most 9 atoms."""
WINDOW = 2**16
"""Words of an XTC file that are read at a time while it is indexed."""
MANY_ATOMS = 4000
"""With more, it is quicker to seek from one header to the next."""
LOOK_AHEAD = 2**24
"""Bytes after the last sound frame that are searched for another."""


@dataclass(frozen=True)
class XdrFile(Source):
    """An XTC or TRR file."""

    offsets: Array = field(default_factory=lambda: np.zeros(0, int))
    compressed: bool = True
    damage: int | None = None
    """The first frame that cannot be found, if the file goes on after it."""
    step_resets: tuple[int, ...] = ()
    """Frames at which an XTC file's count of steps goes back, as it does where `gmx trjcat` joined runs."""

    def take(self, rows: Array) -> Self:
        return replace(super().take(rows), offsets=self.offsets[as_slice(rows)], step_resets=())

    def read(self, atoms: Array) -> tuple[Array, Array]:
        n_atoms, boxes = self.shape[0], self.blank(atoms[:0])[1]
        in_place = self.compressed and len(atoms) == n_atoms
        # On damaged data the XTC decoder writes a few atoms past the end of a frame, so it gets room to.
        buffer = np.empty((n_atoms * (len(self) if in_place else 1) + 16, 3), np.float32)
        xyz = buffer[:-16].reshape(-1, n_atoms, 3) if in_place else self.blank(atoms)[0]
        follows = [False, *(self.compressed & (np.diff(self.frames) == 1)).tolist()]
        with self.decoding() as rows, (XTCFile if self.compressed else TRRFile)(self.name) as file:
            file.set_offsets(np.r_[0, self.offsets.astype(np.int64)])  # `seek(0)` ignores the table
            for row in rows:
                if not follows[row]:
                    file.seek(row + 1)
                frame = file.read_direct_x(xyz[row] if in_place else buffer) if self.compressed else file.read()
                boxes[row] = frame.box
                if not in_place:
                    (buffer if self.compressed else frame.x).take(atoms, 0, xyz[row], "clip")
        xyz *= 10
        return xyz, 10 * boxes


def open_xtc(path: Path) -> XdrFile:
    """Index an XTC file by its frame headers.

    The decoder's own index trusts each frame's stated size, so it cannot tell damage from the end of the file.
    """
    with path.open("rb", buffering=0) as file:
        head, size = file.read(8), path.stat().st_size // 4
        magic, n_atoms = struct.unpack(">2i", head.ljust(8, b"\0"))
        require(magic == XTC_MAGIC and n_atoms > 0, f"{path} does not start like an XTC file.")
        words, place = np.empty(WINDOW if n_atoms < MANY_ATOMS else HEADER, np.uint32), 0
        offsets, steps, times = [np.zeros(0, int)], [np.zeros(0, np.uint32)], [np.zeros(0, np.uint32)]
        while place < size:
            file.seek(4 * place)
            starts, end = _walk_xtc(words[: file.readinto(words.data) // 4], n_atoms, size - place)
            if not end:
                break
            offsets.append(starts + place)
            steps.append(words[2:][starts])
            times.append(words[3:][starts])
            place += end
    stored = np.concatenate(times).view(">f4").astype(float)
    source = _indexed(path, n_atoms, 4 * np.concatenate(offsets), stored, 4 * place, XTC_MAGIC)
    resets = np.flatnonzero(np.diff(np.concatenate(steps).view(">i4")) < 0) + 1
    return replace(source, step_resets=tuple(resets.tolist()))


@kernel
def _big_endian(word: int) -> int:
    word = np.int64(word)  # type: ignore[assignment]
    return (word & 255) << 24 | (word >> 8 & 255) << 16 | (word >> 16 & 255) << 8 | word >> 24


@kernel
def _walk_xtc(words: Array, n_atoms: int, left: int) -> tuple[Array, int]:
    """The first word of each sound frame that ends within the `left` words of the file, and the word after them."""
    starts, n, place = np.empty(len(words) // 14 + 1, np.int64), 0, 0
    header = HEADER if n_atoms > 9 else 14
    while place + header <= len(words):
        if _big_endian(words[place]) != XTC_MAGIC:
            break
        if not _big_endian(words[place + 1]) == _big_endian(words[place + 13]) == n_atoms:
            break
        body = (_big_endian(words[place + 22]) + 3) // 4 if n_atoms > 9 else 3 * n_atoms
        if body > 3.6 * n_atoms or place + header + body > left:
            break
        starts[n] = place
        n, place = n + 1, place + header + body
    return starts[:n], place


def is_xtc(source: Source) -> bool:
    return isinstance(source, XdrFile) and source.compressed


def xtc_bytes(source: Source, times: Array) -> Iterator[bytearray]:
    """Each frame of an XTC source as it is stored, but for its time. Copying loses nothing, and needs no decoding."""
    assert isinstance(source, XdrFile)
    path, words = Path(source.name), np.empty(HEADER, np.uint32)
    size = path.stat().st_size
    with path.open("rb") as file:
        for offset, time in zip(source.offsets.tolist(), times.tolist(), strict=True):
            file.seek(offset)
            _, length = _walk_xtc(words[: file.readinto(words.data) // 4], source.shape[0], (size - offset) // 4)
            file.seek(offset)
            frame = bytearray(file.read(4 * length))
            struct.pack_into(">f", frame, 12, time)
            yield frame


def open_trr(path: Path) -> XdrFile:
    """Index the frames of a TRR file that hold coordinates."""
    size = path.stat().st_size
    offsets, times, n_atoms, place = [], [], 0, 0
    with path.open("rb", buffering=0) as file:
        while len(header := file.read(92)) == 92:
            magic, *sizes, atoms = struct.unpack_from(">i20x10Ii", header)
            box, x, v, f = sizes[2], *sizes[7:]
            if magic != TRR_MAGIC or atoms <= 0 or atoms != (n_atoms or atoms):
                break
            n_atoms, real = atoms, 8 if box == 72 or max(x, v, f) == 24 * atoms else 4
            end = place + 76 + 2 * real + sum(sizes)
            if end > size:
                break
            if x:
                offsets.append(place)
                times.append(struct.unpack_from(">d" if real == 8 else ">f", header, 76)[0])
            place = file.seek(end)
    require(n_atoms, f"{path} does not start like a TRR file.")
    return _indexed(path, n_atoms, np.array(offsets, int), np.array(times), place, TRR_MAGIC)


def _indexed(path: Path, n_atoms: int, offsets: Array, times: Array, end: int, magic: int) -> XdrFile:
    """Judge what follows the last sound frame: more frames mean damage, anything else a file cut short."""
    n, size = len(offsets), path.stat().st_size
    require(n, f"{path} holds no complete frame of coordinates.")
    offsets = offsets.astype(np.uint32) if size < 2**32 else offsets
    source = XdrFile(str(path), (n_atoms, 3), _numbers(n), times, offsets=offsets, compressed=magic == XTC_MAGIC)
    if end == size:
        return source
    with path.open("rb") as file:
        file.seek(int(offsets[-1]))
        opening = file.read(8)
        file.seek(max(end - 8, int(offsets[-1]) + 8))
        last, rest = file.read(min(8, end - int(offsets[-1]) - 8)), file.read(LOOK_AHEAD)
    if opening in rest[1:] or size - end > len(rest) or (rest[:4] == opening[:4] and rest[:8] != opening[: len(rest)]):
        return replace(source, damage=n)
    # A crash can leave the file padded with zeros, which then also fill the end of the last frame.
    if n > 1 and not any(last + rest):
        source = replace(source.take(np.arange(n - 1)), times=times[:-1])
    return replace(source, warning=cut_short(path, len(source)))


@lru_cache(maxsize=4)
def _numbers(n: int) -> Array:
    """Files of one length share their frame numbers."""
    return read_only(np.arange(n, dtype=np.int32))


def check_reaches(source: Source, stop: float) -> None:
    """Refuse to take a damaged file for a short one, unless only frames before the damage were asked for."""
    if isinstance(source, XdrFile) and source.damage is not None and stop > source.damage:
        raise damaged(source.name, source.damage, "no sound frame starts there, yet the file goes on")
