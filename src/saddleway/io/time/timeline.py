"""From stored times to runs: the time step, restarts and overlaps, and the frames asked for."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.io.formats.gromacs import check_reaches
from saddleway.io.formats.sources import Source
from saddleway.io.formats.units import PICOSECONDS, is_placeholder
from saddleway.io.inputs import Inputs
from saddleway.io.time.parts import order_by_name, order_by_time
from saddleway.notices import Notice
from saddleway.store import Array

SAME_FRAME = 0.01
"""Two frames are copies if their squared distance is below this share of a mean squared step."""
NEXT_FRAME = 3.0
"""A restart from between two saved frames comes within this many mean squared steps of the frame that it replaces."""
COMPARED_FRAMES = 8
"""A copy is checked on so many frames, since one frame of a few columns agrees by chance."""

Shapes = Callable[[Array, Array], Array]
"""Given sources and frames, a vector for each frame that does not change under rigid motion."""


@dataclass
class Stretch:
    """Frames of one run, in order."""

    source: Array
    frame: Array
    time: Array | None
    first: int = 0
    """The number of the first frame within the run, and the step to the next, once frames have been picked."""
    stride: int = 1
    room: "Stretch | None" = None
    """A longer stretch that starts with this one, so that joining thousands of parts does not copy all each time."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice) -> "Stretch":
        return Stretch(self.source[rows], self.frame[rows], None if self.time is None else self.time[rows])

    def then(self, later: "Stretch", at: int | None = None, *, keep_rest: bool = False) -> "Stretch":
        """These frames with `later` ones after them, or in place of those from row `at` on. It uses this one up."""
        at = len(self) if at is None else at
        stop, room = at + len(later), self.room
        length, timed = max(stop, len(self) * keep_rest), self.time is not None and later.time is not None
        if room is None or len(room) < length:
            size = 2 * max(length, len(self))
            room = Stretch(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size))
            room._put(0, self)
        room._put(at, later)
        joined = room[:length]
        return Stretch(joined.source, joined.frame, joined.time if timed else None, room=room)

    def _put(self, at: int, other: "Stretch") -> None:
        for ours, theirs in ((self.source, other.source), (self.frame, other.frame), (self.time, other.time)):
            if ours is not None and theirs is not None:
                ours[at : at + len(other)] = theirs


def parse_time(value: float | str, flag: str) -> float:
    """A number of ps, or text such as `10ns`, in ps."""
    match = re.fullmatch(rf"\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\.?\s*({'|'.join(PICOSECONDS)})?\s*", str(value))
    require(match, f"{flag} {value} is not a time. Write it as 10ps, 2.5ns or 1us.")
    assert match
    return float(match[1]) * PICOSECONDS[match[2] or "ps"]


def _jitter(times: Array) -> float:
    """Most formats keep times in float32, whose spacing reaches a picosecond after ten microseconds."""
    return float(np.spacing(np.float32(abs(times).max())))


def stored_step(source: Source, strict: bool) -> float | None:
    """The time between frames, if the stored times are regular enough to trust."""
    if source.times is None or not np.isfinite(source.times).all():
        return None
    steps = np.diff(source.times)
    forward, jitter = np.sort(steps[steps > 0]), _jitter(source.times)
    if len(forward) <= len(steps) / 2:
        return None
    typical = forward[(len(forward) - 1) // 2]
    slack = 1.01 * jitter + 0.01 * typical
    regular = abs(steps - typical) <= slack
    odd = ~regular & (steps > 0)
    steady = odd[:-3] & odd[1:-2] & odd[2:-1] & odd[3:] & (abs(steps[:-3] - steps[3:]) <= slack)
    if strict and steady.any() and regular.mean() > 0.3:
        frame = int(np.argmax(steady))
        raise SaddlewayError(
            f"Frames of {source.name} are {typical:g} ps apart, but {steps[frame]:g} ps apart from frame {frame}. "
            "Split the file there, or give --dt to treat them as evenly spaced."
        )
    n_regular = np.count_nonzero(regular)
    if n_regular < 0.6 * len(steps):
        return None
    step = float(steps[regular].sum() / n_regular)
    if is_placeholder(step):
        return None
    error = jitter * (1 + len(steps) - n_regular) / n_regular + 1e-6 * step
    return next(near for digits in range(1, 18) if abs((near := float(f"{step:.{digits}g}")) - step) <= error)


class Timeline:
    """The runs that the inputs hold, and the time step that they share."""

    def __init__(self, inputs: Inputs, dt: float | str | None, shapes: Shapes) -> None:
        self.sources, self.shapes = inputs.sources, shapes
        self.notes: list[Notice] = []
        self.warnings = [source.warning for source in self.sources if source.warning]
        self.stored = [stored_step(source, strict=dt is None) for source in self.sources]
        self.dt, self.dt_source, self.strides = self._common_step(dt)
        self.runs: list[Stretch] = []
        self._overlap = 0
        starts = [index for index, continues in enumerate(inputs.continues) if not continues]
        for start, stop in pairwise([*starts, len(self.sources)]):
            parts = self._in_order(list(range(start, stop)))
            for previous, part in pairwise([None, *parts]):
                assert part is not None
                self._add(part, previous)
        if self._overlap:
            self.notes.append(Notice("reading.restarts_overlap", {"n_frames": self._overlap}))

    def _in_order(self, parts: list[int]) -> list[int]:
        """The sources of one run by their stored times or, where these do not tell, by the numbers in their names."""
        if len(parts) == 1:
            return parts
        clocks = [self._times(part) for part in parts]
        spans = [(times[0], times[-1]) for times in clocks if times is not None]
        by_time = order_by_time(spans) if len(spans) == len(parts) else None
        order = [parts[k] for k in by_time or order_by_name([self.sources[part].name for part in parts])]
        if order != parts:
            files = [Path(self.sources[part].name).name for part in order]
            self.notes.append(Notice("reading.parts_sorted", {"files": files, "by_time": bool(by_time)}))
        return order

    def _times(self, index: int) -> Array | None:
        """The times of a source, if they can be trusted."""
        source = self.sources[index]
        return source.times if self.stored[index] or len(source) == 1 else None

    def _common_step(self, dt: float | str | None) -> tuple[float | None, str, list[int]]:
        ones = [1] * len(self.sources)
        if dt is not None:
            require(parse_time(dt, "--dt") > 0, f"--dt must be positive, not {dt}.")
            return parse_time(dt, "--dt"), "from --dt", ones
        known = {source.name: step for source, step in zip(self.sources, self.stored, strict=True) if step}
        lacking = [one.name for one, step in zip(self.sources, self.stored, strict=True) if not step and len(one) > 1]
        if lacking or not known:
            if known:
                self.warnings.append(Notice("reading.no_time_step", {"files": lacking}))
            return None, "no usable time step is stored; give --dt for times in ps", ones
        slowest = max(known, key=known.__getitem__)
        for name, step in known.items():
            ratio = known[slowest] / step
            require(
                abs(ratio - round(ratio)) < 2e-3 * ratio,
                f"Frames are {known[slowest]:g} ps apart in {slowest} but {step:g} ps apart in {name}, and no stride "
                "reconciles them. Analyse them apart, or give --dt if the stored times are wrong.",
            )
        strides = [round(known[slowest] / step) if step else 1 for step in self.stored]
        if max(strides) > 1:
            self.notes.append(
                Notice("reading.runs_thinned", {"finest": min(known.values()), "coarsest": known[slowest]})
            )
        return known[slowest], "stored in the files", strides

    def _add(self, index: int, previous: int | None) -> None:
        """Add a source, as a new run or as the part after the source `previous`."""
        source, step, times = self.sources[index], self.stored[index], self._times(index)
        if previous is not None and step and self.stored[previous]:
            require(
                self.strides[index] == self.strides[previous],
                f"{source.name} has another time step than {self.sources[previous].name}, the part before it.",
            )
        whole = Stretch(np.broadcast_to(np.int32(index), len(source)), np.asarray(source.frames, np.int32), times)
        restarts, declared = [], set(getattr(source, "run_starts", ()))
        if times is not None and step:
            # A time given twice is a restart only where float32 can tell neighbouring frames apart.
            restarts = (np.flatnonzero(np.diff(times) < (step / 4 if _jitter(times) < step / 2 else 0)) + 1).tolist()
        for start, stop in pairwise(sorted({0, *restarts, *declared, len(whole)})):
            later = whole[start:stop]
            if start in declared:
                self.runs.append(later)
                continue
            joined = self._join(self.runs[-1], later, told=not start) if start or previous is not None else None
            if joined is not None:
                self.runs[-1] = joined
                continue
            if start:
                self.notes.append(Notice("reading.clock_starts_over", {"file": Path(source.name).name, "frame": start}))
            self.runs.append(later)

    def _join(self, earlier: Stretch, later: Stretch, told: bool) -> Stretch | None:
        """One run from two stretches if `later` takes up `earlier`, or the user has `told` us that it does."""
        if earlier.time is None or later.time is None:
            return earlier.then(later)
        step = self.stored[later.source[0]] or self.stored[earlier.source[-1]] or 0
        shared = int(np.searchsorted(earlier.time, later.time[0] - step / 4))
        if shared == len(earlier):
            return earlier.then(later)
        overlap = min(len(earlier) - shared, len(later))
        # Independent runs often start alike. To replace most of a run, a stretch has to copy it throughout.
        is_minor = len(earlier) - shared <= shared
        offset = 0 if is_minor else overlap - 1
        around = earlier[max(shared + offset - 5, 0) : shared + offset + 6]
        first = max(offset - COMPARED_FRAMES + 1, 0)
        ours, theirs = earlier[shared + first : shared + offset + 1], later[first : offset + 1]
        gaps = self.shapes(ours.source, ours.frame) - self.shapes(theirs.source, theirs.frame)
        gap = np.square(gaps).sum(axis=1).mean()
        moves = np.square(np.diff(self.shapes(around.source, around.frame), axis=0)).sum(axis=1)
        if gap <= (NEXT_FRAME if is_minor else SAME_FRAME) * (moves.mean() if len(moves) else 0):
            self._overlap += overlap
            # What the earlier stretch has beyond the later one still holds, unless the two have parted ways.
            return earlier.then(later, shared, keep_rest=not (gap and is_minor))
        if not told:
            return None
        # Parts whose clocks each start again.
        return earlier.then(Stretch(later.source, later.frame, later.time - later.time[0] + earlier.time[-1] + step))

    def pick(self, start: int | str | None, stop: int | str | None, step: int | str | None) -> list[Stretch]:
        """The same slice of every run, cut where its times show that frames are missing."""
        first, last, every = self._frames(start, "--start"), self._frames(stop, "--stop"), self._frames(step, "--step")
        require(every is None or every >= 1, f"--step must be at least one frame, not {step}.")
        picked = []
        for run in self.runs:
            thin = self.strides[run.source[0]]
            if run.frame[-1] == len(self.sources[run.source[-1]]) - 1:
                beyond = math.inf if last is None or last < 0 else (last - 1) * thin + 1 - len(run)
                check_reaches(self.sources[run.source[-1]], run.frame[-1] + 1 + beyond)
            for earlier in run.source[:-1][np.diff(run.source) != 0]:
                check_reaches(self.sources[earlier], math.inf)
            numbers = range(0, len(run), thin)[first:last:every]
            if numbers:
                picked += self._cut_at_gaps(run, numbers)
        longest = max(-(-len(run) // self.strides[run.source[0]]) for run in self.runs)
        asked = " ".join(
            f"{flag} {value}" for flag, value in (("--start", start), ("--stop", stop)) if value is not None
        )
        require(picked, f"{asked} leaves no frames: the longest run has {longest:,}.")
        self.dt = self.dt and self.dt * (every or 1)
        return picked

    def _cut_at_gaps(self, run: Stretch, numbers: range) -> list[Stretch]:
        step = self.stored[run.source[0]]
        run = run[numbers.start : numbers.stop : numbers.step]
        gaps = []
        if run.time is not None and step and self.dt_source != "from --dt":
            gaps = (np.flatnonzero(np.diff(run.time) > (numbers.step + 0.5) * step + _jitter(run.time)) + 1).tolist()
        if gaps:
            first = {"file": Path(self.sources[run.source[gaps[0]]].name).name, "frame": int(run.frame[gaps[0]])}
            self.warnings.append(Notice("reading.frames_missing", {"count": len(gaps), **first}))
        pieces = [run[start:stop] for start, stop in zip([0, *gaps], [*gaps, len(run)], strict=True)]
        for piece in pieces:
            piece.stride = numbers.step
        pieces[0].first = numbers.start
        return pieces

    def _frames(self, value: int | str | None, flag: str) -> int | None:
        if value is None or re.fullmatch(r"-?\d+", str(value)):
            return None if value is None else int(value)
        require(str(value)[-1:].isalpha(), f"{flag} {value} is neither a whole number of frames nor a time like 10ns.")
        time = parse_time(value, flag)
        require(self.dt, f"{flag} {value} is a time, but the runs store no usable time step. Give --dt.")
        assert self.dt
        frames = time / self.dt
        require(
            flag != "--step" or abs(frames - round(frames)) < 1e-3,
            f"--step {value} is not a multiple of the time step, {self.dt:g} ps.",
        )
        return math.ceil(frames - 1e-3)
