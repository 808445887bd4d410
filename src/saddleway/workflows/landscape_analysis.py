"""Which motions and substates does a molecule have? (Savol et al. 2011)"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.errors import require
from saddleway.features.nonbonded import NonbondedEnergy
from saddleway.metrics import nearest
from saddleway.modes.qaa import MOST_MODES
from saddleway.notices import Notice
from saddleway.parallel import check_memory
from saddleway.results import Landscape, Pathways
from saddleway.runs import sampled, spaced
from saddleway.scratch import scratch_folder
from saddleway.store import Array
from saddleway.substates import MarkovDiffusion, levels
from saddleway.substates.coherence import energy_coherence
from saddleway.workflows.mode_fitting import PAPERS_SAMPLE, fit_modes
from saddleway.workflows.options import Options, applied, plain
from saddleway.workflows.substate_models import at_level

MOST_ATOMS = 50_000
MOST_LANDMARKS = 2_000_000
COMPUTED_ENERGIES = 10_000
ENERGY_NOTICES = ("tables.energies_read", "tables.computed_energies")


@io.remembers_inputs
def landscape(
    runs: Any,
    *,
    modes: int = 30,
    features: Literal["coordinates", "dihedrals"] = "coordinates",
    level: int | None = None,
    sample: int | Literal["all"] = PAPERS_SAMPLE,
    energy: Any = None,
    energy_column: str | None = None,
    recipe: str = "default",
    seed: int = 0,
    **options: Unpack[Options],
) -> Landscape:
    """Find anharmonic modes and substates, and fit a model that generates new runs.

    Parameters
    ----------
    runs
        Paths, MDAnalysis universes or atom groups, MDTraj trajectories, or arrays of shape (frames, atoms, 3) in Å or
        (frames, features); one, or a list. Or an earlier `Landscape`, to change its `level` or add `energy` without
        fitting the modes again.
    modes
        How many, at most.
    features
        "coordinates" of the Cα (or C4′) atoms, unless `select` names atoms; or backbone "dihedrals".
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
        "default" or "paper".
    seed
        For resampling, and for the check of synthetic runs.
    **options
        `topology`, `select`, `start`, `stop`, `step`, `dt`, `ordered`, `threads`, `scheduler`, `device`.

    Examples
    --------
    >>> from saddleway import example
    >>> result = landscape(**example("ubiquitin"))
    >>> result.coordinates.shape
    (8000, 30)
    """
    require(recipe in ("default", "paper"), f"--recipe is 'default' or 'paper', not {recipe!r}.")
    require(features in ("coordinates", "dihedrals"), f"--features is 'coordinates' or 'dihedrals', not {features!r}.")
    require(energy is not None or energy_column is None, "--energy-column needs the tables of --energy.")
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
        dataset = io.open_runs(runs, "backbone" if features == "dihedrals" else "representative", **reading_options)
        n, width = dataset.reading.n_frames, dataset.shape[0]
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
        energies = (
            (None, ())
            if energy is None
            else _energies(dataset.reading, energy, energy_column, runs, options.get("topology"))
        )
        settings = {"recipe": recipe, "modes": modes, "features": features, "sample": sample, "seed": seed}
        result = _fit(dataset, n_landmarks, plain(settings | dict(reading_options)))
        return _with_energy(at_level(result, result.level if level is None else level), *energies)


def _fit(dataset: io.Dataset, n_landmarks: int, settings: dict[str, Any]) -> Landscape:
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
        (*reading.warnings, *fitted.warnings),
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
