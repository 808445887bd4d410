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
from saddleway.io.molecule.atoms import CALCIUM, AtomTable
from saddleway.io.molecule.bonds import Bonds, check_bare_coordinates
from saddleway.io.molecule.chains import link_chains
from saddleway.io.molecule.geometry import SampledFrames
from saddleway.io.molecule.molecule import NEXT_CHAIN, Molecule
from saddleway.io.molecule.periodic import LONGEST_LINK, LinkTree
from saddleway.io.molecule.residues import Residue, find_residues
from saddleway.notices import Notice
from saddleway.store import Array
from saddleway.table import listed

Detail = Literal["representative", "backbone", "heavy", "all", "kinetic", "kinetic heavy", "kinetic all"]
"""Which atoms of each residue a step needs."""

BESIDE_REPRESENTATIVES: dict[Detail, Detail] = {"kinetic": "backbone", "kinetic heavy": "heavy", "kinetic all": "all"}
"""The details that are the representative atoms together with others, and from which those can be taken again."""

Chosen = list[tuple[Residue, Array]]
"""Residues, each with those of its atoms that are analysed."""

FEWEST_RESIDUES = 4
"""Fewer representative atoms than this leave too little to superpose."""

BACKBONE = ["N", "CA", "C", "BB", "P", "O5'", "C5'", "C4'", "C3'", "O3'"]


@dataclass(frozen=True)
class Selection:
    """`atoms` are read from the file and made whole along `links`; the rows `kept` of them are the `molecule`."""

    molecule: Molecule
    atoms: Array
    kept: Array
    links: LinkTree | None
    notes: tuple[Notice, ...] = ()
    representative_part: tuple[Molecule, Array] | None = None
    """If "kinetic" added atoms: the molecule without them, and the indices of its atoms in `molecule`."""

    @classmethod
    def of_beads(cls, sources: list[Source]) -> "Selection":
        """Every atom of runs that have no topology, as one chain."""
        for source in sources:
            check_bare_coordinates(SampledFrames(source))
        n = sources[0].shape[0]
        return cls(Molecule.beads(n), np.arange(n), np.arange(n), None)

    def narrowed(self, molecule: Molecule, atoms: Array) -> "Selection":
        """Keep only `atoms` of our molecule, and call them `molecule`."""
        return Selection(molecule, self.atoms, self.kept[atoms], self.links)


def choose_atoms(
    universe: Any,
    name: str,
    select: str | None,
    group: Array | None,
    detail: Detail,
    sources: list[Source],
    also: Molecule | None = None,
) -> Selection:
    """Apply a selection, and the indices of an atom `group`, to the topology `universe`, whose file is `name`.

    Residues outside the polymer are taken only if they are selected, or are `also` in an earlier result. The bond
    lengths of every source are checked against the topology.
    """
    table, frames = AtomTable(universe), SampledFrames(sources[0])
    if not np.isfinite(frames.first).all():
        raise damaged(sources[0].name, 0, "coordinates are NaN or have exploded")
    wanted = _wanted_atoms(universe, table, select, group, frames.first)
    require(wanted.any(), f"The selection {select!r} matches no atom of {name}.")
    ligands = _wanted_ligands(table, wanted, select, group)
    if also:
        named = wanted & np.isin(table.resnames, also.names)
        numbered = named & np.isin(table.numbers, also.numbers)
        ligands |= numbered | (named & ~np.isin(table.resnames, table.resnames[numbered]))  # or renumbered since
    residues = find_residues(table, ligands)
    if not any(residue.is_polymer for residue in residues) and not ligands.any():
        solvent = listed([f"{count:,} {resname}" for resname, count in _census(table, wanted)])
        require(select, f"{name} holds no protein or nucleic acid, only {solvent}. Name the atoms with --select.")
        residues, ligands = find_residues(table, wanted), wanted
    bonds = Bonds(table, residues, name)
    bonds.check(frames)
    for source in sources[1:]:
        bonds.check(SampledFrames(source))
    link_chains(table, residues, frames)

    touched = [residue for residue in residues if wanted[residue.atoms].any()]
    polymer = [residue for residue in touched if residue.is_polymer]
    # A selection that names atoms gets them; one that names residues gets the usual atoms of those.
    by_atom = bool(re.search(r"\b(name|element|type|mass)\b", select or ""))
    by_atom |= any(not wanted[residue.atoms].all() for residue in polymer)
    notes, beside = [], BESIDE_REPRESENTATIVES.get(detail)
    detail = "representative" if beside else detail
    with_caps = detail in ("backbone", "all")
    if detail == "representative" and by_atom:
        detail, with_caps = "all", True
    elif detail == "representative" and len(polymer) < FEWEST_RESIDUES:
        detail, with_caps = "heavy", True
        notes.append(Notice("molecule.too_few_residues", {"n_residues": len(polymer)}))
    candidates = [residue for residue in touched if residue.kind != "other" or ligands[residue.atoms].any()]
    chosen = core = _choose(table, candidates, wanted, detail, with_caps)
    needed = {"backbone": "backbone atoms", "heavy": "heavy atoms"}.get(detail, "atoms of a molecule")
    require(chosen, f"The atoms selected from {name} include no {needed}, which this analysis needs.")
    if beside:
        more = _choose(
            table, [one for one in candidates if one.kind != "other" or beside == "all"], wanted, beside, True
        )
        either = np.zeros(len(wanted), bool)
        either[_atoms_of(core + more)] = True
        chosen = _choose(table, candidates, either, "all", True)

    molecule, kept = _molecule(table, residues, chosen), _atoms_of(chosen)
    part = None
    if len(kept) > len(_atoms_of(core)):
        part = _molecule(table, residues, core), np.flatnonzero(np.isin(kept, _atoms_of(core)))
    atoms, links = _link_tree(residues, chosen, frames)
    notes = [*_describe(table, chosen, len(molecule.rings)), *notes]
    return Selection(molecule, atoms, np.searchsorted(atoms, kept), links, tuple(notes), part)


def _choose(table: AtomTable, residues: list[Residue], wanted: Array, detail: Detail, with_caps: bool) -> Chosen:
    """The `wanted` atoms of each residue that `detail` asks for."""
    chosen = []
    for residue in residues:
        atoms = _atoms_at_detail(table, residue, wanted, detail)
        # Some force fields call a cap's methyl carbon CA, which `name CA` does not mean.
        unwanted_cap = residue.kind == "cap" and (not with_caps or table.names[atoms].tolist() == ["CA"])
        if len(atoms) and not unwanted_cap:
            chosen.append((residue, atoms))
    return chosen


def _atoms_of(chosen: Chosen) -> Array:
    return np.concatenate([atoms for _, atoms in chosen])


def _wanted_atoms(universe: Any, table: AtomTable, select: str | None, group: Array | None, positions: Array) -> Array:
    """The mask of atoms that are in both the selection and the group."""
    atoms = np.arange(len(positions))
    wanted = np.ones(len(atoms), bool) if group is None else np.isin(atoms, group)
    if select:
        with explained(f"Cannot use the selection {select!r}"), hushed():
            scene = posed(universe, positions)
            for attribute, values in (("elements", table.elements), ("chainIDs", table.chains)):
                if not hasattr(scene.atoms, attribute):
                    scene.add_TopologyAttr(attribute, values)
            wanted &= np.isin(atoms, scene.select_atoms(select).ix)
    return wanted


def _wanted_ligands(table: AtomTable, wanted: Array, select: str | None, group: Array | None) -> Array:
    """The mask of atoms that are analysed even if they are outside the polymer.

    `name CA` does not mean calcium, and a selection of every atom means water and ions only if it names them.
    """
    if not select and group is None:
        return np.zeros(len(wanted), bool)
    words = re.findall(r"[^\s()]+", select or "")
    calcium = np.isin(np.strings.upper(table.resnames), list(CALCIUM))
    ligands = wanted.copy() if "resname" in words else wanted & ~calcium
    if wanted.all() and "resid" not in words:
        n_heavy = np.add.reduceat(table.heavy, table.residue_bounds[:-1], dtype=int)
        solvent = np.repeat(n_heavy == 1, np.diff(table.residue_bounds))
        ligands &= ~solvent | np.isin(table.resnames, words) | np.isin(table.names, words)
    return ligands


def _atoms_at_detail(table: AtomTable, residue: Residue, wanted: Array, detail: Detail) -> Array:
    atoms = residue.atoms[wanted[residue.atoms]]
    if detail == "representative" and residue.is_polymer:
        return atoms[atoms == residue.representative]
    if detail == "backbone":
        return atoms[np.isin(table.names[atoms], BACKBONE)]
    return atoms if detail == "all" else atoms[table.heavy[atoms]]


def _molecule(table: AtomTable, residues: list[Residue], chosen: Chosen) -> Molecule:
    kept = _atoms_of(chosen)
    sizes = np.array([len(atoms) for _, atoms in chosen])
    within = [np.argmax(atoms == residue.representative) for residue, atoms in chosen]
    columns = [(*residue.label, residue.position) for residue, _ in chosen]
    names, numbers, insertions, chains, sequence = map(np.array, zip(*columns, strict=True))
    ends = [(last.closes_ring_at, last.position) for last in residues if last.closes_ring_at is not None]
    ring_positions = np.array(ends, int).reshape(-1, 2)
    return Molecule(
        atom_names=table.names[kept],
        elements=table.elements[kept],
        residue_of=np.repeat(np.arange(len(sizes)), sizes),
        names=names,
        numbers=numbers,
        insertions=insertions,
        chains=chains,
        sequence=sequence,
        representatives=np.cumsum(sizes) - sizes + within,
        rings=np.searchsorted(sequence, ring_positions[np.isin(ring_positions, sequence).all(axis=1)]),
    )


def _link_tree(residues: list[Residue], chosen: Chosen, frames: SampledFrames) -> tuple[Array, LinkTree]:
    """The atoms to read, which are the chosen ones and the representatives along their chains, and their links."""
    steps = [NEXT_CHAIN] + [after.position - before.position for before, after in pairwise(residues)]
    chains = np.cumsum(np.array(steps) >= NEXT_CHAIN)
    own = {id(residue): atoms.tolist() for residue, atoms in chosen}
    needed = {chain for chain, residue in zip(chains, residues, strict=True) if id(residue) in own}
    parents: dict[int, int] = {}  # in the order of linking
    polymers: list[list[int]] = []  # the sites of each fragment
    ligands = []
    for residue, step, chain in zip(residues, steps, chains, strict=True):
        atoms, representative = own.get(id(residue), []), residue.representative
        if residue.kind == "other" and atoms:
            parents |= _ligand_links(atoms, frames)
            ligands.append(atoms)
        elif residue.kind != "other" and chain in needed:
            if step != 1 or not polymers:
                polymers.append([])
            parents[representative] = polymers[-1][-1] if polymers[-1] else representative
            polymers[-1].append(representative)
            parents |= {atom: representative for atom in atoms if atom != representative}
    fragment_of = {site: fragment for fragment, sites in enumerate(polymers + ligands) for site in sites}
    read = np.array(sorted(parents))
    return read, LinkTree(
        parents=np.searchsorted(read, [parents[atom] for atom in read]),
        order=np.searchsorted(read, list(parents)),
        fragment_of=np.array([fragment_of[atom if atom in fragment_of else parents[atom]] for atom in read]),
        sites=np.searchsorted(read, list(fragment_of)),
        n_polymers=len(polymers),
    )


def _ligand_links(atoms: list[int], frames: SampledFrames) -> dict[int, int]:
    """Link each atom to the one before it or, if that is far in the first frame, to the nearest of those before."""
    parents = [atoms[0], *atoms[:-1]]
    for k in np.flatnonzero(frames.first_lengths(np.column_stack([atoms, parents])) > LONGEST_LINK / 3):
        parents[k] = atoms[np.argmin(frames.first_lengths([(atoms[k], earlier) for earlier in atoms[:k]]))]
    return dict(zip(atoms, parents, strict=True))


def _describe(table: AtomTable, chosen: Chosen, n_rings: int) -> list[Notice]:
    positions = np.array([residue.position for residue, _ in chosen if residue.kind != "other"])
    counts = {
        "n_residues": len(positions),
        "n_chains": 1 + int(np.sum(np.diff(positions) >= NEXT_CHAIN)),
        "n_atoms": sum(len(atoms) for _, atoms in chosen),
        "n_rings": n_rings,
        "others": Counter(residue.name for residue, _ in chosen if residue.kind == "other").most_common(),
    }
    notes = [Notice("molecule.using", counts)]
    bounds = table.residue_bounds
    used = np.isin(np.arange(bounds[-1]), np.concatenate([residue.atoms for residue, _ in chosen]))
    unused = np.repeat(~np.logical_or.reduceat(used, bounds[:-1]), np.diff(bounds))
    if left_out := _census(table, unused & ~table.martini_sites):
        notes.append(Notice("molecule.left_out", {"residues": left_out}))
    if table.martini_sites.any():
        notes.append(Notice("molecule.virtual_sites", {"n_sites": int(table.martini_sites.sum())}))
    if any(table.locations[~unused] != ""):
        notes.append(Notice("molecule.alternate_locations"))
    return notes


def _census(table: AtomTable, atoms: Array) -> list[tuple[str, int]]:
    """The names of the residues whose first atom is in the mask `atoms`, each with its count, the commonest first."""
    firsts = table.residue_bounds[:-1]
    return Counter(table.resnames[firsts[atoms[firsts]]].tolist()).most_common()
