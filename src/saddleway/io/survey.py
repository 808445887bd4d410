"""The first pass over the frames: decode each once, reduce it, and learn how the frames hang together."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from saddleway.io.dataset import Dataset, Piece, join, run_pieces
from saddleway.io.formats.sources import NumpyFile
from saddleway.io.reading import Reading
from saddleway.io.time.motion import Motion, find_jumps, is_ordered, is_resolved, pose, share_of_swaps, sketch
from saddleway.io.time.repeats import repeated_frames, repeated_runs
from saddleway.parallel import current
from saddleway.scratch import scratch_folder
from saddleway.store import Array
from saddleway.table import counted, listed

log = logging.getLogger("saddleway")

LARGEST_SPOOL = 8 * 2**30
MOST_SWAPS = 0.035
"""With more, the stretches between swaps are too short to use. Real transitions, sparsely saved, come near this."""


def _inspect(reduce: Callable[[Array], Array] | None, spool: Path | None, piece: Piece) -> tuple[Array, Array, int]:
    block = piece.load()
    values = block.values
    if spool:
        with spool.open("rb+") as file:
            file.seek(np.load(spool, mmap_mode="r").offset + piece.start * values[0].nbytes)
            file.write(values.data)
    sketches = sketch(values, block.boxes)
    if piece.selection:  # other chains change their periodic image, which is no rotation
        sketches = np.hstack([sketches, pose(values[:, piece.selection.molecule.largest_chain])])
    return block.apply(reduce) if reduce else np.empty((len(values), 0)), sketches, block.n_unwrapped


def survey(
    dataset: Dataset,
    reduce: Callable[[Array], Array] | None = None,
    *,
    ordered: bool | None = None,
    scratch: ExitStack | None = None,
) -> tuple[Dataset, Array]:
    """Read every frame, and return the dataset without repeats, cut at jumps, and `reduce` of each remaining row.

    With `scratch`, the analysed atoms are kept in a temporary file until it closes, so later passes decode nothing.
    """
    n = dataset.reading.n_frames
    spool = _make_spool(dataset, scratch) if scratch else None
    # Load the kernels here, so that each forked reader need not.
    _inspect(reduce, None, dataset.pieces(1, np.zeros(1, int))[0])
    size = int(np.clip(2**22 // np.prod(dataset.sources[0].shape), 16, 16384))
    motion, repairs = Motion(dataset.reading.runs, dataset.reading.kind == "coordinates"), []

    def blocks() -> Iterator[Array]:
        for values, sketches, repaired in run_pieces(partial(_inspect, reduce, spool), dataset.pieces(size), "Reading"):
            motion.add(sketches)
            repairs.append(repaired)
            yield values

    values = join(blocks(), n)
    reading, keep = _judge(dataset.reading, motion, sum(repairs), ordered)
    for line in reading.lines:
        log.info(line)
    kept = NumpyFile(str(spool), dataset.shape, np.flatnonzero(keep)) if spool else None
    return replace(dataset, reading=reading, spool=kept), values if keep.all() else values[keep]


def _make_spool(dataset: Dataset, scratch: ExitStack) -> Path | None:
    shape = (dataset.reading.n_frames, *dataset.shape)
    room = min(shutil.disk_usage(tempfile.gettempdir()).free / 4, LARGEST_SPOOL)
    if current().client or not dataset.sources[0].needs_process or 4 * np.prod(shape, dtype=float) > room:
        return None
    path = Path(scratch.enter_context(scratch_folder()), "frames.npy")
    np.lib.format.open_memmap(path, "w+", np.float32, shape)
    return path


def _judge(reading: Reading, motion: Motion, repaired: int, ordered: bool | None) -> tuple[Reading, Array]:
    notes = [f"Made {counted(repaired, 'frame')} whole across the periodic box."] if repaired else []
    drop, breaks, warnings = _repeats(reading, motion)
    if ordered is None:
        jumps, objection = _continuity(motion, drop)
        ordered, breaks[jumps] = not objection, True
        if objection:
            warnings.append(
                f"Frames do not follow one another in time ({objection}), so there are no events, rates or "
                "synthesis. If they do, give --ordered."
            )
        elif len(jumps):
            warnings.append(
                f"The structure jumps to an unrelated one in {counted(len(jumps), 'place')}, first at frame "
                f"{reading.frame[jumps[0]]} of {reading.files[reading.file[jumps[0]]].name}; a new run starts at "
                "each. If these are real motion, give --ordered."
            )
    elif not ordered:
        warnings.append("Frames are taken to have no time order, so there are no events, rates or synthesis.")
    notes, warnings = [*reading.notes, *notes], [*reading.warnings, *warnings]
    return reading.refined(~drop, breaks).replace(ordered=ordered, notes=tuple(notes), warnings=tuple(warnings)), ~drop


def _repeats(reading: Reading, motion: Motion) -> tuple[Array, Array, list[str]]:
    """The rows to drop, the rows that then start a run, and what to tell the user."""
    runs, warnings = reading.runs, []
    drop, breaks, twins = np.zeros(runs.n_frames, bool), np.zeros(runs.n_frames, bool), 0
    if motion.molecular:  # maps and features may repeat by chance, coordinates may not
        drop, breaks, twins = repeated_frames(motion.hashes, reading.file, runs)
    for run in repeated_runs(motion.hashes, runs):
        twins -= motion.molecular * int(np.sum(~drop[runs.bounds[run] : runs.bounds[run + 1]]))
        drop[runs.bounds[run] : runs.bounds[run + 1]] = True
    if drop.any():
        names = listed([reading.files[index].name for index in np.unique(reading.file[drop])])
        warnings.append(f"Repeats of earlier frames are left out: {counted(int(drop.sum()), 'frame')} of {names}.")
    if twins:
        warnings.append(f"Scattered repeats of earlier frames keep their place in time: {counted(twins, 'frame')}.")
    return drop, breaks, warnings


def _continuity(motion: Motion, drop: Array) -> tuple[Array, str | None]:
    """The rows where a run jumps, or else why the frames cannot be taken as ordered."""
    jumps = np.zeros(0, int)
    run, now, before, long_before = motion.sample(drop)
    ordered, ratio = is_ordered(run, now, before)
    if not ordered:
        steps = f"a step covers {ratio:.2f} of the squared distance between random frames"
        return jumps, steps if len(run) > 1 else "there is hardly a step between frames"
    if not (motion.molecular and is_resolved(now, before, long_before)):
        return jumps, None
    if len(run) >= 200 and share_of_swaps(now, before, long_before) > MOST_SWAPS:
        return jumps, "many of the steps jump to an unrelated structure"
    return find_jumps(motion, drop), None
