"""Values that users give for each frame of each file, such as weights."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from saddleway.errors import explained, require
from saddleway.io.reading import Reading
from saddleway.io.tables.text_tables import read_table
from saddleway.store import Array


def one_per_file(given: Any, reading: Reading, flag: str) -> Sequence[Any]:
    """`given` as one item for each input file. One long array is cut at the files' lengths."""
    lengths = [file.n_frames for file in reading.files]
    if isinstance(given, np.ndarray) and given.size == sum(lengths):
        return np.split(given.ravel(), np.cumsum(lengths)[:-1])
    items = list(given) if isinstance(given, list | tuple) else [given]
    require(
        len(items) == len(lengths), f"{flag} needs one item for each of the {len(lengths)} files, not {len(items)}."
    )
    return items


def as_array(item: Any) -> Array | None:
    """An array, or the one in a `.npy` file; None for a text file."""
    if not isinstance(item, str | os.PathLike):
        return np.asarray(item, float)
    with explained(f"Cannot read {item}"):
        return np.load(item).astype(float) if Path(item).suffix.lower() == ".npy" else None


def spread_over_rows(values: list[Array], reading: Reading, flag: str) -> Array:
    """One value for each frame of each file, as one for each row."""
    for own, file in zip(values, reading.files, strict=True):
        require(
            own.shape == (file.n_frames,),
            f"{flag} has {own.size:,} values for the {file.n_frames:,} frames of {file.name}.",
        )
    offsets = np.cumsum([0, *map(len, values)])
    return np.concatenate(values)[offsets[reading.file] + reading.frame]


def read_per_frame(given: Any, reading: Reading, flag: str) -> Array:
    """Arrays, `.npy` files, or text tables (their column named like `flag`, else their last), as a value per row."""
    values = []
    for item in one_per_file(given, reading, flag):
        if (array := as_array(item)) is None:
            table = read_table(Path(item))
            named = [place for place, name in enumerate(table.names) if flag.strip("-s") in name.lower()]
            array = table.numbers(named[0] if named else len(table.names) - 1)
        values.append(array)
    return spread_over_rows(values, reading, flag)
