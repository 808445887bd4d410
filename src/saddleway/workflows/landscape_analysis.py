"""Which states and motions does a molecule have, and how fast does it move between them?"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.errors import require
from saddleway.features import InMemory
from saddleway.features.nonbonded import NonbondedEnergy
from saddleway.kinetics import MarkovStateModel, can_model
from saddleway.metrics import nearest
from saddleway.modes.qaa import MOST_MODES
from saddleway.notices import Notice
from saddleway.parallel import check_memory
from saddleway.results import Landscape, Pathways, States
from saddleway.runs import sampled, spaced
from saddleway.scratch import scratch_folder
from saddleway.store import Array
from saddleway.substates import MarkovDiffusion, levels
from saddleway.substates.coherence import energy_coherence
from saddleway.workflows.featurizing import FeatureChoice, Wanted
from saddleway.workflows.metastable import find_states, lag_in_frames, model_warnings
from saddleway.workflows.mode_fitting import PAPERS_SAMPLE, fit_modes
from saddleway.workflows.options import Options, applied, plain
from saddleway.workflows.substate_models import at_level

MOST_ATOMS = 50_000
MOST_LANDMARKS = 2_000_000
OF_MODES = ("", "coordinates", "dihedrals")
"""The choices of features that also hold without a kinetic model."""
COMPUTED_ENERGIES = 10_000
ENERGY_NOTICES = ("tables.energies_read", "tables.computed_energies")


@io.remembers_inputs
def landscape(
    runs: Any,
    *,
    lag: float | str | None = None,
    states: int | None = None,
    modes: int = 30,
    features: Wanted = None,
    level: int | None = None,
    sample: int | Literal["all"] = PAPERS_SAMPLE,
    energy: Any = None,
    energy_column: str | None = None,
    recipe: str = "default",
    seed: int = 0,
    **options: Unpack[Options],
) -> Landscape:
    """Find the metastable states and their kinetics, the anharmonic modes and substates, and a model for new runs.

    Parameters
    ----------
    runs
        Paths, MDAnalysis universes or atom groups, MDTraj trajectories, or arrays of shape (frames, atoms, 3) in Å or
        (frames, features); one, or a list. Or an earlier `Landscape`, to change its `level` or add `energy` without
        fitting the modes again.
    lag
        Of the kinetic model: a number of analysed frames, or a time such as "2ns". By default the data choose.
    states
        How many metastable states. By default, as many as free-energy barriers divide.
    modes
        How many, at most.
    features
        What the states are found from: one or more of "contacts", "distances", "dihedrals" (of the backbone),
        "sidechains", "torsions" (both) and "coordinates"; or a function from a block of frames to named columns. By
        default, dihedrals and distances. The modes are of Cα (or C4′) coordinates, unless this is "dihedrals" alone.
    level
        Of the hierarchy, from 0 for the finest. By default, the one that best predicts held-out frames.
    sample
        The hierarchy is built on this many evenly spaced frames, or on "all". Others join their nearest.
    energy
        For each file, a table, an engine's log or an array with a value per frame; or "openmm" to compute
        electrostatic plus van der Waals energy from all-atom runs.
    energy_column
        The name or number of the tables' column, if that is unclear.
    recipe
        "default", or "paper" for Savol et al. (2011) as published, which has no metastable states.
    seed
        For resampling, and for the check of synthetic runs.
    **options
        `topology`, `select`, `columns`, `start`, `stop`, `step`, `dt`, `ordered`, `threads`, `scheduler`, `device`.

    Examples
    --------
    >>> from saddleway import example
    >>> result = landscape(**example("ubiquitin"))
    >>> result.coordinates.shape
    (8000, 30)
    """
    require(recipe in ("default", "paper"), f"--recipe is 'default' or 'paper', not {recipe!r}.")
    choice = FeatureChoice.of(features)
    require(energy is not None or energy_column is None, "--energy-column needs the tables of --energy.")
    fits_states = recipe == "default" and not isinstance(runs, Landscape)
    require(fits_states or (lag is None and states is None), "--lag and --states need runs and the default recipe.")
    require(fits_states or str(choice) in OF_MODES, f"--features {choice} needs runs and the default recipe.")
    require(1 <= modes <= MOST_MODES, f"--modes must be from 1 to {MOST_MODES}, not {modes}.")
    require(
        sample == "all" or (isinstance(sample, int) and sample >= 20),
        f"--sample is 'all' or at least 20, not {sample}.",
    )
    with applied(options) as reading_options, ExitStack() as scratch:
        require(not isinstance(runs, Pathways), "This needs the result of landscape, not of pathways.")
        if isinstance(runs, Landscape):
            energies = (runs.energy, ()) if energy is None else _energies(runs.reading, energy, energy_column)
            return _with_energy(runs if level is None or level == runs.level else at_level(runs, level), *energies)
        detail = "backbone" if str(choice) == "dihedrals" else choice.detail if fits_states else "representative"
        dataset = io.open_runs(runs, detail, **reading_options)
        if dataset.reading.kind != "coordinates" and str(choice) == "coordinates":
            choice = FeatureChoice()
        choice.check(dataset.reading)
        estimator = MarkovStateModel(lag=lag_in_frames(lag, dataset.reading), n_states=states, seed=seed)
        n, width = dataset.reading.n_frames, dataset.representative_part().shape[0]
        require(
            dataset.reading.kind != "contacts",
            "Modes need coordinates or real features; for contact maps use pathways.",
        )
        require(width <= MOST_ATOMS, f"Modes take up to {MOST_ATOMS:,} atoms or features, not {width:,}. Use --select.")
        n_landmarks = n if sample == "all" else min(sample, n)
        require(n_landmarks <= MOST_LANDMARKS, f"The hierarchy takes up to {MOST_LANDMARKS:,} frames. Lower --sample.")
        check_memory(
            n * (5 * modes + 80) + 3000 * n_landmarks,
            f"{n:,} frames",
            "Use --step, fewer --modes or a smaller --sample.",
        )
        dataset, _ = io.survey(dataset, ordered=options.get("ordered"), scratch=scratch)
        metastable, dataset = _metastable(dataset, choice, estimator) if fits_states else (None, dataset)
        dataset = dataset.representative_part()
        energies = (
            (None, ())
            if energy is None
            else _energies(dataset.reading, energy, energy_column, runs, options.get("topology"))
        )
        settings = {
            "recipe": recipe,
            "modes": modes,
            "features": str(choice) or "default",
            "sample": sample,
            "seed": seed,
        }
        settings |= {"lag": lag or "chosen", "states": states or "chosen"} if fits_states else {}
        result = _fit(dataset, metastable, n_landmarks, plain(settings | dict(reading_options)))
        return _with_energy(at_level(result, result.level if level is None else level), *energies)


def _metastable(
    dataset: io.Dataset, choice: FeatureChoice, estimator: MarkovStateModel
) -> tuple[States | None, io.Dataset]:
    if dataset.reading.ordered and can_model(dataset.reading.runs):
        features, dataset = choice.apply(dataset)
        molecule, of_atoms = dataset.reading.molecule, not isinstance(features.source, InMemory)
        return find_states(features, molecule if of_atoms else None, estimator).replace(molecule=molecule), dataset
    require(
        estimator.lag is None and estimator.n_states is None,
        "--lag and --states need longer runs, whose frames follow one another in time.",
    )
    require(str(choice) in OF_MODES, f"--features {choice} needs longer runs, whose frames follow one another in time.")
    return None, dataset


def _fit(dataset: io.Dataset, metastable: States | None, n_landmarks: int, settings: dict[str, Any]) -> Landscape:
    """Everything that holds for all levels of the hierarchy."""
    reading, paper = dataset.reading, settings["recipe"] == "paper"
    fitted = fit_modes(
        dataset, settings["modes"], dihedrals=settings["features"] == "dihedrals", paper=paper, seed=settings["seed"]
    )
    w, landmarks = fitted.coordinates, spaced(reading.n_frames, n_landmarks)
    points = sampled(w, n_landmarks)
    hierarchy = MarkovDiffusion().fit(points)
    scores, errors = levels.held_out_scores(points, hierarchy)
    table = {
        "level": np.arange(len(scores)),
        "substates": hierarchy.sizes,
        "held_out_score": scores,
        "score_error": errors,
    }
    level = levels.best_level(scores, errors)
    if paper and reading.ordered:
        table["within_reach"] = levels.reach_scores(points, hierarchy, w, reading.runs)
        level = max(levels.papers_level(np.asarray(table["within_reach"])), levels.finest_usable(hierarchy))
    return Landscape(
        settings,
        (*reading.warnings, *(model_warnings(metastable.model, reading) if metastable else ()), *fitted.warnings),
        reading,
        fitted.space,
        w,
        fitted.table,
        fitted.variance_covered,
        fitted.residues,
        fitted.rmsd,
        hierarchy,
        landmarks,
        landmarks.astype(np.int32) if points is w else nearest(w, points)[0][:, 0],
        DataFrame(table),
        level,
        np.zeros(0, np.int16),
        DataFrame({}),
        metastable=metastable,
    )


def _energies(
    reading: io.Reading, energy: Any, column: str | None, runs: Any = None, topology: Any = None
) -> tuple[Array, tuple[Notice, ...]]:
    if not (isinstance(energy, str) and energy == "openmm"):
        return io.read_energies(energy, reading, column)
    rows, energies = spaced(reading.n_frames, COMPUTED_ENERGIES), np.full(reading.n_frames, np.nan)
    dataset = io.reopen(
        reading, rows, None if all(file.size for file in reading.files) else runs, topology, analysed=False
    )
    assert dataset.selection
    with scratch_folder() as folder:
        io.write_pdb(path := Path(folder, "molecule.pdb"), dataset.selection.molecule, dataset.take(np.zeros(1, int)))
        compute = NonbondedEnergy.of_pdb(path)
    energies[rows] = dataset.collect(compute, "Energies")
    return energies, (Notice("tables.computed_energies", {"found": len(rows), "frames": reading.n_frames}),)


def _with_energy(result: Landscape, energy: Array | None, notices: tuple[Notice, ...]) -> Landscape:
    if energy is None:
        return result
    known, n = np.isfinite(energy), len(result.substates)
    require(known.any(), "No frame has an energy.")
    with np.errstate(invalid="ignore"):
        means = np.bincount(result.labels[known], energy[known], n) / np.bincount(result.labels[known], minlength=n)
    space, seed = result.space, result.settings["seed"]
    # New energies replace the old ones, and so do the notices of where they came from.
    notes = [note for note in result.reading.notes if not (notices and getattr(note, "code", "") in ENERGY_NOTICES)]
    return result.replace(
        reading=result.reading.replace(notes=(*notes, *notices)),
        energy=energy,
        substates=result.substates.assign(energy=means),
        coherence=energy_coherence(
            energy, result.labels, result.coordinates, space.modes.vectors, result.reading.runs, seed
        ),
    )
