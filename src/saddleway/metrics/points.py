"""Points of either kind: packed maps under Hamming distance, or features under Euclidean distance."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saddleway.errors import require
from saddleway.metrics.hamming import is_packed, pack, take_bits
from saddleway.metrics.lanes import WIDTH, aligned, differences
from saddleway.parallel import kernel
from saddleway.store import Array

LARGEST = 1e17
"""Beyond this, squared distances overflow float32."""


def as_points(values: ArrayLike) -> Array:
    """Booleans as packed maps, and other numbers as float32 features, of shape (n, d). Packed maps stay as they are."""
    points = np.asarray(values)
    points = points[:, None] if points.ndim == 1 else points
    require(points.ndim == 2 and points.size, f"Points need shape (n, d) and at least one row, not {points.shape}.")
    if points.dtype == bool:
        return pack(points)
    if points.dtype == np.uint64:
        return np.ascontiguousarray(points)
    require(
        -LARGEST < float(points.min()) <= float(points.max()) < LARGEST,
        f"The points hold NaN or infinite values, or ones beyond ±{LARGEST:g}. Remove those rows, or rescale.",
    )
    return np.ascontiguousarray(points, np.float32)


def take_columns(points: Array, columns: Array) -> Array:
    """Some features, or some contacts as zeros and ones, in float32."""
    return take_bits(points, columns) if is_packed(points) else points.take(columns, axis=1)


def as_tiles(points: Array) -> Array:
    """Points in tiles of shape (d, WIDTH), one point per lane; zeros fill the last tile."""
    padded = np.pad(points, ((0, -len(points) % WIDTH), (0, 0)))
    return aligned(padded.reshape(-1, WIDTH, points.shape[1]).mT)


@kernel
def tile_distances(point: Array, tiles: Array, tile: int) -> Any:
    """The Hamming or the squared Euclidean distances from `point` to those of one of `as_tiles`, as lanes."""
    start = tile * len(point) * WIDTH
    distances = differences(tiles, start, point[0])
    for axis in range(1, len(point)):
        distances = distances + differences(tiles, start + axis * WIDTH, point[axis])
    return distances
