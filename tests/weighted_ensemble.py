"""A small weighted-ensemble simulation, saved as WESTPA saves one."""

import h5py
import numpy as np

INDEX = [("weight", "f8"), ("parent_id", "i8"), ("endpoint_type", "u1"), ("status", "u1")]
CONTINUES, MERGED, RECYCLED = 1, 2, 3
BASIS, TARGET, KT, STEP = (-1.0, 0.0), 0.9, 0.3, 0.004


def move(xy, rng):
    """One step of diffusion between wells at x = ±1, around an obstacle. The upper channel is the lower in energy."""
    x, y = xy.T
    hill = 2.5 * np.exp(-(x**2 + y**2) / 0.2) / 0.1
    force = np.column_stack([-4 * x * (x**2 - 1) + hill * x, -2 * y**3 + hill * y + 0.15])
    return xy + STEP * force + np.sqrt(2 * KT * STEP) * rng.normal(size=xy.shape)


def simulate(path, n_iterations=150, seed=0, n_points=9, per_bin=4):
    """Write `path`, with x as the progress coordinate and y as auxiliary data. The last iteration is unfinished."""
    rng = np.random.default_rng(seed)
    xy, weights, parents = np.tile(BASIS, (per_bin, 1)), np.full(per_bin, 1 / per_bin), np.full(per_bin, -1)
    with h5py.File(path, "w") as file:
        file["summary"], file.attrs["west_current_iteration"] = np.zeros(1), n_iterations + 1
        for iteration in range(1, n_iterations + 2):
            points = [xy]
            for _ in range(n_points - 1):
                points.append(move(move(move(points[-1], rng), rng), rng))
            points, group = np.stack(points, axis=1), file.create_group(f"iterations/iter_{iteration:08d}")
            arrived = points[:, -1, 0] > TARGET
            ends = np.where(arrived[:, None], BASIS, points[:, -1])
            chosen, new_weights = _resample(ends, weights, per_bin, rng)
            index = np.zeros(len(xy), INDEX)
            index["weight"], index["parent_id"], index["status"] = weights, parents, 1 + (iteration <= n_iterations)
            goes_on = np.isin(np.arange(len(xy)), chosen)
            index["endpoint_type"] = np.where(arrived, RECYCLED, np.where(goes_on, CONTINUES, MERGED))
            group["seg_index"], group["pcoord"], group["auxdata/y"] = index, points[:, :, :1], points[:, :, 1]
            xy, weights, parents = ends[chosen], new_weights, np.where(arrived[chosen], -1, chosen)
    return path


def _resample(xy, weights, per_bin, rng):
    bins = 2 * np.digitize(xy[:, 0], np.linspace(-0.8, 0.8, 9)) + (xy[:, 1] > 0)
    chosen, shares = [], []
    for own in (np.flatnonzero(bins == k) for k in np.unique(bins)):
        total = weights[own].sum()
        chosen += own[
            np.searchsorted(np.cumsum(weights[own]) / total, (np.arange(per_bin) + rng.random()) / per_bin)
        ].tolist()
        shares += [total / per_bin] * per_bin
    return np.array(chosen), np.array(shares)


def recycled_walkers(path, first=1):
    """For each walker that was recycled: its weight, and its (x, y) from the basis state on, traced one by one."""
    with h5py.File(path) as file:
        groups = list(file["iterations"].values())[:-1]
        indices = [group["seg_index"][:] for group in groups]
        points = [np.dstack([group["pcoord"], group["auxdata/y"]]) for group in groups]
    walkers = []
    for last in range(first - 1, len(indices)):
        for arrived in np.flatnonzero(indices[last]["endpoint_type"] == RECYCLED):
            pieces, iteration, segment = [], last, arrived
            while segment >= 0:
                parent = indices[iteration]["parent_id"][segment]
                pieces.append(points[iteration][segment, int(parent >= 0) :])
                iteration, segment = iteration - 1, parent
            walkers.append((indices[last]["weight"][arrived], np.concatenate(pieces[::-1])))
    return walkers
