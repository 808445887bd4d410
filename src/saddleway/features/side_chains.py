"""The torsions of side chains and bases, by the IUPAC definitions."""

import numpy as np

from saddleway.io import Molecule
from saddleway.io.molecule.molecule import plain_name
from saddleway.store import Array

BEYOND_BETA = {
    "ARG": "CG CD NE CZ",
    "ASN": "CG OD1",
    "ASP": "CG OD1",
    "CYS": "SG",
    "GLN": "CG CD OE1",
    "GLU": "CG CD OE1",
    "HIS": "CG ND1",
    "ILE": "CG1 CD1|CD",
    "LEU": "CG CD1",
    "LYS": "CG CD CE NZ",
    "MET": "CG SD|SE CE",
    "PHE": "CG CD1",
    "PRO": "CG",
    "SER": "OG",
    "THR": "OG1",
    "TRP": "CG CD1",
    "TYR": "CG CD1",
    "VAL": "CG1",
}
"""The atoms that follow N, CA and CB. Each ends one torsion: χ1, χ2, … A bar separates names of one atom."""

GLYCOSIDIC = {**dict.fromkeys("AG", "O4' C1' N9 C4"), **dict.fromkeys("CTU", "O4' C1' N1 C2")}

TWOFOLD = {"ASP", "GLU", "PHE", "TYR"}
"""Half a turn of their last torsion only swaps two equivalent atoms."""
PROTONATED = ("ASH", "GLH", "ASPP", "GLUP", "ASPH", "GLUH")
"""A proton makes the two oxygens differ."""


def side_chain_torsions(molecule: Molecule) -> tuple[Array, Array, list[str], Array]:
    """Find every side-chain and glycosidic torsion whose four atoms are present.

    Returns
    -------
    quadruples, residues, names
        The atoms of each torsion, of shape (n, 4); its residue; and its name, such as "χ2".
    folds
        2 for a torsion whose period is 180°, and 1 for the others.
    """
    index = {
        key: k for k, key in enumerate(zip(molecule.residue_of.tolist(), molecule.atom_names.tolist(), strict=True))
    }
    quadruples, residues, names, folds = [], [], [], []
    for residue, name in enumerate(molecule.names.tolist()):
        kind = plain_name(name)
        path = (f"N CA CB {BEYOND_BETA[kind]}" if kind in BEYOND_BETA else GLYCOSIDIC.get(kind, "")).split()
        atoms = [max(index.get((residue, own), -1) for own in spellings.split("|")) for spellings in path]
        for first in range(len(atoms) - 3):
            if min(atoms[first : first + 4]) >= 0:
                is_twofold = kind in TWOFOLD and first + 4 == len(atoms) and not name.endswith(PROTONATED)
                quadruples.append(atoms[first : first + 4])
                residues.append(residue)
                names.append(f"χ{first + 1}" if kind in BEYOND_BETA else "χ")
                folds.append(1 + is_twofold)
    return np.array(quadruples, int).reshape(-1, 4), np.array(residues, int), names, np.array(folds, int)
