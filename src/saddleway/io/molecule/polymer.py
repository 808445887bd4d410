"""Find the polymer in a topology by its atoms, whatever its residues are called."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from saddleway.io.molecule.molecule import NEXT_CHAIN
from saddleway.io.molecule.periodic import shortest_lengths
from saddleway.store import Array

CAPS = {"ACE", "NME", "NMA", "NHE", "NH2", "FOR"}
CALCIUM = {"CA", "CAL", "CA2", "CA2+", "CA+2", "CA+", "C0"}
CHAIN_ENDS = {"OXT", "OT2", "OC2", "H3T", "HO3'"}
BONDED = {"protein": 4.4, "nucleic": 7.5}
"""Anchors nearer than this, in Å, are neighbours even where the numbering jumps."""
BROKEN = {"protein": 8.0, "nucleic": 12.0}
"""Anchors further apart than this are not neighbours even where the numbering runs on."""


@dataclass
class Residue:
    """One residue of the topology. `atoms` and `anchor` index the file's atoms."""

    atoms: Array
    name: str
    number: int
    insertion: str
    chain: str
    kind: str
    """"protein", "nucleic", "cap" or "other"."""
    anchor: int
    place: int = 0
    """As in `Molecule.sequence`."""

    @property
    def label(self) -> tuple[str, int, str, str]:
        return self.name, self.number, self.insertion, self.chain

    @property
    def is_polymer(self) -> bool:
        return self.kind in BONDED


class AtomTable:
    """What the topology says of each atom, with blanks for what its format lacks."""

    def __init__(self, universe: Any) -> None:
        atoms = universe.atoms

        def column(name: str) -> Array:
            return np.strings.strip(getattr(atoms, name, np.full(len(atoms), "")).astype(str))

        self.names = np.strings.replace(column("names"), "*", "'")
        self.resnames, self.insertions = column("resnames"), column("icodes")
        self.numbers = atoms.resids
        self.segments, chains = column("segids"), column("chainIDs")
        self.chains = chains if len(set(chains)) >= len(set(self.segments)) and any(chains) else self.segments
        self.locations = np.strings.strip(column("altLocs"), ".\0")
        self.occupancies = getattr(atoms, "occupancies", np.ones(len(atoms)))
        # Names in a polymer start with their element, which most formats do not store.
        initials = np.strings.lstrip(self.names, "0123456789").astype("U1")
        stored = np.strings.capitalize(column("elements"))
        self.elements = np.where(stored == "", initials, stored)
        self.elements[(self.names == "CA") & ~np.isin(self.resnames, list(CALCIUM))] = "C"  # some files say calcium
        virtual = (self.elements == "M") | np.strings.startswith(self.names, "LP")
        self.heavy = ~(np.isin(self.elements, ["H", "D", "Vs"]) | virtual)

    def groups(self) -> Array:
        """Bounds of the stretches of atoms that share a chain, a number and (alternates aside) a residue name."""
        keys = (self.numbers, self.insertions, self.chains, self.segments)
        changed = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        alternate = self.locations != ""
        changed |= (self.resnames[1:] != self.resnames[:-1]) & ~alternate[1:] & ~alternate[:-1]
        return np.flatnonzero(np.r_[True, changed, True])


def find_residues(table: AtomTable, wanted: Array, positions: Array, box: Array) -> list[Residue]:
    """The polymer's residues, and any others that hold a `wanted` atom, each with one copy of every atom."""
    bounds = table.groups()
    telling = np.isin(table.names, ["CA", "BB", "C4'", "C1'", "P"]) | np.isin(table.resnames, list(CAPS)) | wanted
    telling |= np.isin(table.resnames, table.resnames[np.isin(table.names, ["CA", "C4'"])])
    residues = []
    for group in np.flatnonzero(np.logical_or.reduceat(telling, bounds[:-1])):
        atoms = _one_location(table, np.arange(bounds[group], bounds[group + 1]))
        residues += [_recognise(table, part) for part in _split_repeats(table, atoms)]
    residues = _adopt_strays(residues)
    _thread_chains(table, residues, positions, box)
    return residues


def _adopt_strays(residues: list[Residue]) -> list[Residue]:
    """Some programs append the atoms that they add to the end of the file, away from the rest of their residue."""
    homes: dict[tuple[str, int, str, str], list[Residue]] = {}
    for residue in residues:
        if residue.is_polymer:
            homes.setdefault(residue.label, []).append(residue)
    kept = []
    for residue in residues:
        if residue.kind == "other" and len(home := homes.get(residue.label, [])) == 1:
            home[0].atoms = np.r_[home[0].atoms, residue.atoms]
        else:
            kept.append(residue)
    return kept


def _one_location(table: AtomTable, atoms: Array) -> Array:
    locations = table.locations[atoms]
    choices = sorted(set(locations) - {""})
    if len(choices) < 2:
        return atoms
    best = max(choices, key=lambda choice: table.occupancies[atoms[locations == choice]].mean())
    return atoms[np.isin(locations, ["", best])]


def _split_repeats(table: AtomTable, atoms: Array) -> list[Array]:
    """Like residues that share a number arrive as one; the first atom's name coming again starts the next."""
    names = table.names[atoms]
    if max(np.sum(names == "CA"), np.sum(names == "C4'")) < 2:
        return [atoms]
    return np.split(atoms, np.flatnonzero(names == names[0])[1:])


def _recognise(table: AtomTable, atoms: Array) -> Residue:
    by_name: dict[str, int] = dict(zip(table.names[atoms].tolist(), atoms.tolist(), strict=True))
    sugar = by_name.get("C4'", by_name.get("C1'"))
    kind, anchor = "other", by_name.get("CA", by_name.get("BB", int(atoms[0])))
    name = str(table.resnames[anchor])
    if name in CAPS:
        kind = "cap"
    elif "BB" in by_name or ("CA" in by_name and name.upper() not in CALCIUM):
        kind = "protein"
    elif sugar is not None or set(by_name) == {"P"}:
        kind, anchor = "nucleic", anchor if sugar is None else sugar
    number, insertion, chain = int(table.numbers[anchor]), str(table.insertions[anchor]), str(table.chains[anchor])
    return Residue(atoms, name, number, insertion, chain, kind, anchor)


def _thread_chains(table: AtomTable, residues: list[Residue], positions: Array, box: Array) -> None:
    """Give each residue its place, and demote ligands that only look like a residue, such as ATP or free alanine."""
    polymer = [residue for residue in residues if residue.is_polymer]
    anchors = np.array([residue.anchor for residue in polymer], int)
    lengths = shortest_lengths(np.diff(positions[anchors], axis=0), box)
    steps = [_step(table, a, b, length) for (a, b), length in zip(pairwise(polymer), lengths, strict=True)]
    if 1 in steps:
        for residue, around in zip(polymer, pairwise([NEXT_CHAIN, *steps, NEXT_CHAIN]), strict=True):
            standard = {"N", "C"} <= set(table.names[residue.atoms]) or len(residue.atoms) == 1
            if 1 not in around and (around[1] == NEXT_CHAIN or not standard):
                residue.kind = "other"
    following = {id(residue): step for residue, step in zip(polymer[1:], steps, strict=True)}
    for before, residue in pairwise(residues):
        capped = "cap" in (before.kind, residue.kind) and (before.is_polymer or residue.is_polymer)
        step = following.get(id(residue), NEXT_CHAIN) if residue.is_polymer else NEXT_CHAIN
        if capped and shortest_lengths(positions[[residue.anchor]] - positions[before.anchor], box)[0] < 6:
            step = 1
        residue.place = before.place + step


def _step(table: AtomTable, first: Residue, second: Residue, length: float) -> int:
    """How far `second` is along the chain from the polymer residue before it."""
    jump = second.number - first.number
    same_segment = table.segments[first.anchor] == table.segments[second.anchor]
    if first.chain != second.chain or first.kind != second.kind or CHAIN_ENDS & set(table.names[first.atoms]):
        return NEXT_CHAIN
    if length < BONDED[first.kind] or (jump in (0, 1) and same_segment and length < BROKEN[first.kind]):
        return 1
    return min(jump, NEXT_CHAIN - 1) if jump > 1 and same_segment else NEXT_CHAIN
