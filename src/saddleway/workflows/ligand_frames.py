"""Read runs as the place and the contacts of one ligand."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from saddleway import io
from saddleway.errors import require
from saddleway.features.ligand import GAP, LigandFeatures, LigandLocator
from saddleway.metrics import group_means
from saddleway.notices import Notice
from saddleway.parallel import check_memory
from saddleway.paths import START
from saddleway.paths.binding import BindingSite, SiteSearch, is_free
from saddleway.results import Frames
from saddleway.runs import Runs, spaced
from saddleway.store import Array
from saddleway.table import listed
from saddleway.workflows.contact_frames import check_cutoff, default_cutoff, model_of

MOST_CONTACTS = 96
"""Contacts with so many residues are kept: enough to line a site and several tunnels."""
FITTING_FRAMES = 200
BONDED = 2.2
"""Residues of one ligand are linked by atoms this near, in Å, unless they are one chain."""


class LigandRuns(NamedTuple):
    dataset: io.Dataset
    frames: Frames
    volume: float | None
    """The box's mean volume in Å³, if the runs have one."""


def open_ligand(runs: Any, ligand: str, cutoff: float | None, options: io.ReadOptions, *, weighted: bool) -> LigandRuns:
    """Follow the residues that the selection `ligand` names. The receptor is the rest of what `options` select."""
    require(ligand.strip(), "--ligand needs a selection, such as 'resname LIG'.")
    check_cutoff(cutoff)
    own = io.selected_molecule(runs, ligand, options.get("topology"))
    require(own, "--ligand needs atoms with names, and these runs are bare arrays or tables.")
    assert own
    if select := options.get("select"):
        options = options | {"select": f"({select}) or ({ligand})"}
    dataset = io.open_runs(runs, "heavy", also=own, **options)
    molecule = dataset.reading.molecule
    assert molecule
    is_ligand = np.isin(molecule.full_labels(), own.full_labels())
    n_receptor = np.sum(~is_ligand[molecule.residue_of])
    require(
        n_receptor >= 4,
        f"--ligand {ligand!r} leaves {n_receptor} atoms for the receptor. Select only the ligand and, if the receptor "
        "is no protein or nucleic acid, name that with --select.",
    )
    xyz = dataset.take(spaced(dataset.reading.n_frames, FITTING_FRAMES))
    _require_one_molecule(molecule, np.flatnonzero(is_ligand), xyz, ligand)

    locator = LigandLocator.of(molecule, is_ligand, cutoff or default_cutoff(molecule), xyz)
    note = Notice(
        "molecule.contact_cutoff", {"cutoff": locator.cutoff, "model": None if cutoff else model_of(molecule)}
    )
    n_frames = dataset.reading.n_frames
    check_memory(n_frames * (8 * min(molecule.n_residues, MOST_CONTACTS) + 150), f"{n_frames:,} frames", "Use --step.")
    dataset, located = io.survey(dataset, locator, ordered=options.get("ordered"), weighted=weighted)
    reading = dataset.reading.replace(notes=(*dataset.reading.notes, *io.announced(note)))

    site = _site(located["geometry"], reading.runs, locator.cutoff, listed(own.labels, 3))
    residues = _lining(located, site, reading.runs, locator)
    featurizer = LigandFeatures(locator, residues, np.array(molecule.labels)[~is_ligand][residues])
    volumes = located["volume"][located["volume"] > 0]
    frames = Frames(reading, featurizer.of_located(located), featurizer=featurizer, site=site)
    return LigandRuns(dataset, frames, float(volumes.mean(dtype=float)) if len(volumes) else None)


def _require_one_molecule(molecule: io.Molecule, residues: Array, xyz: Array, ligand: str) -> None:
    """Refuse several copies of a ligand, whose common centre would mean nothing."""
    labels = listed([molecule.labels[k] for k in residues], 4)
    message = (
        f"--ligand {ligand!r} selects separate molecules: {labels}. Follow one of them, as with "
        f"'({ligand}) and resid {molecule.numbers[residues[0]]}'."
    )
    chains = np.searchsorted(molecule.chain_bounds, residues, "right")
    if not np.ptp(chains):
        return
    atoms = np.flatnonzero(np.isin(molecule.residue_of, residues))
    require(len(atoms) <= 5000, message)
    chain = chains[np.searchsorted(residues, molecule.residue_of[atoms])]
    # Beads of a coarse-grained ligand are further apart than atoms, but as steadily.
    apart = np.max([cdist(frame[atoms], frame[atoms]) for frame in xyz[spaced(len(xyz), 5)]], axis=0)
    linked = (apart < (BONDED if model_of(molecule) == "heavy atoms" else 2.5 * BONDED)) | (chain[:, None] == chain)
    require(connected_components(linked, directed=False)[0] == 1, message)


def _site(geometry: Array, runs: Runs, cutoff: float, name: str) -> BindingSite:
    free, gaps = is_free(geometry, cutoff), geometry[:, GAP]
    require(
        free.any(),
        f"{name} never leaves the receptor in these runs: its widest gap to it is {gaps.max():.1f} Å. "
        "For the states of the bound complex, use landscape.",
    )
    require(
        not free.all(),
        f"{name} never touches the receptor in these runs: it comes no nearer than {gaps.min():.1f} Å. Check --ligand, "
        f"and --cutoff ({cutoff:g} Å).",
    )
    return SiteSearch().fit(geometry, runs, cutoff)


def _lining(located: Array, site: BindingSite, runs: Runs, locator: LigandLocator) -> Array:
    """The residues that the ligand touches most: in the site, at some stage of its way out, or anywhere else."""
    geometry = located["geometry"]
    ends = site.ends(geometry, runs)
    stages = site.stages(geometry, ends, locator.cutoff)[0]
    places = np.where(stages > 0, 2 + (10 * stages).astype(int), ends.cores == START)
    places[geometry[:, GAP] >= locator.cutoff] = -1
    frequencies = group_means(np.ascontiguousarray(located["contacts"]), places, places.max(initial=0) + 1)
    scores = np.nan_to_num(frequencies).max(axis=0)[: len(locator.bounds) - 1]
    best = np.argsort(-scores, kind="stable")[:MOST_CONTACTS]
    return np.sort(best[scores[best] > 0])
