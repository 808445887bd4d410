"""Features: named values for every frame of some runs, and the featurizers that make them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from saddleway.parallel import iter_blocks, join
from saddleway.runs import Runs
from saddleway.store import Array, Record


class Featurizer(Record):
    """Turns a block of frames into named columns. It is saved with a result, so that new frames get the same ones."""

    @property
    def names(self) -> list[str]:
        """Of each column, such as "φ(LEU4)" or "x0"."""
        raise NotImplementedError

    @property
    def units(self) -> list[str]:
        """Of each column; empty where there is none or it is not known."""
        return [""] * len(self.names)

    @property
    def periods(self) -> Array:
        """Of each column, in its unit; 0 where it is not an angle."""
        return np.zeros(len(self.names))

    def __call__(self, frames: Array) -> Array:
        """The values, of shape (frames, columns), in float32."""
        raise NotImplementedError

    def select(self, columns: Array) -> "Featurizer":
        """A featurizer of only these columns, which are ascending."""
        raise NotImplementedError

    def embed(self, frames: Array) -> Array:
        """The frames as points whose Euclidean distance is the features' metric: an angle is a cosine and a sine."""
        values, periodic = self(frames), self.periods > 0
        if not periodic.any():
            return values
        points = values.take(self.embedded_columns, axis=1)
        angles = values[:, periodic] * (2 * np.pi / self.periods[periodic]).astype(np.float32)
        cosines = np.searchsorted(self.embedded_columns, np.flatnonzero(periodic))
        points[:, cosines], points[:, cosines + 1] = np.cos(angles), np.sin(angles)
        return points

    @property
    def embedded_columns(self) -> Array:
        """For each coordinate of `embed`, the column that it comes from."""
        return np.repeat(np.arange(len(self.periods)), 1 + (self.periods > 0))


class FrameSource(Protocol):
    """Frames that can be read again: `io.Dataset`, or `InMemory`."""

    def take(self, rows: Array) -> Array:
        """Some frames."""

    def map(self, function: Callable[[Array], Array], label: str | None, rows: Array | None = None) -> Iterator[Array]:
        """`function` of consecutive blocks of some rows, by default all."""

    def collect(self, function: Callable[[Array], Array], label: str) -> Array:
        """`function` of every block of frames, end to end."""


@dataclass(frozen=True)
class InMemory:
    """An array with a row for each frame."""

    frames: Array

    def take(self, rows: Array) -> Array:
        return self.frames.take(rows, axis=0)

    def map(self, function: Callable[[Array], Array], label: str | None, rows: Array | None = None) -> Iterator[Array]:
        if rows is None:
            return iter_blocks(lambda some: function(self.frames[some]), len(self.frames), 4096, label)
        return iter_blocks(lambda some: function(self.take(rows[some])), len(rows), 4096, label)

    def collect(self, function: Callable[[Array], Array], label: str) -> Array:
        return join(self.map(function, label), len(self.frames))


@dataclass(frozen=True)
class Features:
    """A featurizer applied to some runs. Values are made block by block as they are needed, and are not kept."""

    featurizer: Featurizer
    source: FrameSource
    runs: Runs
    weights: Array | None = None
    """The statistical weight of each frame, if the sampling was biased."""

    def values(self, rows: Array) -> Array:
        """Some rows, of shape (rows, columns), in the featurizer's units."""
        return np.concatenate(list(self.source.map(self.featurizer, None, rows)))

    def points(self, rows: Array) -> Array:
        """Some rows as `Featurizer.embed` gives them."""
        return np.concatenate(list(self.source.map(self.featurizer.embed, None, rows)))

    def select(self, columns: Array) -> Self:
        """Only these columns."""
        return replace(self, featurizer=self.featurizer.select(columns))
