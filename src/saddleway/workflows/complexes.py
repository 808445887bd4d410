"""Which conformers could bind a partner? (Savol et al., section 7.3)"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.errors import require
from saddleway.features import count_contacts, superpose
from saddleway.features.interface import InterfaceScore
from saddleway.metrics import nearest
from saddleway.notices import Notice
from saddleway.parallel import using
from saddleway.results import Binding, Landscape
from saddleway.store import Array
from saddleway.synthesis.geometry import fixed_directions
from saddleway.table import listed, records, take
from saddleway.workflows.assignment import place_on_landscape
from saddleway.workflows.binding_ranks import best_rows, rank_states, rank_substates
from saddleway.workflows.substate_models import label_frames
from saddleway.workflows.synthesis import synthesize

SYNTHETIC_RUNS = 50
"""Synthetic conformers come from this many runs, which start spread across the real frames."""
NEAR_CLASH = 1.5
"""A pair within so many Å of a clash lowers the score, unless it is as near in the complex."""


@dataclass(frozen=True)
class _Docking:
    """Superposes conformers on the bound chain, counts their contacts and clashes with the partner, and scores them."""

    fitted: Array
    """The atoms of a conformer that are superposed."""
    bound: Array
    """Their counterparts in the complex, of shape (fitted, 3) in Å."""
    representatives: Array
    partner: Array
    """The partner's Cα (or C4′) atoms, of shape (residues, 3) in Å."""
    cutoff: float
    clash: float
    score: InterfaceScore

    def pose(self, xyz: Array) -> Array:
        return superpose(xyz, self.bound, self.fitted)

    def __call__(self, xyz: Array) -> Array:
        counts = count_contacts(self.pose(xyz)[:, self.representatives], self.partner, self.cutoff, self.clash)
        return np.column_stack([*counts, self.score(xyz[:, self.fitted])])


@io.remembers_inputs
def binding(
    landscape: Landscape,
    complex: Any,
    *,
    chain: str | None = None,
    partner: Sequence[str] | None = None,
    cutoff: float = 7.3,
    clash: float = 4.0,
    synthetic: int = 25_000,
    best: int = 10,
    seed: int = 0,
    inputs: Any = None,
    threads: int | None = None,
) -> Landscape:
    """The landscape with `binding` filled in: how each conformer would sit in a complex.

    Every real frame, and some synthetic ones, is superposed on the matching chain by its Cα atoms. Pairs of Cα atoms
    with the partner that are nearer than `clash` Å are clashes; those from there up to `cutoff` are contacts.

    States and substates are ranked by their real frames' mean score, which says how well a conformer makes the
    complex's own contacts without overlap. Residues that the complex lacks, such as a floppy tail, have no part in it.

    Parameters
    ----------
    complex
        A structure that holds the molecule, perhaps with residues missing, and its partner.
    cutoff, clash
        In Å.
    chain, partner
        The molecule's chain and the partner's chains. By default, the best match by sequence and all others.
    synthetic
        How many synthetic conformers to add.
    best
        How many of the best real conformers to keep, and as many synthetic ones.
    inputs
        The folder that the runs' files have moved to or, if they were not files, the runs themselves.
    """
    ours = _molecule_of(landscape)
    require(
        0 <= clash < cutoff and cutoff >= 2, f"--cutoff ({cutoff} Å) must exceed --clash ({clash} Å); both are in Å."
    )
    require(
        best >= 1 and synthetic >= 0,
        f"--best must be at least 1 and --synthetic at least 0, not {best} and {synthetic}.",
    )
    theirs, models = io.read_structure(complex, "representative")
    own = _matching_residues(ours, theirs, chain)
    others = np.setdiff1d(np.arange(theirs.n_residues), own)
    others = others if partner is None else others[np.isin(theirs.chains[others], list(partner))]
    require(len(others), f"The complex has no partner: its chains are {listed(list(dict.fromkeys(theirs.chains)))}.")
    mine, matched = ours.match(theirs, own)[:2]
    representatives = models[0, theirs.representatives]
    dock = _Docking(
        ours.representatives[mine],
        representatives[matched],
        ours.representatives,
        representatives[others],
        cutoff,
        clash,
        InterfaceScore(representatives[matched], representatives[others], cutoff, clash + NEAR_CLASH),
    )

    n, space = landscape.reading.n_frames, landscape.space
    with using(threads=threads):
        dataset = io.reopen(landscape.reading, np.arange(n), inputs, analysed=True)
        counts, labels, generated = dataset.collect(dock, "Docking"), landscape.labels, landscape.coordinates[:0]
        nearest_rows = np.arange(n)
        if synthetic and landscape.dynamics and space.is_cartesian:
            length = -(-synthetic // SYNTHETIC_RUNS)
            generated = np.concatenate(synthesize(landscape, length, runs=SYNTHETIC_RUNS, seed=seed).modes())[
                :synthetic
            ]
            closest = nearest(generated, landscape.coordinates[landscape.landmarks])[0][:, 0]
            labels = np.r_[labels, label_frames(landscape, generated, landscape.level, closest)]
            nearest_rows = np.r_[nearest_rows, landscape.landmarks[closest]]
            counts = np.vstack(
                [
                    counts,
                    *(dock(space.structures(part)) for part in np.array_split(generated, len(generated) // 4096 + 1)),
                ]
            )
        columns = {"real": np.arange(len(labels)) < n, "substate": labels}
        if landscape.metastable:
            columns["state"] = np.array(landscape.metastable.names)[landscape.state_labels[nearest_rows]]
        contacts, clashes = counts[:, :2].astype(np.int32).T
        conformers = DataFrame(columns | {"contacts": contacts, "clashes": clashes, "score": counts[:, 2]})
        states, substates = rank_states(landscape, conformers), rank_substates(landscape, conformers)
        top = best_rows(conformers, states, substates, best)
        xyz = [dataset.take(np.array([row])) if row < n else space.structures(generated[[row - n]]) for row in top]
    run, frame = (np.where(top < n, values, -1) for values in landscape.reading.run_frames(np.minimum(top, n - 1)))
    match = {
        "n_residues": len(mine),
        "chains": list(dict.fromkeys(theirs.chains[own].tolist())),
        "partner_chains": list(dict.fromkeys(theirs.chains[others].tolist())),
        "file": _name(complex, ""),
    }
    found = Binding(
        Notice("binding.matched_chains", match),
        conformers,
        generated,
        substates,
        take(conformers, top).assign(run=run, frame=frame),
        dock.pose(np.concatenate(xyz)),
        int(count_contacts(representatives[None, own], dock.partner, cutoff, clash)[0][0]),
        states,
    )
    return landscape.replace(binding=found, settings={**landscape.settings, "binding_cutoff": cutoff, "clash": clash})


@io.remembers_inputs
def project(landscape: Landscape, *structures: Any) -> Landscape:
    """The landscape with `projected` filled in: every model of some experimental structures, in its modes.

    Where residues are missing, the coordinates are the likeliest ones given the atoms that are there. The table has a
    row for each model: its `structure` and `model`, the nearest `substate`, the `distance` to the nearest clustered
    frame in standard deviations, whether it is `novel` as in `assign`, and the mode coordinates `w1`, `w2`, …
    """
    ours, space, rows = _molecule_of(landscape), landscape.space, records(landscape.projected)
    for number, structure in enumerate(structures):
        theirs, models = io.read_structure(structure, "all")
        mine, atoms = ours.match_atoms(theirs, _matching_residues(ours, theirs, None))
        if len(mine) == ours.n_atoms:
            w, residuals = space.place(models[:, atoms])
        else:
            require(
                space.is_cartesian and len(mine) >= 3,
                f"{_name(structure, 'A structure')} lacks atoms that the modes need.",
            )
            w, residuals = _place_partial(landscape, models[:, atoms], mine)
        names = {"structure": [_name(structure, f"structure {number}")] * len(w), "model": np.arange(len(w)) + 1}
        rows += records(DataFrame(names | place_on_landscape(landscape, w.astype(np.float32), residuals)))
    return landscape.replace(projected=DataFrame(rows) if rows else None)


def _place_partial(landscape: Landscape, xyz: Array, atoms: Array) -> tuple[Array, Array]:
    """`Space.place` for structures that have only some `atoms`: the posterior mean, if w is standard normal."""
    space = landscape.space
    assert space.mean_structure is not None and space.motions is not None
    mean, m = space.mean_structure[atoms], space.modes.n_modes
    vectors = space.motions.reshape(-1, 3, m)[atoms].reshape(-1, m)
    rigid = fixed_directions(vectors[:, :0], mean)
    vectors = vectors - rigid @ (rigid.T @ vectors)  # superposition takes this part away
    noise = np.square(space.modes.amplitudes).sum() * (1 / landscape.variance_covered - 1) / space.mean_structure.size
    offsets = (superpose(xyz, mean) - mean).reshape(len(xyz), -1)
    w = np.linalg.solve(vectors.T @ vectors + (noise + 1e-6) * np.eye(m), vectors.T @ offsets.T).T
    return w, np.linalg.norm(offsets - w @ vectors.T, axis=1)


def _molecule_of(landscape: Landscape) -> io.Molecule:
    require(isinstance(landscape, Landscape), "This needs the result of landscape, not of pathways.")
    molecule = landscape.reading.molecule
    require(molecule and molecule.names.any(), "Matching by sequence needs runs with a topology, not bare arrays.")
    assert molecule
    return molecule


def _name(structure: Any, otherwise: str) -> str:
    return Path(structure).name if isinstance(structure, str | Path) else otherwise


def _matching_residues(ours: io.Molecule, theirs: io.Molecule, chain: str | None) -> Array:
    """The residues of the chains of `theirs` that are our molecule: the best match for each chain that we have."""
    chains = theirs.chain_residues()
    chains = chains if chain is None else [own for own in chains if theirs.chains[own[0]] in chain.split(",")]
    require(chains, f"The structure has no chain {chain}, only {listed(list(dict.fromkeys(theirs.chains)))}.")
    chosen: list[int] = []
    for _ in ours.chain_residues()[: len(chains)]:
        options = [sorted([*chosen, k]) for k in range(len(chains)) if k not in chosen]
        chosen = max(options, key=lambda option: ours.match(theirs, np.concatenate([chains[k] for k in option]))[2])
    own = np.concatenate([chains[k] for k in chosen])
    same = ours.match(theirs, own)[2]
    require(
        same >= max(3, 0.5 * min(ours.n_residues, len(own))),
        f"No chain of the structure is the simulated molecule: the best, {theirs.chains[own[0]]}, shares {same} of "
        f"its {ours.n_residues} residues.",
    )
    return own
