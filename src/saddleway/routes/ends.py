"""The two end states, and the progress of each frame from one to the other."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from saddleway.errors import require
from saddleway.metrics import group_means, hamming_to, is_packed, keep_bits, leading_axes, pack, take_columns
from saddleway.parallel import for_blocks
from saddleway.routes.events import BETWEEN, END, START
from saddleway.routes.valleys import has_valley
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record

SAMPLE = 20_000
MOST_COLUMNS = 512
WIDEST_MAP = 4096
FEW_CONTACTS = 6
CHANGING = 0.3
"""A contact belongs to the transition if its frequency differs by this much between the end states."""


class Progress(Record):
    """A linear filter that runs from about 0 in the first end state to about 1 in the second."""

    columns: Array
    axis: Array | None = None
    """The weight of each of `columns`. Without it, progress is the share of those contacts that are formed."""
    offset: float = 0.0

    def __call__(self, points: Array) -> Array:
        if self.axis is None:
            mask = bit_mask(self.columns, points)
            return np.divide(hamming_to(points, np.zeros_like(mask), mask), len(self.columns), dtype=np.float32)
        axis = self.axis.astype(np.float32)
        blocks = for_blocks(lambda rows: take_columns(points[rows], self.columns) @ axis, len(points), 16384)
        return np.concatenate(blocks) - np.float32(self.offset)


def sample_size(points: Array, wanted: int = SAMPLE) -> int:
    """`wanted` rows, or fewer where a copy of so many would take over 128 MB, as the maps of a large protein do."""
    return min(wanted, max(2**27 // points[0].nbytes, 2000))


def bit_mask(bits: Array, maps: Array) -> Array:
    """One packed map, as wide as `maps`, in which just `bits` are set."""
    return pack(np.isin(np.arange(64 * maps.shape[1]), bits)[None])[0]


def varying_columns(points: Array, at_most: int = MOST_COLUMNS) -> Array:
    """The features that vary at all, or the contacts that vary most."""
    sample = sampled(points, sample_size(points))
    if not is_packed(points):
        return np.flatnonzero(np.ptp(sample, axis=0) > 0)
    frequency = group_means(sample, np.zeros(len(sample)), 1)[0]
    variance = frequency * (1 - frequency)
    most = np.argsort(-variance, kind="stable")[:at_most]
    return np.sort(most[variance[most] > 0.002])


def is_wide(points: Array) -> bool:
    """Whether these are maps with too many contacts to use them all."""
    return is_packed(points) and 64 * points.shape[1] > WIDEST_MAP


def narrowed(points: Array, rows: Array) -> Array:
    """Wide maps cut down to the contacts that vary most, in all frames or in the given `rows`."""
    if not is_wide(points):
        return points
    samples = (points, points[sampled(rows, sample_size(points))])
    return keep_bits(points, np.union1d(*(varying_columns(sample, WIDEST_MAP // 2) for sample in samples)))


def state_means(points: Array, cores: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The mean of the first and of the second end state."""
    means = group_means(points, cores - 1, 2, weights)
    return means[0], means[1]


def feature_scales(points: Array, cores: Array) -> Array:
    """Each feature's fluctuation within the end states, so that features in different units can be compared."""
    rows = [np.flatnonzero(cores == state) for state in (START, END)]
    within = np.sqrt(np.mean([points[sampled(own, SAMPLE)].var(axis=0, dtype=float) for own in rows], axis=0))
    # A user's states may pin a feature down, which must not blow it up.
    return np.maximum(within, 0.1 * sampled(points, SAMPLE).std(axis=0, dtype=float)) + 1e-30


def progress_between(points: Array, cores: Array) -> Progress:
    """Progress along the line from the mean of one given end state to that of the other."""
    first, second = state_means(points, cores)
    change = second - first
    if is_packed(points):
        columns = np.flatnonzero(abs(change) >= min(CHANGING, abs(change).max() / 2))
        axis = change[columns]
    else:
        columns, axis = np.arange(len(change)), change / feature_scales(points, cores) ** 2
    require(axis @ change[columns] > 0, "The two end states have the same mean, so no frame is nearer to either.")
    axis = axis / (axis @ change[columns])
    return Progress(columns, axis, float(axis @ first[columns]))


def slowest_coordinate(points: Array, runs: Runs) -> Progress:
    """The slowest collective motion, scaled so that its range in the data is about 0 to 1.

    For contacts it has the largest time-lagged covariance, so that many contacts changing together outweigh a rare
    long-lived trap. For features it is the slowest independent component that has two basins.
    """
    columns = varying_columns(points)
    rows = runs.lagged(lag := int(np.clip(np.median(runs.lengths) // 100, 1, 20)), sample_size(points, SAMPLE // 2))
    require(len(columns) and len(rows) > 2, "Nothing changes in these runs, so they have no end states.")
    now, later = take_columns(points[rows], columns), take_columns(points[rows + lag], columns)
    mean = now.mean(axis=0, dtype=float).astype(np.float32)
    now, later = now - mean, later - mean
    if is_packed(points):
        basis = leading_axes(now + later, 16)
    else:
        scale = now.std(axis=0) + 1e-30
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(now / scale, rowvar=False)))
        basis = axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6]) / scale[:, None]
    lagged = (now @ basis).T @ (later @ basis)
    candidates = (basis @ np.linalg.eigh(lagged + lagged.T)[1][:, ::-1]).T
    if not is_packed(points):
        candidates = np.array([axis for axis in candidates[:5] if has_valley(now @ axis, len(now) // 100 + 2)])
        require(len(candidates), "The slowest motions each have one basin. Define the end states with --from and --to.")
    axis = candidates[0] * np.sign(candidates[0][abs(candidates[0] * now.std(axis=0)).argmax()])
    low, high = np.quantile(now @ axis, [0.002, 0.998])
    require(high > low, "Hardly anything changes in these runs, so they have no end states.")
    return Progress(columns, axis / (high - low), float((mean @ axis + low) / (high - low)))


def forming_contacts(maps: Array, runs: Runs, separation: Array) -> Array:
    """With no native structure: the contacts that form together in the slowest motion.

    The folded side is the one that gains more contacts. `separation` is each pair's distance along the chain.
    """
    slowest, sample = slowest_coordinate(maps, runs), sampled(maps, sample_size(maps, 5 * SAMPLE))
    values = slowest(sample)
    sides = state_means(sample, core_labels(values, *basin_limits(values)))
    unfolded, folded = sorted((side[: len(separation)] for side in sides), key=lambda side: side[separation >= 3].sum())
    gain = folded - unfolded
    forming = (gain >= max(CHANGING, 0.6 * gain.max())) & (folded > 0.5)
    require(
        forming.any(),
        f"No contact forms in the slowest motion (the largest gain is {gain.max():.0%}), so these runs do not seem to "
        "fold. Name the end states with --native, --native-pairs, or --from and --to.",
    )
    return np.flatnonzero(forming & (separation >= 4) if np.sum(forming & (separation >= 4)) >= 4 else forming)


def basin_limits(progress: Array, steps: int = 100) -> tuple[float, float]:
    """The values of progress at the bottom of the outermost well-populated basin on each side.

    A frame beyond them has truly arrived, yet a run that stays in a basin gets there often, however much its contacts
    flicker. Progress takes `steps` + 1 values from 0 to 1, or is rounded to those. A side with no basin gets 0.2
    or 0.8.
    """
    sample = sampled(progress, 50 * SAMPLE)
    counts = np.bincount(np.clip(np.rint(sample * steps), 0, steps).astype(int), minlength=steps + 1).astype(float)
    grid = np.arange(steps + 1) / steps
    below, moment = np.cumsum(counts)[:-1], np.cumsum(counts * grid)[:-1]
    between = (below * (counts @ grid) / len(sample) - moment) ** 2 / np.maximum(below * (len(sample) - below), 1)
    divide = np.clip(grid[np.flatnonzero(between >= 0.999 * between.max())].mean() + 0.5 / steps, 0.35, 0.65)
    density = gaussian_filter1d(counts, 0.025 * steps, mode="constant")

    def outermost(inward: Array, otherwise: float) -> float:
        own = density[inward]
        if steps <= FEW_CONTACTS and own[0] >= 0.5 * own.max() > 0:  # then all, or none, can be asked for
            return float(grid[inward[0]])
        peaks = np.flatnonzero(
            (own > density[inward + np.sign(0.5 - otherwise).astype(int)]) & (own >= 0.2 * own.max())
        )
        return float(grid[inward[peaks[0]]]) if len(peaks) else otherwise

    low, high = np.flatnonzero(grid <= divide - 0.15), np.flatnonzero(grid >= divide + 0.15)
    return outermost(low, 0.2), outermost(high[::-1], 0.8)


def core_labels(progress: Array, low: float, high: float) -> Array:
    """`START` where progress is at most `low`, `END` where it is at least `high`."""
    cores = np.full(len(progress), BETWEEN, np.int8)
    cores[progress <= low + 1e-6], cores[progress >= high - 1e-6] = START, END
    return cores
