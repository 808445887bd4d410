"""The frames that a result keeps for its pictures, so that a report needs none of the input files."""

import numpy as np
from pandas import DataFrame

from saddleway.io import Molecule
from saddleway.kinetics import KineticModel
from saddleway.store import Array, Record

MOST_RESIDUES_AS_STICKS = 8
"""A peptide this short has no secondary structure to draw, and its states differ in single torsions."""


class Gallery(Record):
    """A weighted sample of all frames with its coordinates, and a few structures of each state and route."""

    rows: Array
    """The sample, ascending. Rare states have more than their share of it."""
    weights: Array
    """The share of the equilibrium that each row of the sample stands for."""
    coordinates: DataFrame | None
    """Of the sample: the slow coordinates, then the features that follow them best. A name ends in any unit."""
    periods: Array
    """Of each coordinate; 0 where it is not an angle."""
    molecule: Molecule | None
    structure_rows: dict[str, Array]
    """By the name of a state or node: its typical row, then others. By that of a route: a transition, in order."""
    structures: dict[str, Array]
    """The `drawn_atoms` in those rows, superposed; each of shape (rows, atoms, 3) in Å. Empty without atoms."""
    ligand_paths: dict[str, Array]
    """By the name of a route: the ligand's centre along some of its events, of shape (events, points, 3) in Å."""
    model: KineticModel | None = None
    """For `pathways`: the kinetic model whose states are the resting intermediates and the traps."""


def ligand_atoms(molecule: Molecule) -> Array:
    """The atoms of residues that are in no chain, if the molecule has a chain as well."""
    in_chain = np.isin(molecule.representatives, molecule.neighbours())
    return np.flatnonzero(~in_chain[molecule.residue_of] & in_chain.any())


def drawn_atoms(molecule: Molecule) -> Array:
    """Each residue's representative atom, then the other heavy atoms of a small molecule or of ligands."""
    small = molecule.n_residues <= MOST_RESIDUES_AS_STICKS
    sticks = np.arange(molecule.n_atoms) if small else ligand_atoms(molecule)
    sticks = sticks[~np.isin(molecule.elements[sticks], ["H", "D"])]
    return np.r_[molecule.representatives, np.setdiff1d(sticks, molecule.representatives)]


def typical_event(routes: DataFrame | None, events: DataFrame | None, route: int) -> int | None:
    """The event of median crossing time on a route, in the first direction that has any; None if it has no event."""
    if routes is None or events is None or not (on_route := events["route"] == route).any():
        return None
    taken = routes["direction"][(routes["route"] == route) & routes["direction"].isin(events["direction"][on_route])]
    own = np.flatnonzero(on_route & (events["direction"] == taken.iloc[0]))
    lengths = (events["row_stop"] - events["row_start"]).to_numpy()[own]
    return int(own[np.argsort(lengths, kind="stable")[len(own) // 2]])
