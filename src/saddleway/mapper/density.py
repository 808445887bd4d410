"""The conditional density filter (Yao et al., section 2.2.1)."""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import ArrayLike

from saddleway.errors import require
from saddleway.metrics import as_points, as_tiles, distinct, is_packed, tile_distances
from saddleway.metrics.lanes import WIDTH, aligned, float_from_bits, store
from saddleway.parallel import cached_jit, current, for_blocks, summing_kernel
from saddleway.store import Array

BLOCK = 2048
"""Sample points handled at a time, so that they and their distances stay in the first-level cache."""

_SERIES = tuple(Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=Polynomial).coef.astype(np.float32))


def conditional_density(
    points: ArrayLike, weights: ArrayLike | None = None, *, bandwidth: float = 1.0, exponent: float = 1.0
) -> Array:
    """The filter h(x) = −log(Σ w(y) K(x, y) / Σ w(y)) with K = exp(−d^β / α): equations 1 and 2, summed exactly.

    Parameters
    ----------
    points
        Shape (n, d). Booleans and packed maps use Hamming distance, other numbers Euclidean distance.
    weights
        The importance w ≥ 0 of each point. By default 1.
    bandwidth, exponent
        The paper's α and β.

    Examples
    --------
    >>> conditional_density([[True, True], [True, True], [False, False]]).round(3)  # low where it is crowded
    array([0.34 , 0.34 , 0.859])
    """
    points = as_points(points)
    weights = checked_weights(weights, len(points))
    require(bandwidth > 0 and exponent > 0, f"Bandwidth {bandwidth} and exponent {exponent} must be positive.")
    first, kind = distinct(points)
    points, weights = points[first], np.bincount(kind, weights) / weights.sum()
    sample = weights > 0
    # In base 2 and with the weight in the exponent, each term is 2^−(scale · D^power + penalty), where D is what
    # `tile_distances` gives.
    scale, power = np.float32(np.log2(np.e) / bandwidth), np.float32(exponent if is_packed(points) else exponent / 2)
    penalties = -np.log2(weights[sample]).astype(np.float32)
    if current().device == "cuda":
        from saddleway.metrics import cuda

        return cuda.kernel_log_sums(points, points[sample], penalties, scale, power)[kind] * np.log(2)
    padding = -len(penalties) % BLOCK
    tiles = as_tiles(np.pad(points[sample], ((0, padding), (0, 0))))
    blocks = tiles.reshape(-1, BLOCK // WIDTH, *tiles.shape[1:])
    penalties = aligned(np.pad(penalties, (0, padding), constant_values=np.inf).reshape(-1, BLOCK))

    def log_sums(rows: slice) -> Array:
        return _log_sums(points[rows], blocks, penalties, scale, power, aligned(np.zeros(BLOCK, np.float32)))

    return np.concatenate(for_blocks(log_sums, len(points), 256, "Density"))[kind] * np.log(2)


def resample(weights: ArrayLike, seed: int = 0) -> Array:
    """The indices that survive rejection sampling: each is kept with probability w / max w."""
    weights = checked_weights(weights, np.size(weights))
    return np.flatnonzero(np.random.default_rng(seed).random(len(weights)) < weights / weights.max())


def checked_weights(weights: ArrayLike | None, n: int) -> Array:
    """One finite weight for each of `n` points, none negative and not all zero."""
    weights = np.ones(n) if weights is None else np.asarray(weights, float)
    require(weights.shape == (n,), f"Expected {n:,} weights, not shape {weights.shape}.")
    require(np.isfinite(weights).all() and weights.min() >= 0, "Weights must be finite and not negative.")
    require(weights.any(), "Every weight is zero.")
    return weights


@summing_kernel
def _log_sums(points: Array, blocks: Array, penalties: Array, scale: float, power: float, row: Array) -> Array:
    """−log₂ Σ 2^−e for each point. A sum that nears the limits of float32 is taken relative to its largest term."""
    shifts, sums = np.zeros(len(points), np.float32), np.zeros(len(points))
    for block in range(len(blocks)):
        for i in range(len(points)):
            point, tiles = points[i], blocks[block]
            for tile in range(len(tiles)):
                store(row, tile * WIDTH, tile_distances(point, tiles, tile))
            if power == 0.5:
                for j in range(BLOCK):
                    row[j] = np.sqrt(row[j])
            elif power != 1:
                for j in range(BLOCK):
                    row[j] = row[j] ** power
            added = _block_sum(row, penalties[block], scale, shifts[i])
            if not 1e-15 < sums[i] + added < 1e15:
                shift = np.float32(np.inf)
                for j in range(BLOCK):
                    shift = min(shift, row[j] * scale + penalties[block, j])
                sums[i], shifts[i] = sums[i] * 2.0 ** (shift - shifts[i]) if block else 0.0, shift
                added = _block_sum(row, penalties[block], scale, shift)
            sums[i] += added
    return shifts - np.log2(sums)


@summing_kernel
def _block_sum(distances: Array, penalties: Array, scale: float, shift: float) -> float:
    total = np.float32(0)
    for j in range(BLOCK):
        total += _half_to_the(distances[j] * scale + penalties[j] - shift)
    return total  # type: ignore[return-value]


# With no NaN to allow for, each limit is one instruction.
@cached_jit(fastmath={"contract", "nnan", "nsz"})
def _half_to_the(x: float) -> float:
    """2^−x to float32 precision, held within 2^±100. Unlike a call to `exp`, it can be vectorised."""
    x = max(min(x, np.float32(100)), np.float32(-100))  # type: ignore[assignment]
    whole = np.rint(x)
    t = whole - x
    series = _SERIES[3] + t * (_SERIES[4] + t * _SERIES[5])
    series = _SERIES[0] + t * (_SERIES[1] + t * (_SERIES[2] + t * series))
    return series * float_from_bits(np.int32((np.int32(127) - np.int32(whole)) << np.int32(23)))
