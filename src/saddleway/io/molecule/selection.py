"""Choose the atoms to analyse, and those needed to keep them whole."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from saddleway.errors import explained, require
from saddleway.io.formats.sources import Source, damaged
from saddleway.io.formats.topology import hushed, posed
from saddleway.io.molecule.molecule import NEXT_CHAIN, Molecule
from saddleway.io.molecule.periodic import Scaffold
from saddleway.io.molecule.polymer import CALCIUM, AtomTable, Residue, find_residues
from saddleway.store import Array
from saddleway.table import counted, listed

Detail = Literal["anchors", "backbone", "heavy", "all"]
"""Which atoms of each residue a step needs."""

FEWEST_ANCHORS = 4
"""Fewer Cα atoms than this leave too little to superpose."""

BACKBONE = ["N", "CA", "C", "P", "O5'", "C5'", "C4'", "C3'", "O3'"]


@dataclass(frozen=True)
class Selection:
    """`atoms` are read from the file and made whole; the rows `kept` of them are the `molecule`."""

    molecule: Molecule
    atoms: Array
    kept: Array
    scaffold: Scaffold | None
    lines: tuple[str, ...] = ()

    @classmethod
    def of_beads(cls, sources: list[Source]) -> "Selection":
        n = sources[0].shape[0]
        return cls(Molecule.beads(n), np.arange(n), np.arange(n), None)

    def narrowed(self, molecule: Molecule, atoms: Array) -> "Selection":
        """Keep only `atoms` of our molecule, and call them `molecule`."""
        return Selection(molecule, self.atoms, self.kept[atoms], self.scaffold)


def choose_atoms(
    universe: Any,
    name: str,
    select: str | None,
    group: Array | None,
    detail: Detail,
    sources: list[Source],
    also: Molecule | None = None,
) -> Selection:
    """Apply a selection, and an atom group's indices, to a topology whose first frame is `positions`.

    Residues outside the polymer are taken only if they are selected, or are `also` in an earlier result.
    """
    xyz, boxes = sources[0].take(np.zeros(1, int)).read(np.arange(sources[0].shape[0]))
    if not np.isfinite(xyz).all():
        raise damaged(sources[0].name, 0, "coordinates are NaN or have exploded")
    positions, box = xyz[0], boxes[0]
    table = AtomTable(universe)
    wanted = np.ones(len(positions), bool) if group is None else np.isin(np.arange(len(positions)), group)
    if select:
        with explained(f"Cannot use the selection {select!r}"), hushed():
            scene = posed(universe, positions)
            for attribute, values in (("elements", table.elements), ("chainIDs", table.chains)):
                if not hasattr(scene.atoms, attribute):
                    scene.add_TopologyAttr(attribute, values)
            wanted &= np.isin(np.arange(len(wanted)), scene.select_atoms(select).ix)
        require(wanted.any(), f"The selection {select!r} matches no atom of {name}.")
    explicit = not wanted.all()
    earlier = np.zeros(len(wanted), bool)
    if also:
        earlier = np.isin(table.resnames, also.names) & np.isin(table.numbers, also.numbers)
    residues = find_residues(table, wanted & (explicit | earlier), positions, box)
    touched = [residue for residue in residues if wanted[residue.atoms].any()]
    polymer = [residue for residue in touched if residue.is_polymer]
    require(
        polymer or explicit or select or also,
        f"{name} holds no protein or nucleic acid, only {_census(table, wanted)}. Name the atoms with --select.",
    )
    if not (polymer or explicit or also):  # "all", of something that is no polymer
        residues = touched = find_residues(table, wanted, positions, box)
    # A selection that names atoms gets them; one that names residues gets the usual atoms of those.
    by_atom = bool(re.search(r"\b(name|element|type|mass)\b", select or ""))
    by_atom |= any(not wanted[residue.atoms].all() for residue in polymer)
    lines = []
    if detail == "anchors" and not by_atom and len(polymer) < FEWEST_ANCHORS:
        lines.append(f"Too few Cα atoms to superpose ({len(polymer)}), so heavy atoms are used.")
        detail, with_caps = "heavy", True
    else:
        detail, with_caps = "all" if detail == "anchors" and by_atom else detail, detail in ("backbone", "all")
    chosen = []
    for residue in touched:
        atoms = _detailed(table, residue, wanted, detail)
        namesake = bool(polymer) and residue.name.upper() in CALCIUM and "resname" not in (select or "")
        used = {
            "cap": with_caps or (by_atom and detail == "all"),
            "other": ((explicit or not polymer) and not namesake) or earlier[residue.anchor],
        }
        if residue.kind == "cap" and table.names[atoms].tolist() == ["CA"]:
            continue
        if len(atoms) and used.get(residue.kind, True):
            chosen.append((residue, atoms))
    require(chosen, f"The selection {select!r} holds none of the {detail} atoms that this analysis needs.")
    kept = np.concatenate([atoms for _, atoms in chosen])
    atoms, scaffold = _scaffold(residues, chosen)
    molecule = _molecule(table, chosen)
    return Selection(molecule, atoms, np.searchsorted(atoms, kept), scaffold, (*_describe(table, chosen), *lines))


def _detailed(table: AtomTable, residue: Residue, wanted: Array, detail: Detail) -> Array:
    atoms = residue.atoms[wanted[residue.atoms]]
    if detail == "anchors" and residue.is_polymer:
        return atoms[atoms == residue.anchor]
    if detail == "backbone":
        return atoms[np.isin(table.names[atoms], BACKBONE)]
    return atoms if detail == "all" else atoms[table.heavy[atoms]]


def _molecule(table: AtomTable, chosen: list[tuple[Residue, Array]]) -> Molecule:
    kept = np.concatenate([atoms for _, atoms in chosen])
    sizes = np.array([len(atoms) for _, atoms in chosen])
    within = [np.argmax(atoms == residue.anchor) for residue, atoms in chosen]
    columns = [(residue.name, residue.number, residue.insertion, residue.chain, residue.place) for residue, _ in chosen]
    names, numbers, insertions, chains, sequence = map(np.array, zip(*columns, strict=True))
    residue_of, anchors = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes + within
    return Molecule(
        table.names[kept], table.elements[kept], residue_of, names, numbers, insertions, chains, sequence, anchors
    )


def _scaffold(residues: list[Residue], chosen: list[tuple[Residue, Array]]) -> tuple[Array, Scaffold]:
    """The atoms to read: the chosen ones, and the anchors that join them along their chains."""
    steps = [NEXT_CHAIN] + [after.place - before.place for before, after in pairwise(residues)]
    chains = np.cumsum(np.array(steps) >= NEXT_CHAIN)
    own = {id(residue): atoms for residue, atoms in chosen}
    needed = {chain for chain, residue in zip(chains, residues, strict=True) if id(residue) in own}
    spine: list[int] = []
    starts, hub_of = [], {}
    for residue, step, chain in zip(residues, steps, chains, strict=True):
        atoms = own.get(id(residue), np.array([], int)).tolist()
        if chain in needed:
            if step != 1:
                starts.append(len(spine))
            # A ligand has no anchor near all its atoms, so each atom follows the one before.
            for anchor in atoms if residue.kind == "other" else [residue.anchor]:
                hub_of[anchor] = len(spine)
                spine.append(anchor)
            hub_of |= {atom: len(spine) - 1 for atom in atoms if atom not in hub_of}
    read = np.array(sorted(hub_of))
    return read, Scaffold(np.searchsorted(read, spine), np.array([hub_of[atom] for atom in read]), np.array(starts))


def _describe(table: AtomTable, chosen: list[tuple[Residue, Array]]) -> list[str]:
    n_atoms = sum(len(atoms) for _, atoms in chosen)
    places = np.array([residue.place for residue, _ in chosen])
    chains = counted(1 + int(np.sum(np.diff(places) >= NEXT_CHAIN)), "chain")
    lines = [f"Using {counted(len(chosen), 'residue')} in {chains} ({counted(n_atoms, 'atom')})."]
    bounds = table.groups()
    used = np.isin(np.arange(bounds[-1]), np.concatenate([residue.atoms for residue, _ in chosen]))
    unused = np.repeat(~np.logical_or.reduceat(used, bounds[:-1]), np.diff(bounds))
    if unused.any():
        lines.append(f"Left out: {_census(table, unused)}.")
    if any(table.locations[~unused] != ""):
        lines.append("Of atoms with alternate locations, the most occupied copy is used.")
    return lines


def _census(table: AtomTable, atoms: Array) -> str:
    firsts = table.groups()[:-1]
    counts = Counter(table.resnames[firsts[atoms[firsts]]].tolist())
    return listed([f"{count:,} {name}" for name, count in counts.most_common()])
