"""Counts over frames that are labelled by state: visits, transitions, and typical frames."""

import numpy as np

from saddleway.metrics import is_packed, take_columns
from saddleway.parallel import kernel
from saddleway.paths.ends import EndStates
from saddleway.paths.events import END, START
from saddleway.runs import Runs, sampled, stretches
from saddleway.store import Array, read_only


def visit_statistics(
    labels: Array, n_states: int, ends: EndStates, progress: Array, weights: Array | None
) -> dict[str, Array]:
    """For each state: population, visits, lifetime in frames, committor, progress, and whether frames rest in it.

    The committor is the share of the state's frames from which the run next reaches the second end state.
    Only the paper's recipe uses `resting`: whether frames stay much longer than their progress takes to relax.
    """
    sums = np.zeros((8, n_states))
    arrays = (labels, ends.runs.begins(), progress.astype(np.float32, copy=False), ends.next)
    _add_visits(*map(read_only, (*arrays, np.ones(0) if weights is None else weights)), sums)
    frames, visits, mass, back, on, heights, squares, steps = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        progress = heights / frames
        variance = np.maximum(squares / frames - progress**2, 0)
        memory = np.nan_to_num(2 * variance / (steps / (frames - visits)), nan=1.0, posinf=1.0)
        return {
            "population": mass / mass.sum(),
            "visits": visits.astype(int),
            "lifetime": frames / visits,
            "committor": on / (on + back),
            "progress": progress,
            "resting": frames / visits >= np.maximum(5 * memory, 8),
        }


@kernel
def _add_visits(labels: Array, begins: Array, progress: Array, heading: Array, weights: Array, sums: Array) -> None:
    frames, visits, mass, back, on, heights, squares, steps = sums
    for t, state in enumerate(labels):
        weight, arrives = weights[t] if len(weights) else 1.0, begins[t] or state != labels[t - 1]
        frames[state] += 1
        visits[state] += arrives
        mass[state] += weight
        back[state] += weight * (heading[t] == START)
        on[state] += weight * (heading[t] == END)
        heights[state] += progress[t]
        squares[state] += np.float64(progress[t]) ** 2
        steps[state] += 0.0 if arrives else (progress[t] - progress[t - 1]) ** 2


def transition_probabilities(labels: Array, runs: Runs, n_states: int) -> Array:
    """The chance of being in each state one frame after being in each (Yao et al., section 3.2)."""
    starts, stops = stretches(labels, runs)
    state, inner = labels[starts].astype(int), ~np.isin(starts, runs.bounds)
    counts = np.diag(np.bincount(state, stops - starts - 1, n_states)).astype(float)
    np.add.at(counts, (np.roll(state, 1)[inner], state[inner]), 1)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def typical_rows(points: Array, rows: Array, mean: Array, n: int = 3) -> Array:
    """Up to `n` of the ascending `rows` that are near `mean`, nearest first, each from another stretch of them."""
    rows = sampled(rows, 400)
    columns = np.flatnonzero(mean > 0.01) if is_packed(points) else np.arange(len(mean))
    distances = np.square(take_columns(points[rows], columns) - mean[columns]).sum(axis=1)
    if is_packed(points):  # contacts outside `columns` count too
        distances += np.bitwise_count(points[rows]).sum(axis=1) - take_columns(points[rows], columns).sum(axis=1)
    parts = np.array_split(np.arange(len(rows)), min(n, len(rows)))
    best = np.array([part[distances[part].argmin()] for part in parts])
    return rows[best[np.argsort(distances[best], kind="stable")]]
