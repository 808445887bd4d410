"""Unit cells, as lengths with angles and as box vectors."""

import numpy as np

from saddleway.store import Array


def box_vectors(cells: Array) -> Array:
    """Rows of three lengths and three angles, in degrees, as box vectors; zeros where they describe no cell."""
    a, b, c = cells[:, :3].T
    cos_a, cos_b, cos_c = np.cos(np.radians(cells[:, 3:], dtype=float)).round(12).T
    boxes = np.zeros((len(cells), 3, 3), np.float32)
    with np.errstate(all="ignore"):
        sin_c = np.sqrt(1 - cos_c**2)
        tilt = (cos_a - cos_b * cos_c) / sin_c
        boxes[:, 0, 0], boxes[:, 1, 0], boxes[:, 1, 1] = a, b * cos_c, b * sin_c
        boxes[:, 2] = (c * [cos_b, tilt, np.sqrt(1 - cos_b**2 - tilt**2)]).T
    boxes[~np.isfinite(boxes).all(axis=(1, 2))] = 0
    return boxes


def box_cells(boxes: Array) -> Array:
    """The inverse of `box_vectors`; the lengths are zero where there is no box."""
    lengths = np.linalg.norm(boxes, axis=2).astype(float)
    units = boxes / np.maximum(lengths, 1e-30)[:, :, None]
    cosines = np.sum(units[:, [1, 0, 0]] * units[:, [2, 2, 1]], axis=2)
    return np.hstack([lengths * lengths.all(axis=1, keepdims=True), np.degrees(np.arccos(cosines.clip(-1, 1)))])
