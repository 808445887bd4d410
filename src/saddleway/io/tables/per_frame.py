"""Values that users give for each frame of each file, as arrays, `.npy` files or text tables."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from saddleway.errors import SaddlewayError, explained, require
from saddleway.io.reading import Reading
from saddleway.io.tables.as_runs import read_named
from saddleway.io.tables.matching import NO_ROW, FileFrames, has_stored_times, match_rows
from saddleway.io.tables.text_tables import TextTable
from saddleway.notices import Notice
from saddleway.store import Array

log = logging.getLogger("saddleway")

Values = tuple[Array, Notice]
"""A value for each row of a table or array, and what these are."""


def gather(
    given: Any,
    reading: Reading,
    flag: str,
    code: str,
    from_table: Callable[[TextTable], Values],
    from_array: Callable[[Array, str], Values] = lambda array, _: (array, Notice("tables.values")),
    width: int | None = None,
) -> tuple[Array, tuple[Notice, ...]]:
    """A value for each analysed frame, from one table or array for each trajectory file.

    Parameters
    ----------
    given
        Paths or arrays, one for each file; one array for all files; or one table for each run in timed parts.
    flag
        The option's name, for messages.
    code
        The code of the notices.
    from_table, from_array
        These choose and convert the values. `from_array` also gets the file's name, if there is one.
    width
        How many values each frame has, if `from_table` gives a matrix.

    Returns
    -------
    values
        Shape (frames,) or (frames, width), with NaN where a table has no row.
    notices
        What was read and how it was matched; one for all the files that were read alike.
    """
    values = np.full((reading.n_frames, width) if width else reading.n_frames, np.nan)
    alike: dict[str, dict[str, Any]] = {}
    read_last = lru_cache(maxsize=1)(read_named)
    by_file = np.split(np.argsort(reading.file, kind="stable"), np.cumsum(np.bincount(reading.file))[:-1])
    for item, rows in zip(_one_per_file(given, reading, flag), by_file, strict=False):
        if not len(rows):
            continue
        frames = FileFrames.of(reading, rows)
        name = Path(item).name if isinstance(item, str | os.PathLike) else ""
        if _is_table(item):
            table = read_last(Path(item))[0]
            own, what = from_table(table)
            is_the_run = reading.files[reading.file[rows[0]]].is_at(Path(item))
            matched, how = (frames.frame, Notice("tables.in_order")) if is_the_run else match_rows(table, frames)
        else:
            own, what = from_array(_array(item, frames, flag), name)
            matched, how = frames.frame, Notice("tables.in_order")
        values[rows[matched != NO_ROW]] = own[matched[matched != NO_ROW]]
        group = alike.setdefault(repr((what, how)), {"what": what, "how": how, "files": [], "found": 0, "frames": 0})
        group["files"].append(name)
        group["found"] += int(np.sum(~np.isnan(values[rows]).reshape(len(rows), -1).any(axis=1)))
        group["frames"] += len(rows)
    return values, tuple(Notice(code, group | {"files": tuple(group["files"])}) for group in alike.values())


def announced(*notices: Notice) -> tuple[Notice, ...]:
    """Log the notices as progress, and return them for the result."""
    for notice in notices:
        log.info("%s", notice)
    return notices


def require_all(values: Array, reading: Reading, lead: str) -> None:
    """Refuse `values`, one for each frame, if any is NaN. `lead` opens the message."""
    lacking = np.flatnonzero(np.isnan(values))
    if len(lacking):
        first = f"frame {reading.frame[lacking[0]]} of {reading.files[reading.file[lacking[0]]].name}"
        raise SaddlewayError(
            f"{lead} none for {len(lacking):,} of {len(values):,}, first for {first}. "
            "If the table is sparser or shorter, keep to its frames with --start, --step and --stop."
        )


def _one_per_file(given: Any, reading: Reading, flag: str) -> Sequence[Any]:
    lengths = [file.n_frames for file in reading.files]
    if isinstance(given, np.ndarray) and given.size == sum(lengths):
        return np.split(given.ravel(), np.cumsum(lengths)[:-1])
    items = list(given) if isinstance(given, list | tuple) else [given]
    places = [file.given for file in reading.files]
    if len(items) == max(places) + 1 < len(places) and has_stored_times(reading) and all(map(_is_table, items)):
        return [items[place] for place in places]
    require(
        len(items) == len(lengths), f"{flag} needs one item for each of the {len(lengths)} files, not {len(items)}."
    )
    return items


def _is_table(item: Any) -> bool:
    return isinstance(item, str | os.PathLike) and Path(item).suffix.lower() != ".npy"


def _array(item: Any, frames: FileFrames, flag: str) -> Array:
    with explained(f"Cannot read {item}" if isinstance(item, str | os.PathLike) else f"Cannot read {flag}"):
        array = np.asarray(np.load(item) if isinstance(item, str | os.PathLike) else item, float)
    require(
        array.size == frames.n_frames and array.squeeze().ndim <= 1,
        f"{flag} has {array.size:,} values for the {frames.n_frames:,} frames of {frames.name}.",
    )
    return array.ravel()


def read_per_frame(given: Any, reading: Reading, flag: str) -> Array:
    """A value for every analysed frame, from arrays, `.npy` files, or tables with one column of values."""

    def from_table(table: TextTable) -> Values:
        require(len(table.value_columns) == 1, f"{flag} needs one column of values. {table.path} has: {table.choices}.")
        return table.numbers(table.value_columns[0]), Notice("tables.values")

    values = gather(given, reading, flag, "tables.read", from_table)[0]
    require(not np.isnan(values).any(), f"{flag} has no value for {np.isnan(values).sum():,} of the frames.")
    return values
