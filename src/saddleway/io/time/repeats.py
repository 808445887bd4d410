"""Find frames and runs that were given twice."""

import numpy as np

from saddleway.parallel import kernel
from saddleway.runs import Runs
from saddleway.store import Array

SHORTEST_REPEAT = 10
"""So many different frames do not agree by chance."""


@kernel
def frame_hashes(words: Array, columns: Array) -> Array:
    """A 64-bit hash of some `columns` in each row of 32-bit words."""
    hashes = np.empty(len(words), np.uint64)
    for row in range(len(words)):
        total = np.uint64(0)
        for k in range(len(columns)):
            mixed = (np.uint64(words[row, columns[k]]) + np.uint64(k << 32)) * np.uint64(0x9E3779B97F4A7C15)
            total += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes[row] = total
    return hashes


def repeated_runs(hashes: Array, runs: Runs, origins: list[str], given: Array, *, continuous: bool) -> list[int]:
    """Runs that copy an earlier one, frame for frame.

    Runs of discrete states that seldom change are equal by chance. Unless values are `continuous`, such a run is a copy
    only if its file, named in `origins`, has two places in the user's list, which are in `given`.
    """
    seen: dict[tuple[int, int], int] = {}
    copies = []
    for run, own in enumerate(runs.split(hashes)):
        first = seen.setdefault((len(own), hash(own.tobytes())), run)
        if first == run:
            continue
        given_twice = origins[run] == origins[first] and given[run] != given[first]
        if continuous or given_twice or len(np.unique(own)) >= SHORTEST_REPEAT:
            copies.append(run)
    return copies


def repeated_frames(hashes: Array, files: Array, runs: Runs) -> tuple[Array, Array, int]:
    """Copied stretches: masks of the rows to drop and that then start a run, and the copies left."""
    drop, breaks = np.zeros(len(hashes), bool), np.zeros(len(hashes), bool)
    ordered = np.sort(hashes)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(twice):
        return drop, breaks, 0
    suspects = np.flatnonzero(twice[np.minimum(np.searchsorted(twice, hashes), len(twice) - 1)] == hashes)
    _, first, kind = np.unique(hashes[suspects], return_index=True, return_inverse=True)
    later = suspects[first][kind] < suspects
    copies, originals = suspects[later], suspects[first][kind][later]
    run, place = runs.locate(copies)
    edges = np.flatnonzero(np.r_[True, (np.diff(copies) != 1) | (np.diff(originals) != 1) | (np.diff(run) != 0), True])
    starts, stops, lengths = copies[edges[:-1]], copies[edges[1:] - 1] + 1, np.diff(edges)
    # A part that opens with the last frames of the part before is an overlap, however short.
    resumes = (originals[edges[:-1]] + lengths == starts) & (place[edges[:-1]] > 0)
    copied = (lengths >= SHORTEST_REPEAT) | (resumes & ((files[starts] != files[starts - 1]) | (lengths > 2)))
    for start, stop, seamless in zip(starts[copied], stops[copied], resumes[copied], strict=True):
        drop[start:stop] = True
        breaks[stop : stop + 1] = not seamless
    return drop, breaks, len(copies) - int(drop.sum())
