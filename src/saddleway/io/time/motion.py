"""Judge from the frames themselves whether they follow one another, and where they jump."""

import numpy as np
from scipy.ndimage import median_filter

from saddleway.io.time.repeats import frame_hashes
from saddleway.metrics.lattice import minimum_image
from saddleway.parallel import kernel
from saddleway.runs import Runs, sampled, spaced
from saddleway.store import Array

SKETCH_SIZE = 48
BLOCK = 4096
SAMPLED_STEPS = 10_000
JUMP_SIGMAS = 5.2
"""How far the logarithm of a jump, over the steps around it, lies above the rest. Real runs reach about 4.5."""
TURNING_JUMP_SIGMAS = 2.0
"""The same, if the whole molecule also turns abruptly, as it does between replicas that were never fitted."""


def sketch(values: Array, boxes: Array | None = None) -> Array:
    """A few numbers per frame that follow its motion: for a molecule, distances between fixed pairs of atoms.

    With `boxes` they are minimum-image distances, which do not jump when a free molecule passes through the box.
    """
    if values.ndim == 3:
        n = values.shape[1]
        first = np.arange(SKETCH_SIZE) * n // SKETCH_SIZE
        # Steps of the golden ratio spread the partners evenly over all separations.
        second = (first + 1 + (np.arange(1, SKETCH_SIZE + 1) * 0.618034 % 1 * (n - 1)).astype(int)) % n
        if boxes is not None:
            vectors = minimum_image(values[:, second] - values[:, first], boxes)
            return np.linalg.norm(vectors, axis=2).astype(np.float32)
        return np.sqrt(_squared_distances(values, first.astype(np.uint64), second.astype(np.uint64)))
    if values.dtype == bool:
        values = np.bitwise_count(np.packbits(values, axis=1))
    return values.take(spaced(values.shape[1], SKETCH_SIZE), axis=1).astype(np.float32)


def pose(xyz: Array) -> Array:
    """A few vectors across a molecule, which follow its orientation."""
    atoms = xyz[:, np.linspace(0, xyz.shape[1] - 1, 7).astype(int)]
    return (atoms[:, 3:] - atoms[:, :4]).reshape(len(xyz), -1)


@kernel
def _squared_distances(xyz: Array, first: Array, second: Array) -> Array:
    distances = np.empty((len(xyz), len(first)), np.float32)
    for frame in range(len(xyz)):
        for k in range(len(first)):
            x = xyz[frame, first[k], 0] - xyz[frame, second[k], 0]
            y = xyz[frame, first[k], 1] - xyz[frame, second[k], 1]
            z = xyz[frame, first[k], 2] - xyz[frame, second[k], 2]
            distances[frame, k] = x * x + y * y + z * z
    return distances


class Motion:
    """Takes all rows' sketches (then poses) in order; keeps a hash, a step and a turn of each, and a sample."""

    def __init__(self, runs: Runs, molecular: bool) -> None:
        self.runs, self.molecular = runs, molecular
        self.hashes = np.empty(runs.n_frames, np.uint64)
        self.steps, self.turns = np.zeros((2, runs.n_frames), np.float32)
        self._rows = runs.lagged(1, SAMPLED_STEPS) + 1
        self._sampled: list[Array] = []
        self._waiting: list[Array] = []
        self._seen = self._done = 0

    def add(self, sketches: Array) -> None:
        self._waiting += [sketches] if self._seen else [sketches[[0] * 4], sketches]
        self._seen += len(sketches)
        # Blocks are the same however the rows arrive; the last one takes the remainder too.
        while self._done < self._seen:
            stop = self._done + BLOCK if self._done + 2 * BLOCK <= self.runs.n_frames else self.runs.n_frames
            if stop > self._seen:
                break
            waiting = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
            self._digest(waiting[: 4 + stop - self._done], self._done, stop)
            self._waiting, self._done = [waiting[stop - self._done :]], stop

    def _digest(self, sketches: Array, start: int, stop: int) -> None:
        """`sketches` begin with the four rows before `start`."""
        poses, sketches = sketches[:, SKETCH_SIZE:], np.ascontiguousarray(sketches[:, :SKETCH_SIZE])
        self.hashes[start:stop] = frame_hashes(sketches[4:].view(np.uint32))
        rows = self._rows[slice(*np.searchsorted(self._rows, [start, stop]))] - start + 4
        self._sampled.append(sketches[rows[:, None] - [0, 1, 4]])
        if self.molecular:
            moves = sketches[4:] - sketches[3:-1]
            moves[self.runs.bounds[slice(*np.searchsorted(self.runs.bounds, [start, stop]))] - start] = 0
            self.steps[start:stop] = _surprise(moves[:, spaced(SKETCH_SIZE, max(len(moves) // 12, 1))])
            turns = poses[4:] - poses[3:-1]
            self.turns[start:stop] = np.einsum("ij,ij->i", turns, turns)

    def sample(self, dropped: Array) -> tuple[Array, Array, Array, Array]:
        """For some rows that are not `dropped`: their run, their sketches, and those 1 and 4 rows before."""
        usable = ~dropped[self._rows] & ((self.steps[self._rows] > 0) | (not self.molecular))
        now, before, long_before = np.concatenate(self._sampled)[usable].transpose(1, 0, 2)
        return self.runs.locate(self._rows[usable])[0], now, before, long_before


def _surprise(moves: Array) -> Array:
    """Squared Mahalanobis lengths. A swap of replicas stands out in the slow directions, which no real step moves."""
    variances, axes = np.linalg.eigh((moves.T @ moves).astype(float) / max(np.count_nonzero(moves[:, 0]), 1))
    scaled = moves @ (axes / np.sqrt(abs(variances) + 1e-3 * variances[-1] + 1e-12)).astype(np.float32)
    return np.einsum("ij,ij->i", scaled, scaled)


def is_ordered(run: Array, now: Array, before: Array) -> tuple[bool, float]:
    """Whether frames remember their predecessors, from sketches of consecutive pairs and the run of each pair.

    Also returns the mean squared step over that between random frames, which is 1 without memory.
    """
    if len(run) < 2:
        return False, 1.0
    _, firsts, sizes = np.unique(run, return_index=True, return_counts=True)
    # Frames of different runs are far apart even when each run is shuffled, so long runs are centred one by one.
    middles = (now.astype(float) + before) / 2
    own = np.add.reduceat(middles, firsts) / sizes[:, None]
    centres = np.repeat(np.where(sizes[:, None] >= 30, own, middles.mean(axis=0)), sizes, axis=0)
    steps = np.square(now - before, dtype=float).sum(axis=0)
    unrelated = 2 * np.square(middles - centres).sum(axis=0) + steps / 2
    moving = unrelated > 1e-6 * unrelated.max()
    if not moving.any():
        return True, 0.0
    ratio, slowest = steps.sum() / unrelated.sum(), (steps[moving] / unrelated[moving]).min()
    noise = 1 / np.sqrt(len(run))
    return bool(1 - ratio > max(0.15, 1.5 * noise) or 1 - slowest > max(0.35, 4 * noise)), float(ratio)


def is_resolved(now: Array, before: Array, long_before: Array) -> bool:
    """Whether four steps go further than one. If not, a real transition is as sudden as a swap of replicas."""
    one, four = (np.median(np.square(now - earlier).sum(axis=1)) for earlier in (before, long_before))
    return bool(four > 1.15 * one)


def share_of_swaps(now: Array, before: Array, long_before: Array) -> float:
    """The share of steps that reach an unrelated structure, and go far beyond the three before them put together.

    This sees swaps that are too frequent to be outliers.
    """
    step, earlier = np.square(now - before).sum(axis=1), np.square(before - long_before).sum(axis=1)
    return float(np.mean((step > now.var(axis=0).sum()) & (step > 4 * earlier) & (step > 4 * np.median(step))))


def find_jumps(motion: Motion, dropped: Array) -> Array:
    """Rows whose step is an outlier against the steps on both sides of it. Steps of zero are passed over."""
    moved = (motion.steps > 0) & ~dropped
    limit = JUMP_SIGMAS + 0.5 * max(np.log10(len(moved) / 1e5), 0)  # the longer the runs, the larger a chance outlier
    turned = _outlyingness(motion.turns, moved & (motion.turns > 0), motion.runs) > 0.8 * limit
    sigmas = _outlyingness(motion.steps, moved, motion.runs)
    return np.flatnonzero((sigmas > limit) | (turned & (sigmas > TURNING_JUMP_SIGMAS)))


def _outlyingness(sizes: Array, counted: Array, runs: Runs) -> Array:
    """The logarithm of each `counted` size over its neighbours', in robust standard deviations."""
    excess = np.full(len(sizes), np.nan, np.float32)
    for rows in runs.slices():
        moved = np.flatnonzero(counted[rows]) + rows.start
        if len(moved) > 20:
            local = np.pad(median_filter(sizes[moved], 9, mode="mirror"), 5, "edge")
            excess[moved] = np.log(sizes[moved] / np.maximum(local[:-10], local[10:]))
    sample = sampled(excess, 100_000)
    if not np.isnan(sample).all():
        middle, upper = np.nanquantile(sample, [0.5, 0.8413])
        excess -= middle
        excess /= max(upper - middle, 0.18)
    return excess
