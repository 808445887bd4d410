"""Points of either kind: packed maps under Hamming distance, or features under Euclidean distance."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from saddleway.errors import require
from saddleway.metrics.hamming import is_packed, pack, take_bits
from saddleway.metrics.lanes import count_bits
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


@kernel
def distances_from(point: Array, columns: Array, out: Array) -> None:
    """Fill `out` with the Hamming or the squared Euclidean distance from `point` to the first `len(out)` columns.

    `columns` holds one point per column, so that the inner loop runs along memory and is vectorised.
    """
    value, others = point[0], columns[0]
    for j in range(len(out)):
        out[j] = _term(value, others[j], columns.itemsize)
    for axis in range(1, len(point)):
        value, others = point[axis], columns[axis]
        for j in range(len(out)):
            out[j] += _term(value, others[j], columns.itemsize)


@kernel
def _term(a: Any, b: Any, itemsize: int) -> np.float32:
    """Words have 8 bytes and features 4; the compiler settles which."""
    if itemsize == 8:
        return np.float32(count_bits(np.uint64(a) ^ np.uint64(b)))
    return (np.float32(a) - np.float32(b)) * (np.float32(a) - np.float32(b))
