"""Which row of a table belongs to each frame of a trajectory file."""

from dataclasses import dataclass

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.units import PICOSECONDS
from saddleway.io.reading import Reading
from saddleway.io.tables.quantities import Column
from saddleway.io.tables.text_tables import TextTable
from saddleway.notices import Notice
from saddleway.store import Array

NO_ROW = -1
TIME_TOLERANCE = 0.25
"""Times agree if they differ by at most this share of the finer spacing, which allows for rounding in print."""
SPACING_TOLERANCE = 0.01
"""Spacings agree if they differ by at most this share."""

Match = tuple[Array, Notice]
"""The table's row for each frame, or `NO_ROW`; and how they were matched."""


@dataclass(frozen=True)
class FileFrames:
    """The analysed frames of one trajectory file."""

    name: str
    n_frames: int
    """In the whole file."""
    frame: Array
    """The number in the file of each analysed frame."""
    run: Array
    time: Array
    """In ps, if `dt` is known."""
    dt: float | None
    """The time between the file's own frames, in ps."""
    stored_times: bool
    """False if the times only count from an assumed 0, as with `--dt`."""

    @classmethod
    def of(cls, reading: Reading, rows: Array) -> "FileFrames":
        """The given rows of `reading`, which all come from one file."""
        file, run = reading.files[reading.file[rows[0]]], reading.runs.locate(rows)[0]
        dt = reading.dt / reading.stride[run[0]] if reading.dt else None
        times = reading.times(rows)
        return cls(file.name, file.n_frames, reading.frame[rows], run, times, dt, has_stored_times(reading))

    @property
    def start(self) -> float:
        """The time of the file's frame 0."""
        assert self.dt
        return float(self.time[0] - self.frame[0] * self.dt)


def has_stored_times(reading: Reading) -> bool:
    """Whether the frames' times are those that their files store."""
    return bool(reading.dt) and reading.dt_source != "from --dt"


def match_rows(table: TextTable, frames: FileFrames) -> Match:
    """Match by time if both have times, else by frame number, else in order."""
    times, numbers, steps = (table.holding(quantity) for quantity in ("time", "frame", "step"))
    clock = max(times, key=lambda column: bool(column.unit), default=None)
    if clock and frames.dt:
        return _by_time(table, clock, frames)
    if numbers:
        return _by_frame_number(table, numbers[0], frames)
    if len(table) == frames.n_frames:
        return frames.frame, Notice("tables.in_order")
    if counter := clock or next(iter(steps), None):
        rows = _latest(table, counter)[1]
        if len(rows) == frames.n_frames:
            return rows[frames.frame], Notice("tables.in_order", {"repeated": len(table) - len(rows)})
        if len(rows) == frames.n_frames + 1 and not table.layout.saves_initial_frame:
            return rows[1:][frames.frame], Notice("tables.in_order", {"skipped_first": True})
    cause = "the frames have no times. Give --dt" if clock else "no column of times or frame numbers to match them by"
    raise SaddlewayError(
        f"{table.path} has {len(table):,} rows for the {frames.n_frames:,} frames of {frames.name}, and {cause}."
    )


def _latest(table: TextTable, counter: Column) -> tuple[Array, Array]:
    """A column's distinct values in rising order, and the last row of each: a restart replaces what it repeats."""
    values = table.numbers(counter)
    backwards = np.flatnonzero(np.isfinite(values))[::-1]
    distinct, first = np.unique(values[backwards], return_index=True)
    return distinct, backwards[first]


def _by_frame_number(table: TextTable, column: Column, frames: FileFrames) -> Match:
    numbers, rows = _latest(table, column)
    if len(rows) == frames.n_frames:  # whatever they count from, and also if the trajectory was thinned
        return rows[frames.frame], Notice("tables.in_order", {"repeated": len(table) - len(rows)})
    if len(table) == frames.n_frames:  # the numbers start again, as in tables joined end to end
        return frames.frame, Notice("tables.in_order")
    first = table.layout.first_frame
    if first is None:
        first = int(numbers[0] == 1 or (numbers[0] > 0 and numbers[-1] == frames.n_frames))
    require(
        first <= numbers[0] and numbers[-1] < frames.n_frames + first,
        f"{table.path} numbers its frames from {numbers[0]:g} to {numbers[-1]:g}, but {frames.name} has "
        f"{frames.n_frames:,}. Check the pairing of files.",
    )
    matched = _nearest(numbers, rows, frames.frame + first, 0)
    require((matched != NO_ROW).any(), f"{table.path} has no row for any analysed frame of {frames.name}.")
    return matched, Notice("tables.by_frame_number", {"first": first})


def _by_time(table: TextTable, clock: Column, frames: FileFrames) -> Match:
    assert frames.dt
    scale = PICOSECONDS[clock.unit or "ps"]
    times, rows = _latest(table, clock)
    require(len(times), f"Column {clock.label} of {table.path} holds no finite time.")
    times = times * scale
    spacing = _spacing(times) or frames.dt
    tolerance = TIME_TOLERANCE * min(frames.dt, spacing) + np.spacing(np.float32(abs(frames.time)))
    same_spacing = abs(spacing - frames.dt) <= SPACING_TOLERANCE * frames.dt

    if len(table) == frames.n_frames and len(rows) < len(table) and same_spacing:
        # The clock starts again, as in runs joined end to end, so a time no longer names one row.
        offsets = table.numbers(clock)[frames.frame] * scale - frames.time
        steady = (abs(np.diff(offsets)) <= tolerance[1:]) | (np.diff(frames.run) != 0)
        if steady.all() or not frames.stored_times:
            return frames.frame, Notice("tables.in_order")

    offset = _clock_offset(table, times, spacing, frames)
    matched = _nearest(times, rows, frames.time + offset, tolerance)
    n_matched = int(np.sum(matched != NO_ROW))
    if not clock.unit and len(rows) == frames.n_frames and not same_spacing:
        # Without a unit the column may count frames (as from `plumed driver`), steps, ns or seconds of wall clock.
        counts_frames = times[0] in (0, 1) and times[-1] - times[0] == len(times) - 1
        evenly_spaced = np.allclose(np.diff(times), spacing, rtol=TIME_TOLERANCE)
        if counts_frames or not evenly_spaced or not 0.1 < spacing / frames.dt < 10 or not n_matched:
            return rows[frames.frame], Notice("tables.in_order", {"ignored": clock.label})

    span = (
        f"{table.path} runs from {times[0]:g} to {times[-1]:g} ps, and the frames of {frames.name} "
        f"from {frames.time.min():g} to {frames.time.max():g} ps"
    )
    require(n_matched, f"No row has the time of a frame: {span}. Check the pairing of files, and --dt.")
    require(
        clock.unit or np.ptp(times) > np.ptp(frames.time) / 100,
        f"The unit of time is unclear: {span}. Put it in the header, as in time_ns.",
    )
    require(
        len(rows) == len(table) or np.bincount(matched[matched != NO_ROW]).max() == 1,
        f"The clocks of both {table.path} and {frames.name} start over, so a time does not tell which run a row "
        "belongs to. Give each run its own files, or a table with one row for each frame.",
    )
    values = {"unit": clock.unit, "offset": offset, "repeated": len(table) - len(rows)}
    return matched, Notice("tables.by_time", values)


def _spacing(times: Array) -> float:
    """The usual step of sorted times, averaged over the steps near the median so that rounding in print cancels."""
    steps = np.diff(times)
    if not len(steps):
        return 0.0
    median = np.quantile(steps, 0.5, method="lower")
    return float(steps[abs(steps - median) <= median / 2].mean())


def _clock_offset(table: TextTable, times: Array, spacing: float, frames: FileFrames) -> float:
    """The table's time of a frame minus the trajectory's, in ps.

    The clocks differ if only one includes equilibration, or if `--dt` leaves the time of frame 0 unknown. A table that
    lasts as long as the trajectory ends with it, since programs differ only in whether they write the initial state.
    """
    assert frames.dt
    dt, duration = frames.dt, frames.n_frames * frames.dt
    tolerance = TIME_TOLERANCE * min(dt, spacing)
    span, lead = times[-1] - times[0], times[0] - frames.start
    ends_together = float(times[-1] - (frames.start + duration - dt))

    def equal(a: float, b: float) -> bool:
        return abs(a - b) <= tolerance

    first_after_interval = equal(times[0], spacing) or not (table.layout.saves_initial_frame or times[0] == 0)
    from_first_frame = equal(span, duration - dt)
    as_long = from_first_frame or equal(span, duration) or (first_after_interval and equal(span + spacing, duration))
    if frames.stored_times:
        # Clocks that differ by an interval or less are the same clock, with a row more or fewer at one end.
        equilibrated = from_first_frame and equal(lead, dt) and equal(spacing, dt)
        counted_from_zero = not table.layout.saves_initial_frame and equal(frames.start, 0)
        shifted = min(abs(lead), abs(ends_together)) > max(dt, spacing) + tolerance
        return ends_together if as_long and (shifted or equilibrated or counted_from_zero) else 0.0
    if equal(ends_together, 0):
        return 0.0
    if as_long:
        return ends_together
    if not table.layout.saves_initial_frame:
        began = times[0] - spacing if first_after_interval else times[0]
        return float(began + dt - frames.start)
    return 0.0


def _nearest(keys: Array, rows: Array, wanted: Array, tolerance: Array | float) -> Array:
    """For each of `wanted`, the row of the nearest of the sorted `keys`, or `NO_ROW` if none is within `tolerance`."""
    nearest = np.searchsorted((keys[1:] + keys[:-1]) / 2, wanted)
    return np.where(abs(keys[nearest] - wanted) <= tolerance, rows[nearest], NO_ROW)
