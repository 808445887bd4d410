"""Named columns of the runs' own tables: those that are the runs, or that were given beside trajectories."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from saddleway.errors import require
from saddleway.io.reading import Headings, Reading
from saddleway.io.tables.as_runs import choose_columns, headings_of, read_named
from saddleway.io.tables.per_frame import Values, gather, require_all
from saddleway.io.tables.text_tables import TextTable
from saddleway.notices import Notice
from saddleway.store import Array


def column_names(reading: Reading) -> list[str]:
    """Every column of numbers that `read_columns` can give; none if the runs have no tables."""
    tables = reading.own_tables()
    return [column.name for column in read_named(tables[0])[0].columns] if tables else []


def table_headings(path: Path, names: Sequence[str | int] | None) -> Headings:
    """The names, units and periods of some columns of a table, or of its default ones."""
    return headings_of(choose_columns(read_named(path)[0], names))


def read_columns(reading: Reading, names: Sequence[str], flag: str = "--columns") -> tuple[Array, tuple[Notice, ...]]:
    """Columns of the runs' tables, whether or not they are among the features.

    Returns
    -------
    values
        Shape (frames, columns), in the tables' own units.
    notices
        How rows were matched to frames.
    """
    require(reading.own_tables(), f"{flag} names a column, and no table is among the runs. Add the tables to -f.")

    def from_table(table: TextTable) -> Values:
        values = np.column_stack([table.numbers(table.named(name, flag)) for name in names])
        return values, Notice("tables.columns_beside", {"names": list(names)})

    values, notices = gather(reading.own_tables(), reading, "-f", "tables.read", from_table, width=len(names))
    require_all(values.sum(axis=1), reading, f"Every frame needs a value of {', '.join(names)}, and the tables have")
    return values, notices
