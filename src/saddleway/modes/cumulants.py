"""Fourth-order cumulants of white coordinates."""

import numpy as np

from saddleway.metrics.lanes import WIDTH, aligned, load, splat, store
from saddleway.parallel import current, kernel, spread
from saddleway.store import Array

TASK = 16384
BLOCK = 128
"""Frames whose products are formed at a time, so that they stay in the cache."""
ROWS, COLUMNS = 6, 2 * WIDTH
"""The moments that are summed at once: twelve running sums, which fit in the registers."""


def cumulant_matrices(y: Array, later: Array | None = None) -> Array:
    """The cumulants κ_ijkl of white, centred rows `y`, as a square array with a row for each i ≤ j.

    Column k ≤ l is one matrix, weighted by √2 if k ≠ l. With `later`, indices k and l refer to those rows instead.
    """
    n, m = y.shape
    if current().device == "cuda" and later is None:
        from saddleway.metrics import cuda

        moments = cuda.fourth_moments(y)
    else:
        moments = _fourth_moments(y, later)
    lagged = np.eye(m) if later is None else y.T.astype(float) @ later / n
    i, j = np.triu_indices(m)
    gaussian = np.outer(i == j, i == j) + lagged[i][:, i] * lagged[j][:, j] + lagged[i][:, j] * lagged[j][:, i]
    return (moments / n - gaussian) * np.where(i == j, 1, np.sqrt(2))


def _fourth_moments(y: Array, later: Array | None) -> Array:
    """The sums of y_i y_j y_k y_l. Without a lag their order does not matter, so only i ≤ j ≤ k ≤ l are summed.

    They are summed in a table whose rows are the pairs i ≤ j by rising j, and whose columns are the pairs k ≤ l by
    falling k. Each column then needs only its first rows, a fifth of the table in all.
    """
    m = y.shape[1]
    tasks = [(y[at : at + TASK], later if later is None else later[at : at + TASK]) for at in range(0, len(y), TASK)]
    table = sum(spread(_table, tasks, "Cumulants"), np.zeros(1))
    k, l = np.array(np.triu_indices(m), np.int16)
    i, j = k[:, None], l[:, None]
    if later is None:
        i, j, k, l = np.minimum(i, k), np.minimum(j, l), np.maximum(i, k), np.maximum(j, l)
        j, k = np.minimum(j, k), np.maximum(j, k)
    return table[_place(i, j), _place(m - 1 - l, m - 1 - k)]


def _place(i: Array | int, j: Array) -> Array:
    """Of the pair i ≤ j, among pairs ordered by j."""
    return j.astype(np.int32) * (j + 1) // 2 + i


def _table(task: tuple[Array, Array | None]) -> Array:
    y, later = task
    n, m = y.shape
    k = m - 1 - np.tril_indices(m)[0]
    heights = _place(0, k + 1 if later is None else np.full_like(k, m))[::COLUMNS].copy()
    padded = np.zeros((2, n + WIDTH, m), np.float32)  # a load may run past the last frame
    padded[0, :n], padded[1, :n] = y, (y if later is None else later)[:, ::-1]
    width = len(heights) * COLUMNS
    rows, columns = aligned(np.zeros((2, BLOCK, width + WIDTH), np.float32))
    table = np.zeros((width + ROWS, width), np.float32)
    _sum_products(padded[0], padded[1], n, heights, rows, columns, table)
    return table[: len(k), : len(k)]


@kernel
def _multiply_pairs(y: Array, products: Array) -> None:
    """Each frame's y_i y_j for i ≤ j, by rising j. Lanes beyond j are overwritten by the next j."""
    m = y.shape[1]
    for t in range(len(products)):
        for j in range(m):
            factor, place = splat(y[t, j]), t * products.shape[1] + j * (j + 1) // 2
            for i in range(0, j + 1, WIDTH):
                store(products, place + i, factor * load(y, t * m + i))


@kernel
def _sum_products(
    first: Array, second: Array, n: int, heights: Array, rows: Array, columns: Array, table: Array
) -> None:
    """Add `rows.T @ columns` of each block to `table`, as far down each strip of columns as its height."""
    for start in range(0, n, BLOCK):
        size = min(BLOCK, n - start)
        _multiply_pairs(first[start:], rows[:size])
        _multiply_pairs(second[start:], columns[:size])
        for strip, height in enumerate(heights):
            for row in range(0, height, ROWS):
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = splat(0)
                for t in range(size):
                    at, x = t * columns.shape[1] + strip * COLUMNS, rows[t, np.uint64(row) :]
                    z0, z1 = load(columns, at), load(columns, at + WIDTH)
                    a0, a1 = a0 + splat(x[0]) * z0, a1 + splat(x[0]) * z1
                    b0, b1 = b0 + splat(x[1]) * z0, b1 + splat(x[1]) * z1
                    c0, c1 = c0 + splat(x[2]) * z0, c1 + splat(x[2]) * z1
                    d0, d1 = d0 + splat(x[3]) * z0, d1 + splat(x[3]) * z1
                    e0, e1 = e0 + splat(x[4]) * z0, e1 + splat(x[4]) * z1
                    f0, f1 = f0 + splat(x[5]) * z0, f1 + splat(x[5]) * z1
                for k, sums in enumerate((a0, a1, b0, b1, c0, c1, d0, d1, e0, e1, f0, f1)):
                    at = (row + k // 2) * table.shape[1] + strip * COLUMNS + k % 2 * WIDTH
                    store(table, at, load(table, at) + sums)
