"""Which transition paths share frames, and so are not independent evidence."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from saddleway.io.time.repeats import frame_hashes
from saddleway.paths.events import TransitionPaths
from saddleway.runs import Runs
from saddleway.store import Array

MOST_COPIES = 3
"""A stretch counts as evidence in at most so many paths, fewer than a route needs: one crossing is no route."""
MOST_SHARED = 0.1
"""A path is left out of the evidence if over this share of its frames lie in stretches that have counted so often."""


def histories(points: Array, runs: Runs) -> Array:
    """A number for each row of `points`. Two rows have the same if their runs are equal up to there."""
    words = np.ascontiguousarray(points).view(np.uint32)
    totals = np.cumsum(frame_hashes(words, np.arange(words.shape[1])))
    return totals - np.repeat(np.r_[np.uint64(0), totals][runs.bounds[:-1]], runs.lengths)


@dataclass(frozen=True)
class Kinship:
    """How transition paths descend from one another."""

    families: Array
    """For each path, a number that it shares with those that made their first step out of the end state with it."""
    distinct: Array
    """The paths that routes are found from, in ascending order. The others partly repeat them."""

    @property
    def founders(self) -> Array:
        """For each path, the first of its family. A resample keeps or drops a family with that one."""
        return np.unique(self.families, return_index=True)[1][self.families]

    @classmethod
    def of(cls, paths: TransitionPaths, identities: Array | None) -> Self:
        """`identities` are equal for rows that are one frame; None if the runs are independent."""
        if identities is None or not len(paths):
            return cls(np.arange(len(paths)), np.arange(len(paths)))
        rows, extents = paths.rows()
        frames = np.unique(identities[rows], return_inverse=True)[1]
        copies, distinct = np.zeros(frames.max() + 1, int), []
        for path, own in enumerate(extents.split(frames)):
            is_new = not copies[own[-1]]  # and not the copy of a whole path
            if is_new and np.mean(copies[own[1:]] >= MOST_COPIES) <= MOST_SHARED:
                copies[own] += 1
                distinct.append(path)
        return cls(np.unique(frames[extents.bounds[:-1] + 1], return_inverse=True)[1], np.array(distinct))
