"""Molecules and their coordinates as the page's viewer takes them."""

import base64
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from saddleway.io import Molecule
from saddleway.results.gallery import drawn_atoms, ligand_atoms
from saddleway.store import Array

Json = dict[str, Any]

LONGEST_BOND = 1.9
"""Between heavy atoms, in Å."""


def packed(values: Array) -> Json:
    """An array as 16-bit integers in base 64, which is a third as long as decimal text."""
    step = float(abs(values).max(initial=1e-9)) / 32767
    integers = np.round(values / step).astype("<i2")
    return {"shape": values.shape, "step": step, "data": base64.b64encode(integers.tobytes()).decode()}


def skeleton(molecule: Molecule, xyz: Array) -> Json:
    """What joins the `drawn_atoms` of a molecule, from their coordinates `xyz` in one frame.

    `chains` are the unbroken stretches of residues, each drawn as a ribbon. `fitted` are the atoms to superpose.
    """
    atoms, n_residues = drawn_atoms(molecule), molecule.n_residues
    in_ligand = np.isin(atoms, ligand_atoms(molecule))
    stretches = np.split(np.arange(n_residues), np.flatnonzero(np.diff(molecule.sequence) != 1) + 1)
    polymer = np.flatnonzero(~in_ligand[:n_residues])
    bonds = KDTree(xyz).query_pairs(LONGEST_BOND, output_type="ndarray")
    return {
        "labels": molecule.labels,
        "tags": molecule.tags,
        "residueOf": molecule.residue_of[atoms].tolist(),
        "elements": molecule.elements[atoms].tolist(),
        "chains": [[int(own[0]), int(own[-1]) + 1] for own in stretches if len(own) > 1],
        "bonds": bonds[bonds.max(axis=1, initial=0) >= n_residues].tolist(),
        "ligand": np.flatnonzero(in_ligand).tolist(),
        "fitted": (polymer if len(polymer) >= 4 else np.flatnonzero(~in_ligand)).tolist(),
    }


def upright(xyz: Array) -> Array:
    """A structure centred and turned so that it is longest along x and thinnest along z."""
    centred = xyz - xyz.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    return centred @ (axes * [1, 1, np.linalg.det(axes)])
