"""Plain CSV, TSV and space-separated tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from saddleway.errors import SaddlewayError, require
from saddleway.store import Array

NUMBER = re.compile(r"[-+]?(?:(?:\d[\d.,'’ ]*|[.,]\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))")
MISSING = {"", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--"}
_SKIPPED = re.compile(r'\n(?:[ \t]*(?:#(?![A-Z/0]+[!?]|N/A)|[@&])[^\n]*|[ \t,;|"]*(?=\n|\Z))')
"""Comments, but not a spreadsheet's error codes; and lines of empty cells."""
_UNIT = re.compile(r"[(\[]?(|-|%|[fpnuµμm]?s|\w+/mole?|eV|(?i:hartree)|K|bar|nm|Å)[)\]]?")
_OPENING = 2_000_000
"""The first row of numbers is looked for among this many characters."""
_EDGE_LINES = 500
"""Titles and footnotes are looked for among this many lines at each end, besides comments."""


@dataclass(frozen=True)
class Cells:
    """What a file holds, before its columns are interpreted."""

    headings: list[str]
    """One for each column, with the unit if it is written there; empty where the file names none."""
    rows: pd.DataFrame
    """Columns 0, 1, … of numbers, or of text where pandas read no plain numbers."""
    delimiter: str | None = None
    periods: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The range of each periodic column, by heading."""
    energy_unit: str | None = None
    """The unit of energy, if the file declares one for all its columns."""


def read_rows(body: str, width: int, delimiter: str | None = None) -> pd.DataFrame:
    """Lines of `width` cells, without comments and blank lines. Short lines are filled with NaN."""
    # Where there may be decimal commas, 1.234 may be a thousand, so the cells stay text for `parse_numbers`.
    localised = '"' in body if delimiter == "," else "," in body
    return pd.read_csv(
        io.BytesIO(_SKIPPED.sub("", "\n" + body).encode()),
        sep=delimiter or r"\s+",
        names=range(width),
        index_col=False,
        dtype=object if localised else None,
        skipinitialspace=True,
        low_memory=False,
    )


def read_plain(text: str) -> Cells:
    """The block of numbers in `text` and the header above it. Titles, footnotes and repeated headers are left out."""
    head = _SKIPPED.sub("", "\n" + text[:_OPENING]).split("\n", _EDGE_LINES)[1:_EDGE_LINES]
    sample = head[len(head) // 2 :][:20]
    delimiter = _delimiter(head, sample)
    sampled = [_split(line, delimiter) for line in sample]
    counts = Counter(k for row in sampled for k, cell in enumerate(row) if NUMBER.fullmatch(cell))
    numeric = [k for k, count in counts.items() if 2 * count > max(counts.values())]

    def is_data(line: str) -> bool:
        cells = _split(line, delimiter)
        known = [cells[k] for k in numeric if k < len(cells) and cells[k].lower() not in MISSING]
        n_numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in known)
        return (
            2 * n_numbers >= len(known) if known else bool(line.strip(" -")) and set(map(str.lower, cells)) <= MISSING
        )

    # pandas writes ",0,1" above columns that have no names.
    first = next((line for line in head if is_data(line) and not re.fullmatch(r",0(,1(,\d+)*)?", line)), None)
    require(first and numeric, "it holds no table of numbers")
    assert first
    width = max(len(_split(line, delimiter)) for line in head if is_data(line))
    above, _, rest = f"\n{text}\n".partition(f"\n{first}\n")
    header = _header([line for line in above.split("\n") if line.strip(' \t,;"#')], width, delimiter)

    tail = f"{first}\n{rest}".rsplit("\n", _EDGE_LINES)
    while len(tail) > 1 and "\n" not in tail[-1] and not is_data(tail[-1]):
        tail.pop()
    body = "\n".join(tail)
    for line in header:
        body = body.replace(f"\n{line}\n", "\n")
    headings = [" ".join(parts).strip() for parts in zip(*header.values(), strict=True)] or [""] * width
    titles = "\n".join(line for line in above.split("\n") if line not in header)
    units = set(re.findall(r"(?:\bin |[(\[]|[Uu]nits?\W+)(kJ/mol|kcal/mol|eV\b|hartree)", titles))
    unit = units.pop() if len(units) == 1 else None
    return Cells(headings, read_rows(body, width, delimiter), delimiter, energy_unit=unit)


def _delimiter(head: list[str], sample: list[str]) -> str | None:
    """The mark between cells, or None for spaces."""
    mark = next((mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) > len(sample)), None)
    if mark == ",":
        named = any("," in line and re.search("[A-Za-z]{2}|^,", line) for line in head)
        decimal = all(re.fullmatch(r"\s*([-+]?\d+(,\d+)?([eE][-+]?\d+)?(\s+|$))+", line) for line in sample)
        # Decimal commas: in columns that spaces separate, or in one column under one heading.
        if decimal and not named and (len(sample[0].split()) > 1 or not re.match(r"\s*[-+\d]", head[0])):
            return None
    return mark


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _header(above: list[str], width: int, delimiter: str | None) -> dict[str, list[str]]:
    """The last line above the numbers that has a heading for each column, and a line of units below it if any."""
    found = [(line, cells) for line in above if (cells := _headings(line, width, delimiter))]
    with_units = len(found) > 1 and all(map(_UNIT.fullmatch, found[-1][1]))
    return dict(found[-2:] if with_units else found[-1:])


def _headings(line: str, width: int, delimiter: str | None) -> list[str] | None:
    line = re.sub(r"^\s*# *", "", line)
    if delimiter and delimiter in line:
        cells = _split(line, delimiter)
        # A title has the same delimiters, with every cell but its first empty.
        is_title = width > 1 and not any(cells[1:]) and cells[0].lower() not in ("energy", "weight")
        return None if is_title else [*cells, *[""] * width][:width]
    line = line.strip()
    words_with_units = re.findall(
        r'(?i)"[^"]*"|(?:(?:potential|kinetic|total) (?=energ))?\S+(?:\s+[(\[].*?[)\]])?', line
    )
    clock_and_rest = re.split(r"(?i)^((?:time|t|frame|step)\b(?:\s*[(\[].*?[)\]])?)\s+", line)[1:]
    splits = (re.split(r"\s{2,}|\t", line), line.split(","), words_with_units, clock_and_rest, [line])
    return next(([cell.strip(' "') for cell in cells] for cells in splits if len(cells) == width), None)


class NotANumber(SaddlewayError):
    """A cell holds text where a number should be. The argument is that text."""


def parse_numbers(cells: Cells, column: int) -> Array:
    """A column of numbers and missing values, as floats. Digits may be grouped, and decimals follow a comma."""
    own = cells.rows[column].to_numpy(object, na_value="nan")
    text = "\n".join(str(cell).strip() or "nan" for cell in own)
    others = dict.fromkeys(re.findall(rf"^(?!(?:{NUMBER.pattern})$).+", text, re.M))
    for cell in others:
        if cell.lower() not in MISSING:
            raise NotANumber(cell)
        text = re.sub(rf"(?m)^{re.escape(cell)}$", "nan", text)
    grouping = ".'’ " if _has_decimal_comma(cells, text) else ",'’ "
    try:
        return np.array(text.translate(str.maketrans({",": "."} | dict.fromkeys(grouping))).split(), float)
    except ValueError as error:
        raise SaddlewayError(f"it mixes ways of writing numbers ({error}). Use plain ones") from None


def _has_decimal_comma(cells: Cells, column: str) -> bool:
    """A mark is decimal if it follows the other mark, or is not followed by exactly three digits.

    The column's own text decides if it can, and else the first rows of the whole table.
    """
    others = "\n".join(filter(NUMBER.fullmatch, map(str, cells.rows.head(_EDGE_LINES).to_numpy().ravel())))
    if "," not in column and "," not in others:
        return False
    for text in (column, others):
        comma, point = (
            mark[-1] in text
            and bool(re.search(rf"{other}\d+{mark}|{mark}(?!\d{{3}}(\D|$))|^[-+]?(0|\d{{4,}}){mark}", text, re.M))
            for mark, other in ((",", r"\."), (r"\.", ","))
        )
        if comma != point:
            return comma
        require(not comma or text is not column, "it has both decimal commas and decimal points")
    doubtful = re.search(r".*,.*", column)
    require(
        not doubtful or cells.delimiter == ",",
        f"the comma of {doubtful and doubtful[0]} could be decimal or group thousands. Save plain numbers",
    )
    return False
