"""Working arrays with a row for each frame, which are kept in a temporary file if they are large."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from saddleway.store import Array

MOST_BYTES_HELD = 2**26
ROWS_AT_ONCE = 2**18


@dataclass(frozen=True)
class FileArray:
    """Rows of float32 in a file. It is mapped only while it is used, so that its pages do not pile up in memory."""

    file: IO[bytes]
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> Array:
        """A copy of a slice of the rows, or of some in ascending order."""
        if isinstance(rows, slice):
            return np.array(self._mapped()[rows])
        parts = np.split(rows, np.searchsorted(rows, np.arange(0, len(self), ROWS_AT_ONCE)))
        return np.concatenate([np.asarray(self._mapped()[part]) for part in parts])

    def __setitem__(self, rows: slice, values: Array) -> None:
        # Written through a map, a full disk would end the process without an error.
        self.file.seek(4 * self.shape[1] * rows.start)
        self.file.write(np.ascontiguousarray(values, np.float32).data)
        self.file.flush()

    def _mapped(self) -> Array:
        return np.memmap(self.file, np.float32, "r", shape=self.shape)


@contextmanager
def working_array(n_rows: int, n_columns: int) -> Iterator[Array]:
    """An unfilled float32 array. Only what a `FileArray` can do may be done with it."""
    if 4 * n_rows * n_columns <= MOST_BYTES_HELD:
        yield np.empty((n_rows, n_columns), np.float32)
        return
    with TemporaryFile() as file:
        file.truncate(4 * n_rows * n_columns)
        yield FileArray(file, (n_rows, n_columns))  # type: ignore[misc]


def row_blocks(stop: int, start: int = 0) -> list[slice]:
    """Consecutive slices that cover some rows, each small enough to work on in memory."""
    return [slice(first, min(first + ROWS_AT_ONCE, stop)) for first in range(start, stop, ROWS_AT_ONCE)]
