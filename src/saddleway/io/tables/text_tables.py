"""Columns of numbers from GROMACS `.xvg` files, and from CSV or TSV files as spreadsheets save them."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from charset_normalizer import from_path

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.topology import check_file
from saddleway.store import Array

_NUMBER = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?")
_UNIT = re.compile(r"[(\[]?(|-|[fpnuµm]s|k\w+/mole?|K|bar|nm|Å)[)\]]?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}


@dataclass(frozen=True)
class TextTable:
    """Named columns of text."""

    path: Path
    header: list[str]
    lines: list[str]
    line_numbers: list[int]
    delimiter: str | None

    @cached_property
    def rows(self) -> list[list[str]]:
        return [_cells(line, self.delimiter) for line in self.lines]

    @cached_property
    def _plain(self) -> Array | None:
        """The whole table, if it has only plain numbers, as the long ones that programs write do."""
        with suppress(ValueError):
            values = np.loadtxt(self.lines, delimiter=self.delimiter, comments=None, ndmin=2)
            return None if np.isinf(values).any() else values
        return None

    @cached_property
    def names(self) -> list[str]:
        """One for each column; empty where the file has no header."""
        width = max(map(len, self.rows)) if self._plain is None else self._plain.shape[1]
        return [*self.header, *[""] * width][:width]

    def filled_columns(self) -> list[int]:
        """The columns that hold anything."""
        columns = range(len(self.names))
        return [k for k in columns if self._plain is not None or any(any(row[k : k + 1]) for row in self.rows)]

    def numbers(self, column: int) -> Array:
        """One column as floats, with NaN for missing values."""
        if self._plain is not None:
            return self._plain[:, column]
        cells = [row[column] if column < len(row) else "" for row in self.rows]
        for cell, line in zip(cells, self.line_numbers, strict=True):
            if not (_NUMBER.fullmatch(cell) or cell.lower() in _MISSING):
                raise SaddlewayError(f"Line {line} of {self.path} has {cell!r} where a number should be.")
        grouping = ".' " if self._has_decimal_comma(cells) else ",' "
        text = "\n".join("nan" if cell.lower() in _MISSING else cell for cell in cells)
        try:
            return np.array(text.translate(str.maketrans({",": "."} | dict.fromkeys(grouping))).split(), float)
        except ValueError as error:
            raise SaddlewayError(f"{self.path} mixes ways of writing numbers ({error}). Use plain ones.") from None

    def _has_decimal_comma(self, cells: list[str]) -> bool:
        """A mark is decimal if it follows the other mark, or is not followed by exactly three digits."""
        if not any("," in "".join(row) for row in self.rows):
            return False
        for sample in (cells, filter(_NUMBER.fullmatch, (cell for row in self.rows for cell in row))):
            text = "\n".join(sample)
            comma, point = (
                bool(re.search(rf"{other}\d+{mark}|{mark}(?!\d{{3}}(\D|$))|^[-+]?(0|\d{{4,}}){mark}", text, re.M))
                for mark, other in ((",", r"\."), (r"\.", ","))
            )
            if comma != point:
                return comma
            require(not comma or sample is not cells, f"{self.path} has both decimal commas and decimal points.")
        doubtful = next((cell for cell in cells if "," in cell), None)
        require(
            not doubtful or self.delimiter == ",",
            f"In {self.path}, the comma of {doubtful} could be decimal or group thousands. Save plain numbers.",
        )
        return False


def read_table(path: Path) -> TextTable:
    """Find the block of numbers in a text file, and the header above it. Titles, comments and blanks are skipped."""
    check_file(path)
    require(path.suffix.lower() not in (".edr", ".xls", ".xlsx"), f"Save {path} as CSV or XVG: it is not a text table.")
    text = str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
    lines = text.replace("\u2212", "-").replace("\xa0", " ").replace("\u202f", " ").splitlines()
    filled = [k for k, line in enumerate(lines) if line.strip(' \t,;"')]
    body = [k for k in filled if not lines[k].lstrip().startswith(("#", "@", "&"))]
    middle = [lines[k].strip() for k in body[len(body) // 2 :][:20]]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in middle) > len(middle)), None)

    def cells(line: str) -> list[str]:
        return _cells(re.sub(r"^\s*#(! FIELDS)?", "", line), delimiter)

    def is_data(k: int) -> bool:
        known = [cell for cell in cells(lines[k]) if cell.lower() not in _MISSING]
        return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in known) >= max(len(known), 1)

    require(any(map(is_data, body)), f"{path} holds no table of numbers.")
    first, last = next(filter(is_data, body)), next(filter(is_data, reversed(body)))
    above = [lines[k] for k in filled[: filled.index(first)]]
    # The header is the last full rows above the numbers: names, and perhaps units below them.
    width = len(cells(lines[first]))
    full = [line for line in above if len(row := cells(line)) >= width and sum(map(bool, row)) >= min(width, 2)]
    header = full[-2:] if len(full) > 1 and all(map(_UNIT.fullmatch, cells(full[-1]))) else full[-1:]
    repeats = {line.strip() for line in header}
    block = [k for k in body if first <= k <= last and lines[k].strip() not in repeats]
    names = _xvg_names("\n".join(above)) or [" ".join(words) for words in zip(*map(cells, header), strict=False)]
    return TextTable(path, names, [lines[k] for k in block], [k + 1 for k in block], delimiter)


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
    return [cell.strip() for cell in cells]


def _xvg_names(text: str) -> list[str]:
    x, y = (re.search(rf'^@\s*{axis}axis\s+label\s+"(.*)"', text, re.M) for axis in "xy")
    legends = re.findall(r'^@\s*s\d+\s+legend\s+"(.*)"', text, re.M) or [""]
    unit = y[1] if y and "," not in y[1] else ""
    return [x[1], *(f"{legend} {unit}".strip() for legend in legends)] if x else []
