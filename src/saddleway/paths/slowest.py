"""End states from the slowest linear motion, for the paper's recipe, which has no kinetic model to take them from."""

import numpy as np

from saddleway.errors import require
from saddleway.metrics import group_means, is_packed, leading_axes, take_columns
from saddleway.paths.coordinates import MOST_CONTACTS, varying_columns
from saddleway.paths.ends import basin_limits, core_labels, forming_contacts
from saddleway.paths.events import START
from saddleway.paths.progress import SAMPLE, Progress
from saddleway.paths.valleys import has_valley
from saddleway.runs import Runs, sampled
from saddleway.store import Array


def _sample_size(points: Array, wanted: int = SAMPLE) -> int:
    """`wanted` rows, or fewer where a copy of so many would take over 128 MB, as the maps of a large protein do."""
    return min(wanted, max(2**27 // points[0].nbytes, 2000))


def slowest_coordinate(points: Array, runs: Runs) -> Progress:
    """The slowest collective motion, scaled so that its range in the data is about 0 to 1.

    For contacts it has the largest time-lagged covariance, so that many contacts changing together outweigh a rare
    long-lived trap. For features it is the slowest independent component that has two basins.
    """
    columns = varying_columns(sampled(points, _sample_size(points)))
    rows = runs.lagged(lag := int(np.clip(np.median(runs.lengths) // 100, 1, 20)), _sample_size(points, SAMPLE // 2))
    require(len(columns) and len(rows) > 2, "Nothing changes in these runs, so they have no end states.")
    now, later = take_columns(points[rows], columns), take_columns(points[rows + lag], columns)
    mean = now.mean(axis=0, dtype=float).astype(np.float32)
    now, later = now - mean, later - mean
    if is_packed(points):
        basis = leading_axes(now + later, 16)
    else:
        scale = now.std(axis=0) + 1e-30
        span = leading_axes(now / scale, MOST_CONTACTS if len(columns) <= MOST_CONTACTS else min(len(now) // 4, 64))
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(now / scale @ span, rowvar=False)))
        basis = span @ axes[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6]) / scale[:, None]
    lagged = (now @ basis).T @ (later @ basis)
    candidates = (basis @ np.linalg.eigh(lagged + lagged.T)[1][:, ::-1]).T
    if not is_packed(points):
        candidates = np.array([axis for axis in candidates[:5] if has_valley(now @ axis, len(now) // 100 + 2)])
        require(len(candidates), "The slowest motions each have one basin. Define the end states with --from and --to.")
    axis = candidates[0] * np.sign(candidates[0][abs(candidates[0] * now.std(axis=0)).argmax()])
    low, high = np.quantile(now @ axis, [0.002, 0.998])
    require(high > low, "Hardly anything changes in these runs, so they have no end states.")
    return Progress(columns, axis / (high - low), float((mean @ axis + low) / (high - low)))


def slowest_maps(maps: Array, runs: Runs, separations: Array) -> tuple[Array, Array]:
    """The mean contact maps at the two ends of the slowest motion, the one with fewer contacts first.

    `separations` is each pair's distance along the chain.
    """
    slowest, sample = slowest_coordinate(maps, runs), sampled(maps, _sample_size(maps, 5 * SAMPLE))
    values = slowest(sample)
    sides = group_means(sample, core_labels(values, *basin_limits(values)) - START, 2)[:, : len(separations)]
    unfolded, folded = sorted(sides, key=lambda side: side[separations >= 3].sum())
    return unfolded, folded


def slowest_contacts(maps: Array, runs: Runs, separations: Array) -> Array:
    """The contacts that form together in the slowest motion."""
    unfolded, folded = slowest_maps(maps, runs, separations)
    native = forming_contacts(unfolded, folded, separations)
    require(
        len(native),
        f"No contact forms in the slowest motion (the largest gain is {np.max(folded - unfolded):.0%}), so these runs "
        "do not seem to fold. Name the end states with --native, --native-pairs, or --from and --to.",
    )
    return native
