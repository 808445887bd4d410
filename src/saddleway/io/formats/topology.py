"""Topologies, from files or from other libraries' objects, as MDAnalysis universes without coordinates."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import MDAnalysis
import numpy as np
from MDAnalysis.lib.util import guess_format
from MDAnalysis.topology.core import get_parser_for

from saddleway.errors import explained, require
from saddleway.io.formats.residue_numbers import with_own_numbers


@contextmanager
def hushed() -> Iterator[None]:
    """Silence MDAnalysis's warnings about attributes that it guesses or lacks; what matters here is said by us."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def check_file(path: Path) -> None:
    """Name what is wrong with a path that cannot be read."""
    require(path.exists(), f"{path} does not exist.")
    require(path.is_file(), f"{path} is a folder. Give the files in it, as in {path / '*.xtc'}.")
    require(path.stat().st_size, f"{path} is empty.")


def _parser(path: Path) -> Any:
    # Without a format, MDAnalysis would import every library whose objects it can convert, to ask each.
    return get_parser_for(str(path), format=guess_format(str(path)))


def names_atoms(path: Path) -> bool:
    """Whether the file's format can hold atom names, and so serve as a topology."""
    try:
        return _parser(path).__name__ != "MinimalParser"
    except (ValueError, TypeError):
        return False


def load_topology(path: Path) -> Any:
    """The atoms that a file describes."""
    check_file(path)
    require(
        names_atoms(path),
        f"{path} is not in a format that names atoms. Give a topology with -s: PDB, GRO, PSF, PRMTOP, TPR or mmCIF.",
    )
    with explained(f"Cannot read the topology {path}"), hushed(), _parser(path)(str(path)) as parser:
        universe = MDAnalysis.Universe(with_own_numbers(parser.parse(), path, type(parser).__name__), to_guess=())
    require(len(universe.atoms), f"{path} holds no atoms.")
    require(
        hasattr(universe.atoms, "names") and hasattr(universe.atoms, "resnames"),
        f"{path} has no atom and residue names, so no polymer can be found in it. Give a topology that has, with -s.",
    )
    return universe


def from_mdtraj(topology: Any) -> Any:
    """The atoms of an `mdtraj.Topology`."""
    atoms, residues = list(topology.atoms), list(topology.residues)
    chains = [chain.chain_id or chr(ord("A") + chain.index % 26) for chain in topology.chains]
    universe = MDAnalysis.Universe.empty(
        len(atoms),
        len(residues),
        len(chains),
        atom_resindex=[atom.residue.index for atom in atoms],
        residue_segindex=[residue.chain.index for residue in residues],
    )
    universe.add_TopologyAttr("names", [atom.name for atom in atoms])
    universe.add_TopologyAttr("elements", [atom.element.symbol if atom.element else "" for atom in atoms])
    universe.add_TopologyAttr("chainIDs", [chains[atom.residue.chain.index] for atom in atoms])
    universe.add_TopologyAttr("resnames", [residue.name for residue in residues])
    universe.add_TopologyAttr("resids", [residue.resSeq for residue in residues])
    universe.add_TopologyAttr("segids", chains)
    return universe


def posed(universe: Any, positions: Any) -> Any:
    """A copy of a universe's topology with one frame of coordinates. The original, maybe the user's, is untouched."""
    with hushed():
        copy = MDAnalysis.Universe(universe._topology.copy(), to_guess=())
        return copy.load_new(np.array(positions, np.float32)[None], format="MEMORY", order="fac")
