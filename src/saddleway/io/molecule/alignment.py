"""Align the residues of two molecules by sequence, chain by chain."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from saddleway.parallel import kernel
from saddleway.store import Array

MATCH, MISMATCH = 4.0, -1.0
GAP_OPENING, GAP_EXTENSION = -6.0, -0.2
OPEN_END = -2.0
"""Opening a gap at a chain's end, or where it lacks residues anyway. Two of these cost more than a mutation."""
SAME_NUMBER = 1e-3
"""Equal residue numbers only settle ties, as when a repeat loses one of its residues."""
LEAST_IDENTITY = 0.4
"""Of the shorter chain. Unrelated proteins reach about 0.25 with these scores."""


@dataclass(frozen=True)
class Chain:
    """Some residues of one chain."""

    residues: Array
    """Their indices in the molecule."""
    kinds: Array
    """An integer for each residue's name."""
    numbers: Array
    positions: Array
    """As in `Molecule.sequence`."""
    name: str

    @property
    def gap_openings(self) -> Array:
        """The score of opening a gap before each residue, and after the last."""
        return np.r_[OPEN_END, np.where(np.diff(self.positions) > 1, OPEN_END, GAP_OPENING), OPEN_END]


def align_chains(ours: list[Chain], theirs: list[Chain]) -> Array:
    """Pairs of matched residues, of shape (n, 2), ascending in ours.

    The most alike chains are paired first, so their order does not matter, and a chain may match the fragments of a
    broken one. Copies of one sequence are paired by name, else in order. After the best pair, chains that are
    unrelated stay unmatched.
    """
    candidates = []
    for (i, first), (j, second) in product(enumerate(ours), enumerate(theirs)):
        a, b = _align(first, second).T
        same = int(np.sum(first.kinds[a] == second.kinds[b]))
        is_related = same >= LEAST_IDENTITY * min(len(first.kinds), len(second.kinds))
        rank = (-same, first.name != second.name, i, j)
        candidates.append((rank, is_related, np.column_stack([first.residues[a], second.residues[b]])))
    matched = np.zeros((0, 2), int)
    for _, is_related, pairs in sorted(candidates, key=lambda candidate: candidate[0]):
        free = ~np.isin(pairs[:, 0], matched[:, 0]) & ~np.isin(pairs[:, 1], matched[:, 1])
        if (is_related or not len(matched)) and 2 * free.sum() > len(free):
            matched = np.vstack([matched, pairs[free]])
    return matched[np.argsort(matched[:, 0])]


def _align(first: Chain, second: Chain) -> Array:
    if np.array_equal(first.kinds, second.kinds):
        return np.column_stack([np.arange(len(first.kinds))] * 2)
    numbers = first.numbers.astype(np.int64), second.numbers.astype(np.int64)
    return _gotoh(first.kinds, second.kinds, *numbers, first.gap_openings, second.gap_openings)


@kernel
def _gotoh(a: Array, b: Array, a_numbers: Array, b_numbers: Array, a_opening: Array, b_opening: Array) -> Array:
    """The pairs of a global alignment with affine gaps (Gotoh 1982). Layers: a pair, `a` unmatched, `b` unmatched."""
    came_from = np.zeros((len(a) + 1, len(b) + 1, 3), np.int8)
    above, row = np.empty((len(b) + 1, 3)), np.empty((len(b) + 1, 3))
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            row[j, 0], row[j, 1], row[j, 2] = -np.inf if i or j else 0.0, -np.inf, -np.inf
            for layer in range(3):
                for earlier in range(3):
                    if layer == 0 and i and j:
                        gain = MATCH if a[i - 1] == b[j - 1] else MISMATCH
                        score = above[j - 1, earlier] + gain + SAME_NUMBER * (a_numbers[i - 1] == b_numbers[j - 1])
                    elif layer == 1 and i:
                        score = above[j, earlier] + (GAP_EXTENSION if earlier == 1 else b_opening[j])
                    elif layer == 2 and j:
                        score = row[j - 1, earlier] + (GAP_EXTENSION if earlier == 2 else a_opening[i])
                    else:
                        continue
                    if score > row[j, layer]:
                        row[j, layer], came_from[i, j, layer] = score, earlier
        above, row = row, above
    pairs, n = np.empty((min(len(a), len(b)), 2), np.int64), 0
    i, j, layer = len(a), len(b), int(above[len(b)].argmax())
    while i and j:
        if layer == 0:
            pairs[n, 0], pairs[n, 1], n = i - 1, j - 1, n + 1
        i, j, layer = i - (layer != 2), j - (layer != 1), came_from[i, j, layer]
    return pairs[:n][::-1]
