"""Find where a molecule jumps to an unrelated structure: at a join of two runs, or a swap of replicas."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import chdtrc, chdtri, stdtrit

from saddleway.io.time.order import Steps
from saddleway.runs import Runs, sampled
from saddleway.store import Array

BLOCK = 4096
"""Rows that share one covariance of steps."""
COVARIANCE_STEPS = 1024
NEIGHBOURS = 9
"""A step is compared with the median of this many on each side."""
SMALLEST_SPREAD = 0.18
"""A floor for the standard deviation of the logarithm of steps, so that a jump is at least some times a step."""
FALSE_JUMP = 0.001
"""The chance of a false jump anywhere in the runs, if the logarithms of steps were Gaussian."""
FALSE_JOIN = 0.005
"""The same for the places where runs are likely to have been joined."""
SHAPE_MARGIN = 0.5
"""Standard deviations added where the shape alone has to show a jump, since its steps have the heavier tail."""
SUGGESTIVE = 2.0
"""Standard deviations that suffice where there is other evidence of a jump."""
GRADUAL_CHANGE = 1.15
"""Motion is resolved in time if the squared change of shape in four steps is this many times that in one."""
GRADUAL_TURN = 1.5
"""The same for the pose. Free rotational diffusion gives 4."""
SHORTEST_JOINED = 20
"""The fewest frames in each of the equally long runs that a file may have been joined from."""
MOST_SWAPS = 0.035
"""With a larger share of steps, the stretches between swaps are too short to use."""
SWAP_SIZE = 4.0
"""A swap is at least this many times a usual squared step."""
FEWEST_TO_COUNT_SWAPS = 200


class StepSizes:
    """How far each frame is from the one before, gathered as the frames stream by.

    Attributes
    ----------
    shape
        For each row, the squared Mahalanobis length of the change in its `n_distances` distances within chains.
    pose
        For each row, the squared displacement of its centred atoms in Å², which includes rotation.
    """

    def __init__(self, runs: Runs, n_distances: int) -> None:
        self.runs, self.n_distances = runs, n_distances
        self.shape, self.pose = np.zeros((2, runs.n_frames), np.float32)
        self._waiting: list[Array] = []
        self._pose_growth: list[Array] = []
        self._last_pose: Array | None = None
        self._seen = self._done = 0

    def add(self, distances: Array, poses: Array) -> None:
        """Take the next rows, as `Sketcher` gives them."""
        moves = np.diff(poses, axis=0, prepend=poses[:1] if self._last_pose is None else self._last_pose)
        self.pose[self._seen : self._seen + len(poses)] = np.einsum("ij,ij->i", moves, moves)
        self._last_pose = poses[-1:]
        rows = np.arange(4, len(poses), 1 + self.runs.n_frames // BLOCK)
        self._pose_growth.append(np.square(poses[rows] - poses[np.array([rows - 1, rows - 4])]).sum(axis=2))
        self._waiting += [distances] if self._seen else [distances[:1], distances]
        self._seen += len(distances)
        # Blocks are the same however the rows arrive; the last one takes the remainder too.
        while self._done < self._seen:
            start = self._done
            stop = start + BLOCK if start + 2 * BLOCK <= self.runs.n_frames else self.runs.n_frames
            if stop > self._seen:
                break
            waiting = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
            moves = np.diff(waiting[: 1 + stop - start], axis=0)
            moves[self.runs.bounds[slice(*np.searchsorted(self.runs.bounds, [start, stop]))] - start] = 0
            self.shape[start:stop] = _squared_mahalanobis(moves)
            self._waiting, self._done = [waiting[stop - start :]], stop

    def turns_gradually(self) -> bool:
        """Whether four steps turn the molecule much further than one, so that a sudden turn is a sign of a jump."""
        growth = np.hstack(self._pose_growth)
        return bool(growth.size and np.median(growth[1]) > GRADUAL_TURN * np.median(growth[0]))


def _squared_mahalanobis(moves: Array) -> Array:
    """Lengths of steps of shape (steps, columns). A jump stands out in the slow directions, which no real step moves.

    The covariance is that of the steps' directions, so that a jump cannot hide by inflating it.
    """
    some = moves[:: max(len(moves) // COVARIANCE_STEPS, 1)]
    squares = np.einsum("ij,ij->i", some, some)
    some, squares = some[squares > 0], squares[squares > 0]
    if not len(some):
        return np.einsum("ij,ij->i", moves, moves)
    directions = some / np.sqrt(squares)[:, None]
    covariance = (directions.T @ directions).astype(float) * np.median(squares) / len(some)
    variances, axes = np.linalg.eigh(covariance)
    shrinkage = variances.mean() * (0.01 + 2 * len(variances) / len(some))
    scaled = moves @ (axes / np.sqrt(variances + shrinkage)).astype(np.float32)
    return np.einsum("ij,ij->i", scaled, scaled)


def is_resolved(steps: Steps) -> bool:
    """Whether four steps go further than one. If not, a real transition is as sudden as a jump."""
    one, four = (np.median(steps.squared(steps.now, rows).sum(axis=1)) for rows in (steps.before, steps.fourth))
    return bool(four > GRADUAL_CHANGE * one)


def swaps_often(steps: Steps) -> bool:
    """Whether many steps reach an unrelated structure, and go far beyond the three before them put together.

    This sees swaps of replicas that are too frequent to be outliers. A molecule that moves in few directions, such as
    a short peptide, makes long steps by chance, so the share that χ²-distributed steps would give is allowed for.
    """
    moves = steps.values[steps.now] - steps.values[steps.before]
    step = np.square(moves).sum(axis=1)
    if np.count_nonzero(step) < FEWEST_TO_COUNT_SWAPS:
        return False
    earlier = steps.squared(steps.before, steps.fourth).sum(axis=1)
    unrelated = step > steps.values[steps.now].var(axis=0).sum()
    swaps = unrelated & (step > SWAP_SIZE * np.maximum(earlier, np.median(step)))
    directions = moves[step > 0] / np.sqrt(step[step > 0, None])
    participation_ratio = len(directions) ** 2 / np.square(directions.T @ directions).sum()
    degrees_of_freedom = participation_ratio / 2  # real steps have a heavier tail than Gaussian ones
    by_chance = chdtrc(degrees_of_freedom, SWAP_SIZE * chdtri(degrees_of_freedom, 0.5))
    return bool(swaps.mean() > MOST_SWAPS + by_chance)


def find_jumps(sizes: StepSizes, dropped: Array, seams: Array, *, shape_is_resolved: bool) -> Array:
    """Rows whose step is an outlier against the steps around it. Steps of zero and `dropped` rows are passed over.

    A jump shows in the shape alone, or in shape and pose together, since runs seldom meet in one orientation.
    Less is asked at `seams`, the few rows where the files show that a run was put together.
    """
    if not (shape_is_resolved or sizes.turns_gradually()):
        return np.zeros(0, int)
    moved = (sizes.shape > 0) & (sizes.pose > 0) & ~dropped
    limit = _critical_score(FALSE_JUMP / max(moved.sum(), 1), sizes.runs)
    shape = _log_excess(sizes.shape, moved, sizes.runs)
    alone = shape_is_resolved & (_z_scores(shape.min(axis=0)) > limit + SHAPE_MARGIN)
    shape = _z_scores(shape.mean(axis=0))
    both = _z_scores(shape + _z_scores(_log_excess(sizes.pose, moved, sizes.runs).mean(axis=0)))
    jumps = alone | ((both > limit) & (shape > SUGGESTIVE)) | _even_joins(both, shape, sizes.runs)
    jumps[seams] |= (both[seams] > _critical_score(FALSE_JOIN / max(len(seams), 1), sizes.runs)) & (shape[seams] > 0)
    return np.flatnonzero(jumps)


def _even_joins(both: Array, shape: Array, runs: Runs) -> Array:
    """A mask of the joins in runs that were put together from equally long ones, given z-scores of all steps.

    There are few such divisions to test, and their steps add up (Stouffer's method), so fainter jumps can be seen.
    """
    divisions = {}
    for length in np.unique(runs.lengths).tolist():
        counts = np.arange(2, length // SHORTEST_JOINED + 1)
        divisions[length] = length // counts[length % counts == 0]
    n_tests = sum(len(divisions[length]) for length in runs.lengths.tolist())
    limit = _critical_score(FALSE_JOIN / max(n_tests, 1), runs)

    def pooled(scores: Array) -> float:
        return np.nansum(scores) / np.sqrt(len(scores))

    joins = np.zeros(runs.n_frames, bool)
    for rows in runs.slices():
        candidates = [slice(rows.start + part, rows.stop, part) for part in divisions[rows.stop - rows.start]]
        best = max(candidates, key=lambda places: pooled(both[places]), default=None)
        if best and pooled(both[best]) > limit and pooled(shape[best]) > SUGGESTIVE / 2:
            # If most of the places are jumps, all are joins.
            joins[best] = np.mean(both[best] > SUGGESTIVE / 2) > 2 / 3
    return joins


def _critical_score(chance: float, runs: Runs) -> float:
    """The z-score that a step exceeds by this `chance`. It is Student's t, since the spread is only estimated."""
    degrees_of_freedom = runs.n_frames / 3  # quantiles are about a third as efficient as a variance
    return float(-stdtrit(degrees_of_freedom, chance))


def _log_excess(sizes: Array, counted: Array, runs: Runs) -> Array:
    """The logarithm of each `counted` size over the median of those before it, and of those after it; else NaN."""
    excess = np.full((2, len(sizes)), np.nan, np.float32)
    reach = NEIGHBOURS // 2 + 1
    for rows in runs.slices():
        moved = np.flatnonzero(counted[rows]) + rows.start
        if len(moved) > 2 * NEIGHBOURS + 2:
            logs = np.log(sizes[moved])
            local = np.pad(median_filter(logs, NEIGHBOURS, mode="mirror"), reach, "edge")
            excess[0, moved] = logs - local[: -2 * reach]
            excess[1, moved] = logs - local[2 * reach :]
    return excess


def _z_scores(values: Array) -> Array:
    """Values in robust standard deviations of their upper half, ignoring NaN."""
    sample = sampled(values, 100_000)
    if np.isnan(sample).all():
        return values
    middle, upper = np.nanquantile(sample, [0.5, 0.8413]).tolist()
    return (values - middle) / max(upper - middle, SMALLEST_SPREAD)
