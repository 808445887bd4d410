"""Tables and numbers as text: safe, fast CSV files from pandas tables, and values worded for reading.

pandas is imported for type checking only, so that wording a message does not load it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from saddleway.atomic import Input, InputPath, PathLike, new_file
from saddleway.store import Array

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_PER_WRITE = 20_000
_FLOAT_FORMATS = {"f": "%.7g", "d": "%.10g"}


def records(table: DataFrame | None) -> list[dict[str, Any]]:
    """Each row as a dictionary of plain Python values; no rows if there is no table."""
    return [] if table is None else table.to_dict("records")


def take(table: DataFrame, rows: Any) -> DataFrame:
    """The rows picked by positions or by a mask, numbered from 0 again."""
    return table.iloc[np.asarray(rows)].reset_index(drop=True)


def made_from(table: DataFrame, inputs: Iterable[Input]) -> DataFrame:
    """Note on a table the files that it came from, which `write_csv` then never replaces."""
    table.attrs["inputs"] = tuple(file.path for file in inputs)
    return table


def write_csv(table: DataFrame, path: PathLike, *, force: bool = False) -> None:
    """Write a table's columns as a CSV file, whole or not at all.

    Undefined values are empty cells. Text that a spreadsheet would take for a formula gets a leading apostrophe.
    On the millions of rows of a table of frames, `DataFrame.to_csv` takes several times as long.
    """
    columns = [_column_values(column) for _, column in table.items()]
    inputs = map(InputPath, table.attrs.get("inputs", ()))
    with new_file(path, force=force, inputs=inputs) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        file.write(",".join(map(_cell, table.columns)) + "\n")
        for start in range(0, len(table), ROWS_PER_WRITE):
            file.writelines(_csv_lines([column[start : start + ROWS_PER_WRITE] for column in columns]))


def readable(value: Any) -> str:
    """A value as text: three significant digits, and no exponent on everyday numbers."""
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def counted(n: int, noun: str) -> str:
    """'1 run', '2,000 frames'."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def listed(items: list[Any], at_most: int = 6) -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - at_most:,} more" if len(items) > at_most else ""
    return ", ".join(map(str, items[:at_most])) + more


def _column_values(column: Any) -> Array:
    """A pandas column as an array of numbers, or of objects with "" for those that are missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    return column.to_numpy(object, na_value="")


@lru_cache(maxsize=4096, typed=True)
def _cell(value: Any) -> str:
    text = "'" + value if isinstance(value, str) and value.startswith(FORMULA_STARTS) else str(value)
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"\t\r\n') else text


def _is_finite_float32(column: Array) -> bool:
    return column.dtype == np.float32 and bool(np.isfinite(column).all())


def _format_and_cells(column: Array) -> tuple[str, list[Any]]:
    """A %-format, and the values to give it."""
    if column.dtype == object:
        return "%s", list(map(_cell, column.tolist()))
    form = _FLOAT_FORMATS.get(column.dtype.char, "%s")
    if column.dtype.kind != "f" or not np.isnan(column).any():
        return form, column.tolist()
    defined = ~np.isnan(column)
    cells = np.full(len(column), "", object)
    cells[defined] = [form % value for value in column[defined].tolist()]
    return "%s", cells.tolist()


def _csv_lines(columns: list[Array]) -> Iterator[str]:
    """Lines of text. Neighbouring columns of finite float32, such as mode coordinates, are formatted in one call."""
    parts = []
    for dense, group in groupby(columns, _is_finite_float32):
        if dense:
            block = np.column_stack(list(group)).copy("C")
            text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY).decode()
            parts.append(("%s", text[2:-2].split("],[")))
        else:
            parts += map(_format_and_cells, group)
    line = ",".join(form for form, _ in parts) + "\n"
    return map(line.__mod__, zip(*(cells for _, cells in parts), strict=True))
