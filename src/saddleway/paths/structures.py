"""The cores of end states that are given as structures, from each frame's RMSD to them."""

import numpy as np

from saddleway.paths.ends import EndStates, basin_limits, core_labels
from saddleway.paths.events import find_transition_paths
from saddleway.runs import Runs
from saddleway.store import Array

WIDEST_CORE = 0.25
"""A core reaches at most this share of the way to the other end, so that it holds no intermediate."""
FURTHEST_APPROACH = 1 / 3
"""The runs have reached a structure if they come within this share of the way from it to the other one."""


def closest_approaches(rmsds: Array, separation: float) -> Array:
    """How near the frames come to each of two structures, as a share of the way along the line between them.

    Thermal motion across that line adds to both squared RMSDs alike, and so drops out.

    Parameters
    ----------
    rmsds
        Of each frame from each structure, of shape (frames, 2).
    separation
        The RMSD between the structures.
    """
    along = 0.5 + (rmsds[:, 0] ** 2 - rmsds[:, 1] ** 2) / (2 * separation**2)
    return np.array([along.min(), 1 - along.max()])


def between_structures(rmsds: Array, runs: Runs) -> EndStates:
    """The outer halves of the basins at the two ends of the difference between the `rmsds`, of shape (frames, 2)."""
    difference = rmsds[:, 0] - rmsds[:, 1]
    least, most = np.quantile(difference, [1e-4, 1 - 1e-4])
    progress = (difference - least) / (most - least)
    low, high = _limits(progress, runs)
    return EndStates(core_labels(progress, low, high), runs)


def near_structure(rmsd: Array, other: Array, runs: Runs) -> Array:
    """The mask of the inner half of the basin of lowest `rmsd`, given the mask of the `other` end state."""
    least = np.quantile(rmsd, 1e-4)
    progress = np.where(other, 1, (rmsd - least) / max(np.median(rmsd[other]) - least, 1e-6))
    return progress <= _limits(progress, runs)[0] + 1e-6


def _limits(progress: Array, runs: Runs) -> tuple[float, float]:
    """The bottoms of the outermost basins, moved inwards until each run that crosses between them reaches both.

    Driven runs have no basins, and each stops at its own distance from the target.
    """
    low, high = basin_limits(progress)
    crossings = find_transition_paths(core_labels(progress, WIDEST_CORE, 1 - WIDEST_CORE), runs)
    crossing = np.unique(runs.locate(crossings.start)[0])
    low = np.minimum.reduceat(progress, runs.bounds[:-1])[crossing].max(initial=low)
    high = np.maximum.reduceat(progress, runs.bounds[:-1])[crossing].min(initial=high)
    return min(float(low), WIDEST_CORE), max(float(high), 1 - WIDEST_CORE)
