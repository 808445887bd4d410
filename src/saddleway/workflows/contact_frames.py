"""Read runs as the points that `pathways` works on."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.features import ContactMaps
from saddleway.features.contacts import ALPHA_CARBON_CUTOFF, HEAVY_ATOM_CUTOFF
from saddleway.metrics import pack
from saddleway.parallel import check_memory
from saddleway.results import Frames

MOST_RESIDUES = 3000


def default_cutoff(molecule: io.Molecule) -> float:
    """The cutoff for closest heavy atoms, or the one for Cα atoms if there is little else."""
    return ALPHA_CARBON_CUTOFF if molecule.n_atoms < 3 * molecule.n_residues else HEAVY_ATOM_CUTOFF


def contact_maps(molecule: io.Molecule, cutoff: float) -> ContactMaps:
    """The function from a molecule's coordinates to its packed contact maps, with a cutoff in Å."""
    return ContactMaps(molecule.residue_of, molecule.sequence, cutoff, molecule.rings, molecule.chain_bounds)


def read_frames(runs: Any, cutoff: float | None, options: io.ReadOptions) -> tuple[io.Dataset, Frames]:
    """Stream runs into packed contact maps, or take their features as they are."""
    require(
        cutoff is None or cutoff >= 2,
        f"No two atoms are within a cutoff of {cutoff} Å. If that is in nm, give --cutoff {10 * (cutoff or 0):g}.",
    )
    dataset = io.open_runs(runs, "heavy", **options)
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
            "For so small a molecule, use landscape, then pathways --landscape.",
        )
    if reading.kind == "coordinates":
        assert molecule
        cutoff = cutoff or default_cutoff(molecule)
        reduce = contact_maps(molecule, cutoff)
    row_bytes = molecule.n_residues**2 / 16 if molecule else 4 * width
    check_memory(reading.n_frames * (1.5 * row_bytes + 60), f"{reading.n_frames:,} frames", "Use --step or --select.")
    dataset, points = io.survey(dataset, reduce, ordered=options.get("ordered"))
    return dataset, Frames(dataset.reading, points, cutoff if reading.kind == "coordinates" else None)
