"""A methods paragraph, ready to paste."""

from typing import Any

from saddleway.io import Molecule
from saddleway.report.wording import ligand
from saddleway.report.wording.states import duration
from saddleway.results import Landscape, Pathways
from saddleway.synthesis import Generator
from saddleway.table import counted

MDANALYSIS = "MDAnalysis: Michaud-Agrawal et al., J. Comput. Chem. 32, 2319 (2011)."
CITATIONS = {
    Pathways: [
        "Yao et al., Topological methods for exploring low-density states in biomolecular folding pathways, "
        "J. Chem. Phys. 130, 144115 (2009).",
        "Metzner, Schütte and Vanden-Eijnden, Transition path theory for Markov jump processes, Multiscale Model. "
        "Simul. 7, 1192 (2009).",
        MDANALYSIS,
    ],
    Landscape: [
        "Savol et al., QAARM: quasi-anharmonic autoregressive model reveals molecular recognition pathways in "
        "ubiquitin, Bioinformatics 27, i52 (2011).",
        "Prinz et al., Markov models of molecular kinetics: generation and validation, J. Chem. Phys. 134, 174105 "
        "(2011).",
        "Krivov and Karplus, One-dimensional free-energy profiles of complex systems: progress variables that preserve "
        "the barriers, J. Phys. Chem. B 110, 12689 (2006).",
        "JADE: Cardoso, High-order contrasts for independent component analysis, Neural Comput. 11, 157 (1999).",
        MDANALYSIS,
    ],
}


def methods(result: Landscape | Pathways) -> str:
    """What was done, with the settings and the version."""
    reading, settings = result.reading, result.settings
    spacing = f", {duration(reading.dt, 'ps')} apart," if reading.dt else ""
    opening = [
        f"{counted(reading.n_frames, 'frame')} from {counted(len(reading.runs), 'run')}{spacing} were analysed with "
        f"Saddleway {result.version}, using its {settings['recipe']} recipe and seed {settings['seed']}.",
        *_frames_used(settings),
        *_atoms_used(result),
    ]
    return " ".join([*opening, *(_pathways(result) if isinstance(result, Pathways) else _landscape(result))])


def _frames_used(settings: dict[str, Any]) -> list[str]:
    """The choice of frames, with each limit as it was given: a frame or a time."""

    def limit(value: Any) -> str:
        return f"frame {value}" if str(value).lstrip("-").isdigit() else str(value)

    start, stop, step = (settings.get(key) for key in ("start", "stop", "step"))
    parts = [f"from {limit(start)}"] * bool(start) + [f"up to {limit(stop)}"] * (stop is not None)
    parts += [f"in steps of {step}{' frames' * str(step).isdigit()}"] * (step not in (None, 1))
    return [f"Each run was read {' '.join(parts)}."] if parts else []


def _atoms_used(result: Landscape | Pathways) -> list[str]:
    molecule, selection = result.reading.molecule, result.settings.get("select")
    if molecule is None or result.reading.kind != "coordinates":
        return []
    chosen = f', selected by "{selection}"' if selection else ""
    sentences = [f"The analysis used {_atoms(molecule)} of {counted(molecule.n_residues, 'residue')}{chosen}."]
    kinetic = result.gallery.molecule if result.gallery else None
    if kinetic and kinetic.n_atoms != molecule.n_atoms:
        sentences.append(f"The kinetic model also used their backbone, {counted(kinetic.n_atoms, 'atom')} in all.")
    return sentences


def _atoms(molecule: Molecule) -> str:
    """Such as "76 atoms (CA)", or "602 heavy atoms" where there are too many names to list."""
    names = list(dict.fromkeys(molecule.atom_names.tolist()))
    if len(names) <= 5:
        return f"{counted(molecule.n_atoms, 'atom')} ({', '.join(names)})"
    return counted(molecule.n_atoms, "atom" if "H" in molecule.elements else "heavy atom")


def _pathways(result: Pathways) -> list[str]:
    settings, sentences = result.settings, []
    if result.frames.cutoff:
        sentences.append(
            "Residues not adjacent in sequence were in contact if any two of their atoms were within "
            f"{result.frames.cutoff:g} Å."
        )
    if result.end_states and result.routes is not None:
        sentences.append(f"End states: {result.end_states}")
    cover = f"{settings['levels']} levels with {settings['overlap']:.0%} overlap"
    if result.committor is not None:
        sentences += _committor_routes(result, cover)
    elif result.stability is not None:
        sentences.append(f"Mapper (Yao et al. 2009) was run on the events with progress as its filter and {cover}.")
    else:
        sentences.append(
            f"Mapper (Yao et al. 2009) was run with a conditional density filter, {cover}, and single linkage."
        )
    if result.events is not None:
        sentences.append("Intervals cover 95%, and allow for the spread between runs.")
    return sentences + ["Frames were weighted to undo the sampling bias."] * settings["weighted"]


def _kinetic_model(result: Landscape) -> list[str]:
    states, reading = result.required_states(), result.reading
    by_default = states.molecule and not reading.headings and result.settings["features"] == "default"
    model, source = states.model, "backbone torsions and inverse distances" if by_default else "features"
    if not model.has_times:
        return [
            f"Frames were weighted to undo the sampling bias. The {source} were divided into {len(model.centres)} "
            "k-means cells, and states are basins of the reweighted density that a significant free-energy barrier "
            "divides.",
            f"Intervals cover 95%, and come from a Bayesian bootstrap over {len(model.resampling.blocks)} runs or "
            "blocks.",
        ]
    return [
        f"Time-lagged independent component analysis of the {source}, averaged over lags, gave "
        f"{counted(model.centres.shape[1], 'slow coordinate')}, which were divided into {len(model.centres)} k-means "
        "cells.",
        "A reversible maximum-likelihood Markov model (Prinz et al. 2011) was estimated at a lag of "
        f"{duration(model.lag * reading.time_step, reading.time_unit)}.",
        "Metastable states are basins divided by a significant barrier in the cut-based free energy (Krivov and "
        "Karplus 2006)."
        if model.settings["n_states"] is None
        else f"The cells were divided into {counted(model.n_states, 'state')}, as asked.",
        f"Intervals cover 95%, and come from a Bayesian bootstrap over {len(model.resampling.blocks)} runs or blocks "
        "of runs.",
    ]


def _committor_routes(result: Pathways, cover: str) -> list[str]:
    assert result.rates is not None and result.events is not None
    search = result.settings["estimators"]["routes"]
    sentences = [
        "The committor was solved on k-means cells in the directions that tell transition paths from the end states "
        "(transition path theory; Metzner et al. 2009).",
        f"Mapper (Yao et al. 2009) was run on the transition paths with the committor as its filter and {cover}; "
        "channels had to be divided by a significant valley in the density of paths, and routes had to recur in "
        f"{search['least_support']:.0%} of {search['n_resamples']} resamplings.",
        "Resting intermediates and traps are the metastable states of a reversible Markov model that the reactive flux "
        "does and does not pass through.",
    ]
    if result.frames.site:
        sentences[:2] = ligand.methods(cover)
    if (result.rates["method"] == "model").any():
        return [*sentences, "The runs being short, paths, shares and rates came from a reversible Markov model."]
    if len(result.events) > search["most_paths"]:
        sentences.append(
            f"Routes were found among {search['most_paths']:,} evenly spread events, and all were assigned."
        )
    return [*sentences, "Shares and rates were counted directly."]


def _landscape(result: Landscape) -> list[str]:
    space, paper = result.space, result.settings["recipe"] == "paper"
    if space.is_cartesian:
        source = "coordinates superposed on their mean"
    else:
        source = "features" if space.torsions is None else "sines and cosines of the backbone dihedrals"
    n_frames, n_landmarks = result.reading.n_frames, len(result.landmarks)
    clustered = "All frames" if n_landmarks == n_frames else f"{n_landmarks:,} evenly spaced frames"
    sentences = [
        *(_kinetic_model(result) if result.metastable else []),
        f"Whitening and JADE (Cardoso 1999) gave {counted(len(result.modes), 'quasi-anharmonic mode')} (Savol et al. "
        f"2011) of the {source}, covering {result.variance_covered:.0%} of the variance.",
        f"{clustered} were clustered by Markov diffusion on their six-nearest-neighbour graph, and level "
        f"{result.level} of the hierarchy, with {counted(len(result.substates), 'substate')}, was used.",
    ]
    if paper:
        sentences.append("Every frame then joined the substate with the nearest centre.")
    elif n_landmarks < n_frames:
        sentences.append("Each other frame joined the substate of the nearest of those.")
    if result.dynamics:
        lag = duration(result.dynamics.generator.window * result.reading.time_step, result.reading.time_unit)
        sentences.append(
            f"Synthetic runs switch between cells at a lag of {lag}, by the kinetic model where it has passage times, "
            "and follow stretches of the real runs in between, with a stationary autoregression within each state."
            if isinstance(result.dynamics.generator, Generator)
            else f"Synthetic runs were checked with a reversible Markov chain between substates at a lag of {lag}, and "
            "a stationary autoregression within each."
        )
    if result.binding:
        synthetic = counted(len(result.binding.synthetic), "synthetic conformer")
        sentences.append(
            f"{result.binding.description} Every frame and {synthetic} "
            "were superposed on that chain. Pairs of Cα (or C4′) atoms with the partner were clashes within "
            f"{result.settings['clash']:g} Å, and contacts from there to {result.settings['binding_cutoff']:g} Å."
        )
        if "score_low" in result.binding.ranking:
            sentences.append(
                "States were ranked by how closely their real frames kept the contact distances of the complex, with a "
                "penalty for overlap; 95% intervals are from resampling blocks of time."
            )
        if "score_low" in result.binding.ranking.columns:
            sentences.append(
                "States were ranked by the mean similarity of their real frames' contact distances to those of the "
                "complex, with a penalty for overlap, and 95% intervals from resampling blocks of time."
            )
    return sentences
