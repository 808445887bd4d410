"""Energies from tables, matched to frames by time."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from saddleway.errors import require
from saddleway.io.reading import Reading
from saddleway.io.tables.per_frame import as_array, one_per_file, spread_over_rows
from saddleway.io.tables.text_tables import TextTable, read_table
from saddleway.io.time.timeline import PICOSECONDS
from saddleway.store import Array
from saddleway.table import listed

KJ_PER_KCAL = 4.184


def read_energies(given: Any, reading: Reading, column: str | None = None) -> Array:
    """An energy in kJ/mol for each row, or NaN where the tables have none. There is one table or array per file."""
    items = one_per_file(given, reading, "--energy")
    arrays = [as_array(item) for item in items]
    if all(array is not None for array in arrays):
        return spread_over_rows([array for array in arrays if array is not None], reading, "--energy")
    require(all(array is None for array in arrays), "--energy takes either text tables or arrays, not both.")
    energies = np.full(reading.n_frames, np.nan)
    by_file = np.argsort(reading.file, kind="stable")
    for index, rows in enumerate(np.split(by_file, np.cumsum(np.bincount(reading.file))[:-1])):
        if len(rows):
            energies[rows] = _match(read_table(Path(items[index])), column, reading, rows)
    return energies


def _match(table: TextTable, wanted: str | None, reading: Reading, rows: Array) -> Array:
    names, file = [name.lower() for name in table.names], reading.files[reading.file[rows[0]]]
    filled = table.filled_columns()
    clock = next((k for k in filled if re.search(r"time|^t\b|^t_", names[k])), None)
    frame = next((k for k in filled if "frame" in names[k]), None)
    if not any(names) and len(filled) > 1:
        clock = filled[0]
    column = _energy_column(table, [k for k in filled if k not in (clock, frame)], wanted)
    values = table.numbers(column) * (KJ_PER_KCAL if "kcal" in names[column] else 1)
    if clock is not None and reading.dt:
        unit = re.search(rf"(?<![a-z])({'|'.join(PICOSECONDS)})(?![a-z])", names[clock].replace("time", " "))
        times = table.numbers(clock) * PICOSECONDS[unit[1] if unit else "ps"]
        return _by_time(table.path, times, values, reading.times(rows), reading.dt / reading.stride[0], bool(unit))
    if len(values) == file.n_frames:
        return values[reading.frame[rows]]
    require(
        frame is not None,
        f"{table.path} has {len(values):,} rows for the {file.n_frames:,} frames of {file.name}, and "
        + ("no time column to match them by." if clock is None else "the frames have no times. Give --dt."),
    )
    assert frame is not None
    return _by_time(table.path, table.numbers(frame), values, reading.frame[rows], 1, True)


def _energy_column(table: TextTable, columns: list[int], wanted: str | None) -> int:
    require(columns, f"{table.path} has no column of energies, only {listed(table.names)}.")
    shown = listed([repr(table.names[k]) if table.names[k] else str(k + 1) for k in columns], 12)
    if wanted:
        found = [k for k in columns if wanted.lower() == table.names[k].lower() or wanted == str(k + 1)]
        found = found or [k for k in columns if wanted.lower() in table.names[k].lower()]
    else:
        choices = [[k for k in columns if re.search(word, table.names[k], re.I)] for word in ("potential", "energ", "")]
        found = next((choice for choice in choices if choice), [])
    require(len(found) == 1, f"Which column of {table.path} is the energy? Give --energy-column, one of: {shown}.")
    return found[0]


def _by_time(path: Path, times: Array, values: Array, ours: Array, dt: float, has_unit: bool) -> Array:
    usable = np.isfinite(times) & np.isfinite(values)
    require(usable.any(), f"{path} holds no energies.")
    # Where a restart gives a time twice, the later row counts, as the later frame does.
    times, last = np.unique(times[usable][::-1], return_index=True)
    values = values[usable][::-1][last]
    spacing = np.median(np.diff(times)) if len(times) > 1 else dt
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, ours)
    matched = abs(times[nearest] - ours) <= 0.25 * min(dt, spacing) + np.spacing(np.float32(ours))
    span = f"{path} runs from {times[0]:g} to {times[-1]:g} and its frames from {ours.min():g} to {ours.max():g}"
    require(matched.any(), f"No energy has the time of a frame: {span}. Check the pairing of files, and --dt.")
    require(
        has_unit or np.ptp(times) > np.ptp(ours) / 100,
        f"The unit of time is unclear: {span} ps. Put it in the header, as in time_ns.",
    )
    return np.where(matched, values[nearest], np.nan)
