"""The real frames that give synthetic ones their other atoms."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.io.molecule.atoms import AtomTable
from saddleway.notices import Notice
from saddleway.results import Landscape
from saddleway.runs import sampled, spaced
from saddleway.synthesis.backmapping import Backmapping
from saddleway.workflows.synthetic_frames import SyntheticFrames

log = logging.getLogger("saddleway")

MOST_TEMPLATES = 2000
TEMPLATE_BYTES = 2**28
MOST_COPIES = 4
"""A small molecule with more copies than this for each chain is solvent or membrane, and not a ligand."""


def with_all_atoms(frames: SyntheticFrames, landscape: Landscape, inputs: Any = None) -> SyntheticFrames:
    """The `frames` with every atom of the polymer and its ligands. `inputs` is as in `binding`."""
    reading, given = landscape.reading, frames.molecule
    require(given and given.names.any(), "--atoms all needs runs with a topology, not bare arrays or tables.")
    assert given
    require(
        len(reading.by_topology(np.arange(reading.n_frames))) == 1,
        "--atoms all needs runs of one molecule, and these have different topologies.",
    )
    first = io.reopen(reading, np.zeros(1, int), inputs, analysed=False)
    assert first.selection
    n_templates = int(np.clip(TEMPLATE_BYTES // (12 * len(first.selection.kept)), 50, MOST_TEMPLATES))
    # Half are spread over time, and half over the substates, so that rare shapes have some.
    each = max(n_templates // 2 // len(landscape.substates), 1)
    in_substates = [sampled(landscape.substate_rows(k), each) for k in range(len(landscape.substates))]
    rows = np.union1d(spaced(reading.n_frames, n_templates // 2), np.concatenate(in_substates))
    select = _solute(first.universe, first.selection.molecule)
    dataset = io.reopen(reading, rows, inputs, analysed=False, select=select)
    assert dataset.selection
    molecule = dataset.selection.molecule
    if molecule.n_atoms == given.n_atoms:
        log.warning("warning: %s", Notice("synthesis.no_other_atoms", {"n_atoms": given.n_atoms}))
        return frames
    backmapping = Backmapping.of(molecule, io.atoms_among(given, molecule), dataset.take(np.arange(len(rows))))
    return replace(frames, molecule=molecule, backmapping=backmapping)


def _solute(universe: Any, polymer: io.Molecule) -> str | None:
    """A selection of the polymer and its ligands; None if it has none."""
    table = AtomTable(universe)
    starts = table.residue_bounds[:-1]
    copies = Counter(table.resnames[starts[np.add.reduceat(table.heavy, starts, dtype=int) > 1]].tolist())
    own, most = set(polymer.names.tolist()), MOST_COPIES * len(polymer.chain_residues())
    ligands = {name for name, n in copies.items() if n <= most} - own
    return f"resname {' '.join(sorted(own | ligands))}" if ligands else None
