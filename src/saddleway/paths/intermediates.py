"""The part that each metastable state plays in a transition."""

from dataclasses import dataclass
from itertools import combinations, groupby
from operator import itemgetter

import numpy as np
from scipy.sparse.csgraph import connected_components

from saddleway.kinetics import Counts, KineticModel, MarkovModel, Resampling
from saddleway.kinetics.flux import flux_shares, forward_committor
from saddleway.kinetics.visits import Visits
from saddleway.metrics import contingency
from saddleway.paths.committor import SOURCE, TARGET, Committor
from saddleway.paths.events import BETWEEN, END, START
from saddleway.runs import sampled
from saddleway.store import Array


@dataclass(frozen=True)
class Roles:
    """What each metastable state is to the transition. States that differ only in a spectator count as one."""

    group: Array
    """For each of the model's states, the state that it is here."""
    cores: Array
    """The state whose core each row is in, or −1."""
    ends: Array
    """Whether each state is part of the first and of the second end state; shape (states, 2)."""
    kinds: Array
    """"end", "resting" (reactive flux passes through), "trap" (it does not), or "apart" (no run leads to an end)."""
    committors: Array
    """Of the core of each state that is no end."""
    support: Array
    """The share of the resamples in which the state is entered often enough, and is of the same kind."""

    def stops(self, rows: Array, path: Array, n_paths: int) -> Array:
        """Whether each path passes through each resting state; shape (paths, resting states).

        `rows` are those of the paths, in order. Loops are erased: a visit does not count if the path then returns
        to a state where it has been.
        """
        resting = np.flatnonzero(self.kinds == "resting")
        stops = np.zeros((n_paths, len(resting)), bool)
        if not len(resting):
            return stops
        in_one_end = np.r_[self.ends.sum(axis=1) == 1, False]
        state = self.cores[rows]
        kept = np.isin(state, resting) | in_one_end[state]
        state, path = state[kept], path[kept]
        arrives = (np.diff(state, prepend=-1) != 0) | (np.diff(path, prepend=-1) != 0)
        column = {own: k for k, own in enumerate(resting.tolist())}
        for number, visits in groupby(zip(path[arrives].tolist(), state[arrives].tolist(), strict=True), itemgetter(0)):
            erased: list[int] = []
            for _, own in visits:
                erased = erased[: erased.index(own) + 1] if own in erased else [*erased, own]
            stops[number, [column[own] for own in erased if own in column]] = True
        return stops


@dataclass(frozen=True, kw_only=True)
class IntermediateSearch:
    """Finds the `Roles` of metastable states.

    Parameters
    ----------
    least_separation
        In standard deviations. States that are nearer in the transition coordinates differ only in a spectator.
    inside_end
        A state is part of an end state if this share of its frames lie in it, or if it holds most of that end state.
    least_flux
        A state is on the way if this share of the flux passes through it.
    fewest_entries
        A resample supports a state only if its runs enter the state so often.
    """

    least_separation: float = 1.0
    inside_end: float = 1 / 3
    least_flux: float = 0.04
    fewest_entries: int = 3

    def fit(
        self, points: Array, model: KineticModel | None, committor: Committor, resampling: Resampling, kept: Array
    ) -> Roles:
        """The roles of the states of a model; none, without one.

        `kept` says which blocks of `resampling` each resample keeps, and has shape (resamples, blocks).
        """
        ends = committor.ends
        if model is None:
            nothing, no_cores = np.zeros(0), np.full(len(ends.cores), -1, np.int8)
            return Roles(nothing.astype(int), no_cores, np.zeros((0, 2), bool), nothing.astype(str), nothing, nothing)
        group = self._groups(points, model, committor)
        n, lookup = group.max() + 1, np.r_[group, -1].astype(np.int8)
        labels, cores = lookup[model.labels], lookup[model.cores]
        held = contingency(labels, n, ends.cores, 3)
        sizes, held = held.sum(axis=1, keepdims=True), held[:, [START, END]]
        in_end = (held >= self.inside_end * sizes.clip(1)) | (held == held.max(axis=0))
        others = np.flatnonzero(~in_end.any(axis=1))
        kinds, committors, support = np.full(n, "end", object), np.full(n, np.nan), np.full(n, np.nan)
        if not len(others):
            return Roles(group, cores, in_end, kinds, committors, support)

        # The core of each other state becomes one cell.
        cell_of = np.full(n + 1, -1, np.int16)
        cell_of[others] = committor.n_cells + np.arange(len(others))
        cells = np.where((cell_of[cores] >= 0) & (ends.cores == BETWEEN), cell_of[cores], committor.cells)
        counts = Counts.of(cells, committor.n_cells + len(others), ends.runs, 1, resampling.blocks)

        def judge(matrix: Array) -> tuple[Array, Array]:
            joint = matrix + matrix.T if committor.whole_paths else MarkovModel.estimate(matrix, 1).joint
            own = forward_committor(joint, SOURCE, TARGET)
            flux = flux_shares(joint, own, SOURCE)[cell_of[others]]
            on_or_off = np.where(flux >= self.least_flux, "resting", "trap")
            return own[cell_of[others]], np.where(np.isnan(flux), "apart", on_or_off)

        committors[others], kinds[others] = judge(counts.matrix)
        visits = Visits.of(cores, n, ends.runs)
        entered = np.r_[False, visits.following[:-1] >= 0]
        subsets = resampling.replace(weights=kept.astype(float))
        entries = subsets.totals(visits.start[entered], visits.state[entered], n)[:, others]
        same = np.array([judge(matrix)[1] == kinds[others] for matrix in counts.resampled(subsets)])
        support[others] = np.mean(same & (entries >= self.fewest_entries), axis=0)
        return Roles(group, cores, in_end, kinds, committors, support)

    def _groups(self, points: Array, model: KineticModel, committor: Committor) -> Array:
        """For each of the model's states, a number that it shares with those that coincide with it."""
        rows = [sampled(np.flatnonzero(model.cores == state), 500) for state in range(model.n_states)]
        clouds = [committor.projection(points[own]) for own in rows]
        alike = np.eye(len(clouds), dtype=bool)
        for (a, one), (b, other) in combinations(enumerate(clouds), 2):
            if len(one) and len(other):
                line = one.mean(axis=0) - other.mean(axis=0)
                spread = np.sqrt(((one @ line).var() + (other @ line).var()) / 2)
                alike[a, b] = line @ line <= self.least_separation * spread
        return connected_components(alike, directed=False)[1]


def lingering_places(
    committor: Array, metastable: Array, edges: Array, *, at_least_one: bool, depth: float = 2
) -> list[float]:
    """The committors at which a route's paths linger outside any metastable state: its passing intermediates.

    Parameters
    ----------
    committor, metastable
        For each frame of the route's paths: its committor, and whether it is in a resting state or a trap.
    edges
        Mapper's levels; shape (levels, 2).
    at_least_one
        If paths linger nowhere, give the level in which they spend longest.
    depth
        A level counts if it has this many times the frames of some level on each side, before any with more.
    """
    inside = [(low <= committor) & (committor <= high) for low, high in edges]
    frames = np.array([own.sum() for own in inside])
    free = np.array([np.sum(own & ~metastable) for own in inside])

    def dips(side: Array, peak: int) -> bool:
        return bool(np.any((depth * side <= peak) & (np.maximum.accumulate(side) <= peak)))

    peaks = [
        k
        for k, n in enumerate(frames)
        if 2 * free[k] > n and dips(frames[:k][::-1] + 0.5, n) and dips(frames[k + 1 :], n)
    ]
    if at_least_one and not peaks and free.any():
        peaks = [int(free.argmax())]
    return [float(committor[inside[k]].mean()) for k in peaks]
