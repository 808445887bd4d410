"""Label frames with states, seeing through flicker: the likeliest path of a hidden Markov model."""

from dataclasses import dataclass, replace

import numpy as np

from saddleway.metrics import group_sums, is_packed, take_columns
from saddleway.parallel import for_blocks, kernel
from saddleway.routes.events import END, START
from saddleway.runs import Runs
from saddleway.store import Array

MOST_COLUMNS = 192
MERGING_DISTANCE = 2.8
"""The halves of one Gaussian well are 2.65 standard deviations apart, and equal slices of a flat channel 3.46."""


@dataclass(frozen=True)
class States:
    """Each state has independent contacts, or independent Gaussian features. States 0 and 1 are the end states."""

    means: Array
    variances: Array
    lifetimes: Array
    """In frames."""
    is_trap: Array

    @classmethod
    def of(cls, points: Array, labels: Array, n: int, lifetime: float, weights: Array | None = None) -> "States":
        """The states of frames labelled 0 to `n` − 1."""
        sums, sizes = group_sums(points, labels, n, weights)
        means = sums / np.maximum(sizes, 1e-30)[:, None]
        if is_packed(points):
            means = np.clip(means, 0.02, 0.98)
            variances = means * (1 - means)
        else:
            squares = group_sums(np.square(points - means[labels]), labels, n, weights)[0]
            variances = (squares + 5 * squares.sum(axis=0) / sizes.sum()) / (sizes + 5)[:, None] + 1e-30
        return cls(means, variances, np.full(n, float(lifetime)), np.zeros(n, bool))

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, states: Array | slice) -> "States":
        return States(self.means[states], self.variances[states], self.lifetimes[states], self.is_trap[states])

    def __add__(self, other: "States") -> "States":
        return States(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def as_traps(self) -> "States":
        return replace(self, is_trap=np.ones(len(self), bool))

    @property
    def of_contacts(self) -> bool:
        return np.array_equal(self.variances, self.means * (1 - self.means))

    def separations(self) -> Array:
        """The distance between each two states, in standard deviations along the line that best separates them."""
        columns = self.telling_columns()
        means, variances = self.means[:, columns], self.variances[:, columns]
        terms = np.square(means[:, None] - means) / ((variances[:, None] + variances) / 2)
        if self.of_contacts:  # flicker makes one contact differ, but not two
            terms[np.sum(abs(means[:, None] - means) > 0.45, axis=2) >= 2] = np.inf
        return np.sqrt(np.where(terms > 0.25, terms, 0).sum(axis=2))  # many tiny differences are sampling noise

    def telling_columns(self) -> Array:
        contrast = np.ptp(self.means, axis=0) / np.sqrt(self.variances.mean(axis=0))
        most = np.argsort(-contrast, kind="stable")[:MOST_COLUMNS]
        return np.sort(most[contrast[most] >= min(0.6, contrast.max())])

    def label(self, points: Array, cores: Array, runs: Runs) -> Array:
        """The state of each frame. One in the core of an end state is in that state, unless it is in a trap."""
        columns = self.telling_columns()
        means, variances, centre = self.means[:, columns], self.variances[:, columns], np.float32(0)
        if is_packed(points):
            linear, square, constant = np.log(means / (1 - means)), None, np.log(1 - means).sum(axis=1)
        else:
            means = means - (centre := means.mean(axis=0).astype(np.float32))
            linear, square = means / variances, (-0.5 / variances).T.astype(np.float32)
            constant = -0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        barred = np.zeros((3, len(self)), np.float32)
        barred[START, ~self.is_trap] = barred[END, ~self.is_trap] = -1e4
        barred[START, 0] = barred[END, 1] = 0
        leave = 1 / np.maximum(self.lifetimes, 1.5)
        stay, switch = np.log(1 - leave), np.log(leave / min(len(self) - 1, 4))
        weights, offsets = linear.T.astype(np.float32), (barred + constant).astype(np.float32)
        begins, labels = runs.begins(), np.empty(len(points), np.int16)

        def label_block(rows: slice) -> None:
            values = take_columns(points[rows], columns)
            if square is not None:
                values -= centre
            scores = values @ weights if square is None else values @ weights + np.square(values) @ square
            labels[rows] = _likeliest_path(scores, offsets, cores[rows].astype(np.int8), begins[rows], stay, switch)

        for_blocks(label_block, len(points), 8192, "Labelling")
        return labels


@kernel
def _likeliest_path(scores: Array, offsets: Array, cores: Array, begins: Array, stay: Array, switch: Array) -> Array:
    """Viterbi's algorithm where a state is left for any other alike, which makes each step linear in the states."""
    n, n_states = scores.shape
    best = np.zeros(n_states)
    stayed, source = np.empty((n, n_states), np.bool_), np.zeros(n + 1, np.int16)
    for t in range(n + 1):
        fresh, entering = t == 0 or t == n or begins[t], -np.inf
        for state in range(n_states):
            leaving = best[state] + (0.0 if fresh else switch[state])
            if leaving > entering:
                entering, source[t] = leaving, state
        for state in range(n_states if t < n else 0):
            staying = -np.inf if fresh else best[state] + stay[state]
            stayed[t, state] = staying >= entering
            best[state] = max(staying, entering) + scores[t, state] + offsets[cores[t], state]
    path, state = np.empty(n, np.int16), int(source[n])
    for t in range(n - 1, -1, -1):
        path[t] = state
        state = state if stayed[t, state] else source[t]
    return path
