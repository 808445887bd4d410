"""A small table of named columns that prints, shows in a notebook, and converts to pandas or CSV."""

import html
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import orjson

from saddleway.atomic import PathLike, new_file
from saddleway.store import Array, Record, read_only

SHOWN_ROWS = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FORMATS = {"f": "%.7g", "d": "%.10g"}


class Table(Record):
    """Columns of equal length.

    Examples
    --------
    >>> Table({"route": [0, 1], "share": [0.78, 0.22]})
    route  share
    0      0.78
    1      0.22
    """

    columns: dict[str, Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", {name: read_only(np.asarray(own)) for name, own in self.columns.items()})

    @classmethod
    def of_rows(cls, rows: list[dict[str, Any]]) -> "Table":
        """A table from one dictionary per row."""
        return cls({name: [row[name] for row in rows] for name in (rows[0] if rows else ())})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row as a dictionary of plain Python values."""
        for row in zip(*(column.tolist() for column in self.columns.values()), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def take(self, rows: Array | slice) -> "Table":
        """The rows picked by an index, a mask or a slice."""
        return Table({name: column[rows] for name, column in self.columns.items()})

    def cells(self) -> list[list[str]]:
        """Each row as text, with numbers rounded for reading."""
        return [[readable(value) for value in row.values()] for row in self]

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with the same columns."""
        import pandas

        return pandas.DataFrame(self.columns)

    def to_csv(self, path: PathLike, *, force: bool = False) -> None:
        """Write a CSV file. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
        with new_file(path, force=force) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            file.write(",".join(map(_field, self.columns)) + "\n")
            for start in range(0, len(self), 20_000):
                file.writelines(_csv_lines(list(self.take(slice(start, start + 20_000)).columns.values())))

    def __repr__(self) -> str:
        rows = [list(self.columns), *self.take(slice(SHOWN_ROWS)).cells()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join(lines + self._rest())

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line(row, "td") for row in self.take(slice(SHOWN_ROWS)).cells())
        return f"<table>{line(list(self.columns), 'th')}{body}</table>{''.join(self._rest())}"

    def _rest(self) -> list[str]:
        return [f"… {len(self):,} rows in all"] if len(self) > SHOWN_ROWS else []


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


@lru_cache(maxsize=4096)
def _field(text: str) -> str:
    text = "'" + text if text.startswith(FORMULA_STARTS) else text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"\t\r\n') else text


def _csv_lines(columns: list[Array]) -> Iterator[str]:
    """Tables have millions of rows. The csv module takes several times as long, above all on mode coordinates."""
    formats, cells = [], []
    for dense, group in groupby(columns, lambda column: column.dtype == np.float32 and np.isfinite(column).all()):
        if dense:
            text = orjson.dumps(np.column_stack(list(group)).copy("C"), option=orjson.OPT_SERIALIZE_NUMPY).decode()
            formats.append("%s")
            cells.append(text[2:-2].split("],["))
            continue
        for column in group:
            formats.append(_FORMATS.get(column.dtype.char, "%s"))
            cells.append(list(map(_field, column.tolist())) if column.dtype.kind in "UO" else column.tolist())
    return map((",".join(formats) + "\n").__mod__, zip(*cells, strict=True))
