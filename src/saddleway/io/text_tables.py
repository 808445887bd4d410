"""Columns of numbers from GROMACS `.xvg` files, and from CSV or TSV files as spreadsheets save them."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from charset_normalizer import from_path

from saddleway.errors import SaddlewayError, require
from saddleway.io.topology import check_file
from saddleway.store import Array

_NUMBER = re.compile(r"[-+]?(\d[\d.,' ]*|[.,]\d+)([eE][-+]?\d+)?")
_UNIT = re.compile(r"[(\[]?(|-|[fpnuµm]s|k\w+/mole?|K|bar|nm|Å)[)\]]?")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}


@dataclass(frozen=True)
class TextTable:
    """Named columns of text. Names are empty where the file has no header."""

    path: Path
    names: list[str]
    rows: list[list[str]]
    line_numbers: list[int]
    delimiter: str | None

    def numbers(self, column: int) -> Array:
        """One column as floats, with NaN for missing values."""
        cells = [row[column] if column < len(row) else "" for row in self.rows]
        for cell, line in zip(cells, self.line_numbers, strict=True):
            require(
                cell.lower() in _MISSING or _NUMBER.fullmatch(cell),
                f"Line {line} of {self.path} has {cell!r} where a number should be.",
            )
        grouping = ".' " if self._has_decimal_comma(cells) else ",' "
        plain = str.maketrans({",": "."} | dict.fromkeys(grouping, ""))
        try:
            return np.array([np.nan if cell.lower() in _MISSING else float(cell.translate(plain)) for cell in cells])
        except ValueError as error:
            raise SaddlewayError(f"{self.path} mixes ways of writing numbers ({error}). Use plain ones.") from None

    def _has_decimal_comma(self, cells: list[str]) -> bool:
        """A mark is decimal if it follows the other mark, or is not followed by exactly three digits."""
        for sample in (cells, [cell for row in self.rows for cell in row if _NUMBER.fullmatch(cell)]):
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
    lines = (
        str(from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best() or "")
        .replace("\u2212", "-")
        .replace("\xa0", " ")
        .replace("\u202f", " ")
    )
    numbered = [(number, line) for number, line in enumerate(lines.splitlines(), 1) if line.strip(' \t,;"')]
    body = [line for _, line in numbered if line.lstrip()[0] not in "#@&"]
    middle = body[len(body) // 2 :][:20]
    delimiter = next((mark for mark in "\t;|," if 2 * sum(mark in line.strip() for line in middle) > len(middle)), None)

    def cells(line: str) -> list[str]:
        split = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
        return [cell.strip() for cell in split]

    def is_data(row: list[str]) -> bool:
        filled = [cell for cell in row if cell.lower() not in _MISSING]
        return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in filled) >= max(len(filled), 1)

    parsed = [(number, cells(line)) for number, line in numbered if line.lstrip()[0] not in "#@&"]
    data = [place for place, (_, row) in enumerate(parsed) if is_data(row)]
    require(data, f"{path} holds no table of numbers.")
    first, width = parsed[data[0]][0], max(len(parsed[place][1]) for place in data)
    above = [cells(re.sub(r"^\s*#(! FIELDS)?", "", line)) for number, line in numbered if number < first]
    # The header is the last full rows above the numbers: names, and perhaps units below them.
    full = [row for row in above if len(row) >= len(parsed[data[0]][1]) and sum(map(bool, row)) >= min(width, 2)]
    header = full[-2:] if len(full) > 1 and all(map(_UNIT.fullmatch, full[-1])) else full[-1:]
    block = [(number, row) for number, row in parsed[data[0] : data[-1] + 1] if row not in header]
    names = _xvg_names(lines) or [" ".join(words) for words in zip(*header, strict=False)]
    names = [*names, *[""] * width][:width]
    return TextTable(path, names, [row for _, row in block], [number for number, _ in block], delimiter)


def _xvg_names(text: str) -> list[str]:
    x, y = (re.search(rf'^@\s*{axis}axis\s+label\s+"(.*)"', text, re.M) for axis in "xy")
    legends = re.findall(r'^@\s*s\d+\s+legend\s+"(.*)"', text, re.M) or [""]
    unit = y[1] if y and "," not in y[1] else ""
    return [x[1], *(f"{legend} {unit}".strip() for legend in legends)] if x else []
