"""Read chosen bytes of a file, in few system calls and bounded memory.

Files are read and not mapped, since a mapped file that shrinks or whose server fails kills the process.
"""

from collections.abc import Iterator
from io import FileIO
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from saddleway.io.formats.sources import Source, damaged
from saddleway.parallel import kernel
from saddleway.store import Array

NEAR = 2**14
"""Copying so many unwanted bytes costs about as much as another system call."""
BATCH = 2**20
"""Bytes that are held at a time, so that they are still in the processor's cache when they are decoded."""


class Batch(NamedTuple):
    """Some ranges of a file. The range of `rows.start + k` is `data[starts[k] : stops[k]]`."""

    rows: slice
    data: Array
    starts: Array
    stops: Array


def read_ranges(path: str, offsets: Array, length: int, margin: int = 0) -> Iterator[Batch]:
    """Read `length` bytes at each offset, or fewer where the file ends.

    Every batch has `margin` further bytes of no meaning, and is overwritten by the next.
    """
    offsets = offsets.astype(np.int64)
    gaps = offsets[1:] - offsets[:-1]
    joined = (gaps >= 0) & (gaps <= length + NEAR)
    if offsets[-1] - offsets[0] < BATCH and np.count_nonzero(joined) == len(gaps):  # as in each of many short files
        starts = offsets - offsets[0]
        data = np.empty(starts[-1] + length + margin, np.uint8)
        with FileIO(path) as file:
            file.seek(offsets[0])
            n_read = file.readinto(data.data[: len(data) - margin])
        yield Batch(slice(0, len(starts)), data, starts, np.minimum(starts + length, n_read))
        return
    places = np.concatenate([[0], np.cumsum(np.where(joined, gaps, length))])
    new_batch = np.diff(places // BATCH) > 0
    reads = np.flatnonzero(np.concatenate([[True], new_batch | ~joined, [True]]))
    batches = np.flatnonzero(np.concatenate([[True], new_batch, [True]]))
    data = np.empty(min(places[-1], BATCH) + length + margin, np.uint8)
    view = data.data
    with FileIO(path) as file:
        for first, last in pairwise(np.searchsorted(reads, batches).tolist()):
            edges = reads[first : last + 1]
            rows = slice(edges[0], edges[-1])
            starts = places[rows] - places[rows.start]
            begins, ends = starts[edges[:-1] - rows.start], starts[edges[1:] - 1 - rows.start] + length
            reached = []
            for offset, begin, end in zip(offsets[edges[:-1]].tolist(), begins.tolist(), ends.tolist(), strict=True):
                file.seek(offset)
                reached.append(begin + file.readinto(view[begin:end]))
            yield Batch(rows, data, starts, np.minimum(starts + length, np.repeat(reached, np.diff(edges))))


def read_words(source: Source, offsets: Array, columns: Array) -> Array:
    """The 4-byte words that lie `columns` words after the byte offset of each frame, of shape (frames, columns).

    They are as the file has them: view them as its type of number.
    """
    words = np.empty((len(offsets), len(columns)), np.uint32)
    order = np.argsort(columns, kind="stable")
    for group in np.split(order, np.flatnonzero(4 * np.diff(columns[order]) > NEAR) + 1):
        first = int(columns[group[0]])
        within = columns[group] - first
        length = 4 * int(within[-1] + 1)
        for rows, data, starts, stops in read_ranges(source.name, offsets.astype(np.int64) + 4 * first, length):
            is_short = stops - starts < length
            if is_short.any():
                raise damaged(source.name, source.frames[rows][is_short.argmax()], "it ends early")
            _gather(data.view(np.uint32), starts // 4, within, group, words[rows])
    return words


def read_reals(source: Source, offsets: Array, columns: Array, dtype: str) -> Array:
    """As `read_words`, for numbers of 4 or 8 bytes with a type such as ">f8". `columns` counts numbers."""
    n_words = np.dtype(dtype).itemsize // 4
    return read_words(source, offsets, (n_words * columns[:, None] + np.arange(n_words)).ravel()).view(dtype)


def xyz_columns(atoms: Array) -> Array:
    """The places of some atoms' coordinates in a flat array of shape (atoms, 3)."""
    return (3 * atoms.astype(np.int64)[:, None] + np.arange(3)).ravel()


@kernel
def _gather(data: Array, starts: Array, within: Array, columns: Array, words: Array) -> None:
    for row in range(len(starts)):
        for k in range(len(columns)):
            words[row, np.uint64(columns[k])] = data[np.uint64(starts[row] + within[k])]


@kernel
def word_at(data: Array, place: int) -> int:
    """The signed big-endian 32-bit integer at a byte of `data`."""
    word = 0
    for byte in range(4):
        word = word << 8 | int(data[np.uint64(place + byte)])
    return word - (word >> 31 << 32)


@kernel
def float_at(data: Array, place: int) -> np.float32:
    """The big-endian single at a byte of `data`."""
    return np.int32(word_at(data, place)).view(np.float32)


@kernel
def double_at(data: Array, place: int) -> np.float64:
    """The big-endian double at a byte of `data`."""
    return np.int64(word_at(data, place) << 32 | word_at(data, place + 4) & 0xFFFFFFFF).view(np.float64)
