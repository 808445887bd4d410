"""Read runs as the points that `pathways` works on."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.features import ContactMaps
from saddleway.features.contacts import ALPHA_CARBON_CUTOFF, BEAD_CUTOFF, HEAVY_ATOM_CUTOFF
from saddleway.metrics import pack
from saddleway.notices import Notice
from saddleway.parallel import check_memory
from saddleway.results import Frames
from saddleway.store import Array

MOST_RESIDUES = 3000
DEFAULT_CUTOFFS = {
    "heavy atoms": HEAVY_ATOM_CUTOFF,
    "coarse-grained beads": BEAD_CUTOFF,
    "Cα atoms": ALPHA_CARBON_CUTOFF,
}
BEAD_NAMES = r"BB[123]?|SC[1-5]|BAS|GC|DS"
"""The beads of Martini, ElNeDyn, SIRAH and three-site nucleic acid models."""


def is_coarse_grained(molecule: io.Molecule) -> bool:
    """Whether the molecule's beads stand for groups of atoms, and so have no namesakes in an atomic structure."""
    return any(re.fullmatch(BEAD_NAMES, name) for name in np.unique(molecule.atom_names))


def model_of(molecule: io.Molecule) -> str:
    """The key of `DEFAULT_CUTOFFS` for a molecule's atoms. Ligands and the choice of residues do not change it."""
    if is_coarse_grained(molecule):
        return "coarse-grained beads"
    return "Cα atoms" if np.median(np.bincount(molecule.residue_of)) < 3 else "heavy atoms"


def default_cutoff(molecule: io.Molecule) -> float:
    """The contact cutoff in Å for a molecule's model."""
    return DEFAULT_CUTOFFS[model_of(molecule)]


def check_cutoff(cutoff: float | None) -> None:
    """Refuse a user's contact cutoff that is too short to be in Å."""
    require(
        cutoff is None or cutoff >= 2,
        f"No two atoms are within a cutoff of {cutoff} Å. If that is in nm, give --cutoff {10 * (cutoff or 0):g}.",
    )


def contact_maps(molecule: io.Molecule, cutoff: float) -> ContactMaps:
    """The function from a molecule's coordinates to its packed contact maps, with a cutoff in Å."""
    return ContactMaps(molecule.residue_of, molecule.sequence, cutoff, molecule.rings, molecule.chain_bounds)


def read_frames(
    dataset: io.Dataset, cutoff: float | None, survey: Callable[..., tuple[io.Dataset, Array]]
) -> tuple[io.Dataset, Frames]:
    """Stream runs into packed contact maps, or take their features as they are. `survey` is the first pass."""
    check_cutoff(cutoff)
    reading, width = dataset.reading, dataset.shape[0]
    reduce: Any = np.asarray
    if reading.kind == "contacts":
        n = round((3 + math.sqrt(1 + 8 * width)) / 2)
        require(
            (n - 1) * (n - 2) == 2 * width,
            f"{reading.files[0].name} has {width} contacts per frame, which no chain has: {n} residues give "
            f"{(n - 1) * (n - 2) // 2}. Use the order of numpy.triu_indices(n_residues, 2), without padding bits.",
        )
        dataset, reduce = replace(dataset, reading=reading.replace(molecule=io.Molecule.beads(n))), pack
    if molecule := dataset.reading.molecule:
        n = molecule.n_residues
        require(n <= MOST_RESIDUES, f"Contact maps take up to {MOST_RESIDUES:,} residues, not {n:,}. Use --select.")
        require(
            n > 2 or np.ptp(molecule.sequence) > 1,
            f"Contact maps need residues that are not neighbours, and there are only {', '.join(molecule.labels)}. "
            "For so small a molecule, give --features torsions.",
        )
    if reading.kind == "coordinates":
        assert molecule
        model = None if cutoff else model_of(molecule)
        cutoff = cutoff or default_cutoff(molecule)
        note = Notice("molecule.contact_cutoff", {"cutoff": cutoff, "model": model})
        dataset = replace(dataset, reading=reading.replace(notes=(*reading.notes, note)))
        reduce = contact_maps(molecule, cutoff)
    row_bytes = molecule.n_residues**2 / 16 if molecule else 4 * width
    check_memory(reading.n_frames * (1.5 * row_bytes + 60), f"{reading.n_frames:,} frames", "Use --step or --select.")
    dataset, points = survey(dataset, reduce)
    return dataset, Frames(dataset.reading, points, cutoff if reading.kind == "coordinates" else None)
