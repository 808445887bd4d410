"""Distances in a few frames of a file, by which its residues are linked and its coordinates checked."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from saddleway.errors import SaddlewayError
from saddleway.io.formats.sources import Source
from saddleway.io.molecule.periodic import link_lengths
from saddleway.runs import spaced
from saddleway.store import Array

N_SPREAD = 8
"""How many frames settle what the first frame suggests."""

Pairs = Sequence[tuple[int, int]] | Array


class SampledFrames:
    """The first frame of a source and, read only if they are asked for, a few that are spread over it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.first, self.box = self._read(0)

    def first_lengths(self, pairs: Pairs) -> Array:
        """The distance in Å between each pair of atoms in the first frame, of shape (pairs,)."""
        return _lengths(self.first, self.box, pairs)

    def spread_lengths(self, pairs: Pairs) -> Array:
        """The same in frames spread over the source, of shape (frames, pairs)."""
        return np.array([_lengths(xyz, box, pairs) for xyz, box in self._spread])

    @cached_property
    def _spread(self) -> list[tuple[Array, Array]]:
        frames = [(self.first, self.box)]
        for row in spaced(len(self.source), N_SPREAD)[1:]:
            with suppress(SaddlewayError):  # damage is reported if the frame is analysed
                frames.append(self._read(row))
        return [(xyz, box) for xyz, box in frames if np.isfinite(xyz).all()] or frames

    def _read(self, row: int) -> tuple[Array, Array]:
        xyz, boxes = self.source.take(np.array([row])).read(np.arange(self.source.shape[0]))
        return xyz[0], boxes[0]


def _lengths(xyz: Array, box: Array, pairs: Pairs) -> Array:
    first, second = np.array(pairs, int).reshape(-1, 2).T
    return link_lengths(xyz[second].astype(float) - xyz[first], box)
