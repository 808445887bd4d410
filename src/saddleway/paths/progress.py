"""Progress: a linear order parameter from one end state to the other. It labels plots, and decides no route."""

from dataclasses import dataclass

import numpy as np

from saddleway.metrics import group_means, hamming_to, is_packed, pack, take_columns
from saddleway.parallel import for_blocks
from saddleway.paths.events import END, START
from saddleway.runs import sampled
from saddleway.store import Array

SAMPLE = 20_000
CHANGING = 0.3
"""A contact belongs to the transition if its frequency differs by this much between the end states."""


@dataclass(frozen=True)
class Progress:
    """A weighted sum of some `columns` of features or packed maps, minus an `offset`."""

    columns: Array
    axis: Array | None = None
    """The weight of each of `columns`. Without it, progress is the share of those contacts that are formed."""
    offset: float = 0.0

    def __call__(self, points: Array) -> Array:
        """The progress of each point, in float32."""
        if self.axis is None:
            mask = bit_mask(self.columns, points)
            return np.divide(hamming_to(points, np.zeros_like(mask), mask), len(self.columns), dtype=np.float32)
        axis = self.axis.astype(np.float32)
        blocks = for_blocks(lambda rows: take_columns(points[rows], self.columns) @ axis, len(points), 16384)
        return np.concatenate(blocks) - np.float32(self.offset)


def bit_mask(bits: Array, maps: Array) -> Array:
    """One packed map, as wide as `maps`, in which just `bits` are set."""
    return pack(np.isin(np.arange(64 * maps.shape[1]), bits)[None])[0]


def feature_scales(points: Array, cores: Array) -> Array:
    """Each feature's fluctuation within the end states, so that features in different units can be compared."""
    rows = [np.flatnonzero(cores == state) for state in (START, END)]
    within = np.sqrt(np.mean([points[sampled(own, SAMPLE)].var(axis=0, dtype=float) for own in rows], axis=0))
    # A user's states may pin a feature down, which must not blow it up.
    return np.maximum(within, 0.1 * sampled(points, SAMPLE).std(axis=0, dtype=float)) + 1e-30


def changing_contacts(change: Array) -> Array:
    """The contacts whose frequency differs between the end states, given the second's mean map minus the first's."""
    return np.flatnonzero(abs(change) >= min(CHANGING, abs(change).max() / 2))


def progress_between(points: Array, cores: Array) -> Progress:
    """Progress along the line from the mean of the first end state, at 0, to that of the second, at 1."""
    first, second = group_means(points, cores - START, 2)
    change = second - first
    if is_packed(points):
        columns = changing_contacts(change)
        axis = change[columns]
    else:
        columns, axis = np.arange(len(change)), change / feature_scales(points, cores) ** 2
    axis = axis / (axis @ change[columns] or 1.0)
    return Progress(columns, axis, float(axis @ first[columns]))
