"""The columns of an array as features, with angles recognised from their values."""

import numpy as np
from numpy.typing import ArrayLike

from saddleway.errors import require
from saddleway.features.base import Features, Featurizer, FrameSource, InMemory
from saddleway.io import Headings
from saddleway.metrics import take_columns
from saddleway.runs import Runs
from saddleway.store import Array

FULL_TURNS = (2 * np.pi, 360.0)
TURN_TOLERANCE = 0.02
"""A range within this share of a full turn is one: the most extreme values of a sample fall a little short."""
FEWEST_WRAPS = 5


class Columns(Featurizer):
    """Some columns of an array of real features, or some contacts of packed maps as zeros and ones."""

    columns: Array
    labels: Array
    """The name of each."""
    turns: Array
    """The period of each; 0 if it has none."""
    stated_units: Array | None = None

    @property
    def names(self) -> list[str]:
        return self.labels.tolist()

    @property
    def units(self) -> list[str]:
        return super().units if self.stated_units is None else self.stated_units.tolist()

    @property
    def periods(self) -> Array:
        return self.turns

    def __call__(self, frames: Array) -> Array:
        return take_columns(frames, self.columns).astype(np.float32, copy=False)

    def select(self, columns: Array) -> "Columns":
        return Columns(self.columns[columns], self.labels[columns], self.turns[columns], np.array(self.units)[columns])


def array_features(values: ArrayLike | list[Array]) -> Features:
    """The features of one run of shape (frames, d), or of a list of such runs. They are named x0, x1, …"""
    parts = [np.asarray(run, np.float32) for run in (values if isinstance(values, list | tuple) else [values])]
    frames = np.concatenate([run.reshape(len(run), -1) for run in parts])
    require(np.isfinite(frames).all(), "The features hold NaN or infinite values.")
    return column_features(InMemory(frames), Runs.of(map(len, parts)), frames.shape[1])


def column_features(source: FrameSource, runs: Runs, width: int, headings: Headings | None = None) -> Features:
    """The features of frames that are `width` real numbers each. Without `headings` they are named x0, x1, …

    A period that the headings do not state is found from the values.
    """
    rows = runs.lagged(1, int(np.clip(2_000_000 // width, 100, 200_000)))
    periods = find_periods(source.take(rows), source.take(rows + 1)) if len(rows) else np.zeros(width)
    if headings is None:
        return Features(Columns(np.arange(width), np.array([f"x{k}" for k in range(width)]), periods), source, runs)
    periods = np.where(headings.periods > 0, headings.periods, periods)
    return Features(Columns(np.arange(width), headings.names, periods, headings.units), source, runs)


def find_periods(now: Array, later: Array) -> Array:
    """The period of each column that is an angle, and 0 for the others, from consecutive frames of shape (n, d).

    A column is an angle, in any unit and from any origin, if steps from one end of its range to the other are about as
    frequent as steps across the points just inside either end. Jumps between two wells fail that test, since they
    start from the middle of a well and not from the edge of the range. A column that fills 0 to 2π, −π to π or the
    same in degrees is an angle even if it is never seen to wrap.
    """
    lowest, highest = np.minimum(now, later).min(axis=0), np.maximum(now, later).max(axis=0)
    span = highest.astype(float) - lowest
    scale = np.where(span > 0, span, 1).astype(np.float32)
    low, high = (np.minimum(now, later) - lowest) / scale, (np.maximum(now, later) - lowest) / scale
    width = np.clip(np.median(np.minimum(high - low, 1 - high + low), axis=0), 1e-3, 1 / 8)
    wraps = np.sum((low < width) & (high > 1 - width), axis=0)
    near_bottom = np.sum((low < width) & (high >= width) & (high < 2 * width), axis=0)
    near_top = np.sum((high > 1 - width) & (low <= 1 - width) & (low > 1 - 2 * width), axis=0)
    crossings = np.array([wraps, near_bottom, near_top])
    alike = (crossings.min(axis=0) >= FEWEST_WRAPS) & (crossings.max(axis=0) < 3 * crossings.min(axis=0))
    periods = np.where(alike, span, 0.0)
    for turn in FULL_TURNS:
        usual_origin = np.minimum(abs(lowest), abs(lowest + turn / 2)) < TURN_TOLERANCE * turn
        whole = (span > (1 - TURN_TOLERANCE) * turn) & (span < 1.0001 * turn)
        periods[whole & (usual_origin | (periods > 0))] = turn
    return periods
