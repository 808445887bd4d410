"""Structural elements of a contact map, and the order in which transition paths form them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from saddleway.metrics import group_means, take_columns
from saddleway.paths.progress import changing_contacts
from saddleway.store import Array

# These choose words only. No route, state or number depends on them.
ALIKE = 0.95
"""Two contacts change alike if the smaller change is this share of the larger."""
FEW_CONTACTS = 12
"""Up to so many contacts are named one by one."""
SHORTEST_DOMAIN = 20
SHORTEST_SEGMENT = 4
"""Residues of a loop, i → i + 4 contacts of a helix, or rungs of a hairpin."""
LONGEST_TURN = 8
SMALLEST_ELEMENT = 0.04
"""As a share of the contacts that change."""
MOST_STEPS = 6
STEP_GAP = 0.05
"""Elements that form within this much progress of one another make one step."""
N_LEVELS = 12


class Segment(NamedTuple):
    """A stretch of the chain, by the indices of its first and last residue."""

    kind: str
    """"helix", "hairpin", "domain", "loop", or "residue"."""
    first: int
    last: int


class Element(NamedTuple):
    """Contacts that join two segments, or lie within one, and that all form or all break."""

    one: Segment
    other: Segment
    forms: bool
    columns: Array


@dataclass(frozen=True)
class Elements:
    """The contacts that change between two end states, grouped once for all routes."""

    first: Array
    change: Array
    """The first end state's mean map, and the second's minus that."""
    columns: Array
    """The contacts that change."""
    elements: list[Element]
    """Largest first. Groups that are too small to name are left out."""

    @classmethod
    def of(cls, first: Array, second: Array, pairs: Array, chain_bounds: Array) -> Self:
        """From the two mean maps, the residues of each contact, and the residues at which chains begin and end."""
        first, second = first[: len(pairs)], second[: len(pairs)]
        change = second - first
        columns = changing_contacts(change)
        strong = np.flatnonzero(abs(change) >= 0.6 * abs(change).max())
        compact = second if second.sum() >= first.sum() else first
        segments = _domains(pairs[columns]) or _segments(pairs[compact > 0.5], chain_bounds)
        if len(strong) <= FEW_CONTACTS or all(segment.kind == "loop" for segment in segments):
            named = _strongest(strong, pairs, abs(change))
            singles = [
                Element(Segment("residue", i, i), Segment("residue", j, j), change[column] > 0, np.array([column]))
                for column, (i, j) in zip(named, pairs[named].tolist(), strict=True)
            ]
            return cls(first, change, strong, singles)
        residues, bounds = np.arange(chain_bounds[-1])[:, None], np.array([segment[1:] for segment in segments])
        segment_of = np.maximum(bounds[:, 0] - residues, residues - bounds[:, 1]).argmin(axis=1)
        keys = np.column_stack([segment_of[pairs[columns]], change[columns] > 0])
        kinds, kind, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
        named = np.flatnonzero(sizes >= min(SMALLEST_ELEMENT * len(columns), sizes.max() / 2))
        elements = [
            Element(segments[kinds[k, 0]], segments[kinds[k, 1]], bool(kinds[k, 2]), columns[kind == k])
            for k in named[np.argsort(-sizes[named], kind="stable")]
        ]
        return cls(first, change, columns, elements)

    def changed(self, mean: Array) -> Array:
        """How far each element of a mean map has gone from the first end state, at 0, to the second, at 1."""
        return np.array([np.sum(mean[own] - self.first[own]) / self.change[own].sum() for *_, own in self.elements])

    def timing(self, maps: Array, path: Array) -> Array:
        """The progress, from 0 to 1, by which each contact has changed; NaN for those that do not change.

        `maps` are the frames of some transition paths. Progress is the share of the change in contacts that a frame
        has made. A path counts once at each level of progress, however long it lingers there.
        """
        change = self.change[self.columns]
        values = take_columns(maps, self.columns) - self.first[self.columns].astype(np.float32)
        level = np.clip(N_LEVELS * (values @ change) / (change @ change), 0, N_LEVELS - 1).astype(int)
        stay = np.unique(path * N_LEVELS + level, return_inverse=True)[1]
        mean = group_means(values, 0 * stay, 1, 1 / np.bincount(stay)[stay])[0]
        timing = np.full(len(self.change), np.nan)
        timing[self.columns] = 1 - mean / change
        return timing

    def steps(self, timing: Array) -> list[list[int]]:
        """The elements in the order in which they change, those that change together making one step."""
        times = np.array([np.average(timing[own], weights=abs(self.change[own])) for *_, own in self.elements])
        order = np.argsort(times, kind="stable")
        gaps = np.diff(times[order])
        widest = np.argsort(-gaps, kind="stable")[: MOST_STEPS - 1]
        return [sorted(step.tolist()) for step in np.split(order, np.sort(widest[gaps[widest] > STEP_GAP]) + 1)]


def _strongest(columns: Array, pairs: Array, sizes: Array) -> Array:
    """Without the contacts that change clearly less than one beside them, as stacking does beside a base pair."""
    if len(columns) > FEW_CONTACTS:
        return columns
    beside = abs(pairs[columns, None] - pairs[columns]).sum(axis=2) == 1
    return columns[~(beside & (sizes[columns, None] < ALIKE * sizes[columns])).any(axis=1)]


def _domains(pairs: Array) -> list[Segment]:
    """The long stretches that no contact joins to the rest of the chain, if there are several."""
    spanned = np.zeros(pairs.max() + 2, int)
    np.add.at(spanned, pairs[:, 0], 1)
    np.add.at(spanned, pairs[:, 1], -1)
    edges = np.flatnonzero(np.diff(np.cumsum(spanned) > 0, prepend=False)).reshape(-1, 2).tolist()
    domains = [Segment("domain", first, last) for first, last in edges if last - first >= SHORTEST_DOMAIN]
    return domains if len(domains) > 1 else []


def _segments(pairs: Array, chain_bounds: Array) -> list[Segment]:
    """Helices, hairpins and the loops between them, in order along the chain, from the contacts of a structure."""
    chain = np.searchsorted(chain_bounds, pairs, "right")
    first, second = pairs[chain[:, 0] == chain[:, 1]].T
    free, segments = np.ones(chain_bounds[-1], bool), []

    def claim(kind: str, low: int, high: int) -> None:
        free[low : high + 1] = False
        segments.append(Segment(kind, int(low), int(high)))

    turns = np.unique(first[second - first == 4])
    for run in np.split(turns, np.flatnonzero(np.diff(turns) > 1) + 1):
        if len(run) >= SHORTEST_SEGMENT:
            claim("helix", run[0] + free[run[0] :].argmax(), run[-1] + 4)
    while True:
        claimed = np.cumsum(~free)
        usable = (claimed[first] == claimed[second]) & free[first] & (second - first >= 4)
        hairpin = _longest_hairpin(first[usable], second[usable])
        if hairpin is None:
            break
        claim("hairpin", *hairpin)
    cuts = np.union1d(np.flatnonzero(np.diff(free)) + 1, chain_bounds)
    for low, high in pairwise(cuts):
        if free[low] and (high - low >= SHORTEST_SEGMENT or not segments):
            claim("loop", low, high - 1)
    return sorted(segments, key=lambda segment: segment.first)


def _longest_hairpin(first: Array, second: Array) -> tuple[int, int] | None:
    """The outermost residues of the longest ladder of contacts that leads away from a turn at a constant i + j."""
    best, most = None, SHORTEST_SEGMENT - 1
    for total in np.unique((first + second)[second - first <= LONGEST_TURN]).tolist():
        rungs = np.unique(first[abs(first + second - total) <= 1])[::-1]
        rungs = rungs[: 1 + np.argmax(np.r_[np.diff(rungs) < -2, True])]
        on_ladder = np.isin(first, rungs) & (abs(first + second - total) <= 1)
        if len(rungs) >= SHORTEST_SEGMENT and on_ladder.sum() > most:
            best, most = (int(rungs[-1]), int(second[on_ladder].max())), on_ladder.sum()
    return best
