"""Join residues into chains and rings, from the topology's labels and the geometry of the frames."""

from itertools import pairwise

import numpy as np

from saddleway.io.molecule.atoms import AtomTable
from saddleway.io.molecule.geometry import SampledFrames
from saddleway.io.molecule.molecule import NEXT_CHAIN
from saddleway.io.molecule.residues import Residue

CHAIN_ENDS = {"OXT", "OT2", "OC2", "H3T", "HO3'"}
BONDED = {"protein": 4.4, "nucleic": 7.5}
"""Representative atoms nearer than this, in Å, are neighbours even where the numbering jumps."""
BROKEN = {"protein": 8.0, "nucleic": 12.0}
"""Representative atoms further apart than this, in Å, are not neighbours even where the numbering runs on."""
CAP_DISTANCE = 6.0
"""A cap's first atom is within this many Å of the Cα that it caps."""
LINKING_ATOMS = {"protein": ("C", "N"), "nucleic": ("O3'", "P")}
"""The atom of a residue, and the atom of the next, that are bonded."""
COVALENT = 2.0
"""Heavy atoms this near, in Å, are bonded."""
BONDED_BEADS = 4.0
"""Backbone beads that stay this near, in Å, are bonded: neighbours are 3.8 Å apart, and others over 4."""


def link_chains(table: AtomTable, residues: list[Residue], frames: SampledFrames) -> None:
    """Set each residue's `position` and `closes_ring_at`.

    A ligand that only looks like a polymer residue, such as ATP or free alanine, gets the kind "other".
    """
    polymer = [residue for residue in residues if residue.is_polymer]
    lengths = frames.first_lengths([(a.representative, b.representative) for a, b in pairwise(polymer)])
    steps = [_step(table, a, b, length) for (a, b), length in zip(pairwise(polymer), lengths, strict=True)]
    for k, (a, b) in enumerate(pairwise(polymer)):
        # The ends of two unlabelled chains may be near by chance in the first frame.
        if steps[k] == 1 and (lengths[k] > BONDED[a.kind] or b.number < a.number):
            usual_length = float(np.median(frames.spread_lengths([(a.representative, b.representative)])))
            steps[k] = _step(table, a, b, usual_length) if usual_length > BROKEN[a.kind] else 1
    rings = _find_rings(polymer, steps, frames)
    for first, last in rings:
        steps[first:last] = [1] * (last - first)
        for outside in {first - 1, last} - {-1, len(steps)}:
            steps[outside] = NEXT_CHAIN
    if 1 in steps:
        for residue, around in zip(polymer, pairwise([NEXT_CHAIN, *steps, NEXT_CHAIN]), strict=True):
            standard = {"N", "C"} <= residue.by_name.keys() or "BB" in residue.by_name or len(residue.atoms) == 1
            if 1 not in around and (around[1] == NEXT_CHAIN or not standard):
                residue.kind = "other"
    step_to = {id(residue): step for residue, step in zip(polymer[1:], steps, strict=True)}
    for before, residue in pairwise(residues):
        capped = "cap" in (before.kind, residue.kind) and (before.is_polymer or residue.is_polymer)
        step = step_to.get(id(residue), NEXT_CHAIN) if residue.is_polymer else NEXT_CHAIN
        if capped and frames.first_lengths([(before.representative, residue.representative)])[0] < CAP_DISTANCE:
            step = 1
        residue.position = before.position + step
    for first, last in rings:
        polymer[last].closes_ring_at = polymer[first].position


def _step(table: AtomTable, first: Residue, second: Residue, length: float) -> int:
    """How far `second` is along the chain from the polymer residue before it, whose representative is `length` away."""
    ours, theirs = first.representative, second.representative
    same_molecule = first.chain == second.chain and table.molecules[ours] == table.molecules[theirs]
    if not same_molecule or first.kind != second.kind or CHAIN_ENDS & first.by_name.keys():
        return NEXT_CHAIN
    jump, same_segment = second.number - first.number, table.segments[ours] == table.segments[theirs]
    if length < BONDED[first.kind] or (jump in (0, 1) and same_segment and length < BROKEN[first.kind]):
        return 1
    return min(jump, NEXT_CHAIN - 1) if jump > 1 and same_segment else NEXT_CHAIN


def _link(first: Residue, second: Residue) -> tuple[int, int] | None:
    """The two atoms that would bond `first` to `second`, if both are there."""
    ours, theirs = LINKING_ATOMS[first.kind]
    return (first.by_name[ours], second.by_name[theirs]) if ours in first.by_name and theirs in second.by_name else None


def _find_rings(polymer: list[Residue], steps: list[int], frames: SampledFrames) -> list[tuple[int, int]]:
    """The first and the last index in `polymer` of each chain whose ends are bonded.

    Labels may not tell stacked rings apart, so the stretches between missing covalent bonds are tried as well.
    """
    links = {k: link for k, (a, b) in enumerate(pairwise(polymer)) if (link := _link(a, b))}
    bonded = dict(zip(links, frames.first_lengths(list(links.values())) < COVALENT, strict=True))
    ends_by_label = [k for k, step in enumerate(steps) if step == NEXT_CHAIN]
    ends_by_bond = [k for k, step in enumerate(steps) if not bonded.get(k, step == 1)]
    rings: list[tuple[int, int]] = []
    for ends in (ends_by_bond, ends_by_label):
        for before, last in pairwise([-1, *ends, len(steps)]):
            first = before + 1
            taken = any(first <= other_last and other_first <= last for other_first, other_last in rings)
            if last > first and not taken and _ends_are_bonded(polymer[first], polymer[last], last - first + 1, frames):
                rings.append((first, last))
    return sorted(rings)


def _ends_are_bonded(first: Residue, last: Residue, n_residues: int, frames: SampledFrames) -> bool:
    if link := _link(last, first):
        limit = COVALENT
    elif last.kind == "protein" and "C" not in last.by_name and n_residues > 3:
        link, limit = (last.representative, first.representative), BONDED_BEADS
    else:
        return False
    # Ends may meet by chance in one frame, and a bond may be stretched in one.
    return bool(frames.first_lengths([link])[0] < 1.25 * limit and np.median(frames.spread_lengths([link])) < limit)
