"""Make every molecule of a frame whole, solvent included. OpenMM does not look for a bond's atoms across the box."""

from typing import Any

import numpy as np
from MDAnalysis.lib.distances import minimize_vectors, self_capped_distance
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from saddleway.io.formats.cells import box_cells
from saddleway.io.molecule.atoms import AtomTable
from saddleway.io.molecule.selection import Selection
from saddleway.metrics.lattice import is_periodic
from saddleway.store import Array

LONGEST_BOND = 2.2
"""Between heavy atoms of different residues, in Å. A disulfide is 2.05 Å, and no hydrogen bond is under 2.4 Å."""


def whole_system(universe: Any, polymer: Selection | None, xyz: Array, box: Array) -> Array:
    """A frame of all the `universe`'s atoms, of shape (atoms, 3), with only those moved that the `box` splits off.

    Atoms belong together if they are in one residue, follow one another in the `polymer`, or are within a bond's
    length.
    """
    if not is_periodic(np.array(box, float, order="C")):
        return xyz
    table, cell, n = AtomTable(universe), box_cells(box[None])[0], len(xyz)
    followers = np.setdiff1d(np.arange(n), table.residue_bounds)
    heavy = np.flatnonzero(table.heavy)
    links = [
        np.column_stack([followers, followers - 1]),
        heavy[self_capped_distance(xyz[heavy], LONGEST_BOND, box=cell, return_distances=False)].reshape(-1, 2),
    ]
    if polymer and polymer.links:
        links.append(np.column_stack([polymer.atoms, polymer.atoms[polymer.links.parents]]))
    parents = _spanning_forest(np.vstack(links), n)
    bonds = xyz - xyz[parents]
    shifts = minimize_vectors(bonds, cell) - bonds
    shifts[np.linalg.norm(shifts, axis=1) < 1] = 0  # rounding, not a lattice vector
    while (parents != parents[parents]).any():  # sums the shifts along each atom's path to its root
        shifts, parents = shifts + shifts[parents], parents[parents]
    return xyz + shifts


def _spanning_forest(links: Array, n: int) -> Array:
    """A parent for each of `n` atoms, among those that it is linked to. A molecule's first atom is its own parent."""

    def graph(pairs: Array) -> coo_array:
        return coo_array((np.ones(len(pairs)), pairs.T.astype(np.int32)), (n + 1, n + 1))

    roots = np.unique(connected_components(graph(links), directed=False)[1][:n], return_index=True)[1]
    joined = np.vstack([links, np.column_stack([roots, np.full(len(roots), n)])])  # one search reaches all from node n
    parents = breadth_first_order(graph(joined), n, directed=False)[1][:n]
    parents[roots] = roots
    return parents
