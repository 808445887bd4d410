"""Frames, representatives and modes, for viewers."""

import logging
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import Input, PathLike, check_file, new_file, new_folder
from saddleway.errors import SaddlewayError, require
from saddleway.features import superpose
from saddleway.modes import Modes
from saddleway.notices import Notice
from saddleway.results import Landscape, Pathways
from saddleway.store import Array
from saddleway.table import records, take, write_csv

log = logging.getLogger("saddleway")

PYMOL_SCRIPT = """\
# In this folder, run: pymol view.pml
{loads}
hide everything
set cartoon_trace_atoms, {trace}
show cartoon
spectrum resi, blue_white_red
set grid_mode, 1
orient
"""


def trajectory(
    result: Landscape | Pathways, rows: Array, path: PathLike, *, inputs: Any = None, force: bool = False
) -> list[Path]:
    """Write some rows with every atom of the original files, exactly as they are there, and with their times.

    The format follows the suffix: XTC, TRR, DCD, NetCDF, PDB, GRO or XYZ; for one frame, also CRD, PQR and the
    like. `inputs` is as in `saddleway.binding`.

    Returns
    -------
    list of Path
        The files written. Except for PDB, the first frame goes beside `path` as a topology, `NAME.pdb`. DCD holds only
        evenly spaced times, so other times go to `NAME.times.csv`. Rows with different topologies go to a file
        for each, such as `NAME.wt.xtc` and `NAME.mutant.xtc`.
    """
    path, rows = Path(path), np.asarray(rows)
    require(len(rows), "There are no such frames, so there is nothing to write.")
    groups = result.reading.by_topology(rows)
    if len(groups) > 1:
        return _trajectory_for_each(result, rows, groups, path, inputs, force)
    times = result.reading.times(rows)
    protected: list[Input] = [*result.inputs, *io.named_files(inputs)]
    check_file(path, force=force, inputs=protected)
    file_format = io.format_of(path, len(rows))
    topology, timetable = path.with_suffix(".pdb"), path.with_suffix(".times.csv")
    frames_of = {path: rows} if file_format == "PDB" else {path: rows, topology: rows[:1]}
    uneven = file_format == "DCD" and not io.evenly_spaced(times)
    outdated = file_format == "DCD" and path.exists() and timetable.exists()
    targets = [*frames_of, timetable] if uneven or outdated else list(frames_of)
    for side_file in targets[1:]:
        _check_side_file(side_file, path, protected, force)

    dataset = io.reopen(result.reading, rows, inputs, analysed=False)
    require(dataset.universe is not None, "The runs were bare coordinates, with no topology to write them with.")
    size = max(2**20 // len(dataset.universe.atoms), 1)
    with ExitStack() as stack:
        for target in targets:
            draft = stack.enter_context(new_file(target, force=force, inputs=protected))
            if target in frames_of:
                own = frames_of[target]
                parts = [part for piece in dataset.pieces(size, np.arange(len(own))) for part in piece.parts]
                io.copy_frames(draft, dataset.universe, parts, times[: len(own)])
            else:
                write_csv(DataFrame({f"time_{result.reading.time_unit}": times, **result.reading.origins(rows)}), draft)
    if uneven:
        log.warning("%s", Notice("output.uneven_dcd", {"path": str(path), "table": str(timetable)}))
    if not result.reading.dt:
        log.info("%s", Notice("output.no_times", {"path": str(path)}))
    return targets


def _trajectory_for_each(
    result: Landscape | Pathways, rows: Array, groups: list[tuple[Any, Array]], path: Path, inputs: Any, force: bool
) -> list[Path]:
    """A file for each topology, named after it or, if names are alike, numbered in the order that they were given."""
    stems = {topology.given: Path(topology.name).stem for topology in result.reading.topologies}
    are_distinct = len(set(stems.values())) == len(stems)
    names = [stems[topology.given] if are_distinct else topology.given + 1 for topology, _ in groups]
    paths = [path.with_suffix(f".{name}{path.suffix}") for name in names]
    for own in paths:
        check_file(own, force=force, inputs=result.inputs)
    log.warning("%s", Notice("conditions.written_apart", {"files": [own.name for own in paths]}))
    return [
        written
        for own, (_, places) in zip(paths, groups, strict=True)
        for written in trajectory(result, rows[places], own, inputs=inputs, force=force)
    ]


def _check_side_file(side_file: Path, path: Path, protected: list[Input], force: bool) -> None:
    """The user did not name a side file, so `force` replaces only one that an earlier export wrote."""
    try:
        target = check_file(side_file, force=True, inputs=protected)
    except SaddlewayError as error:
        raise SaddlewayError(f"{path} needs a file beside it, but {error}") from error
    if not target.exists():
        return
    with target.open(errors="replace") as file:
        opening = file.read(400)
    require(
        path.exists() or io.PDB_TITLE in opening or opening.startswith("time_"),
        f"{side_file} would be written beside {path}, but it exists and is not from an export. Choose another -o.",
    )
    require(force, f"{side_file}, which goes beside {path}, exists. Choose another -o, or replace it with --force.")


def representatives(result: Landscape | Pathways, folder: PathLike, *, inputs: Any = None, force: bool = False) -> None:
    """Write a PDB file for each state and substate, with `view.pml` to show them in PyMOL and `index.csv`.

    They hold every atom of the polymer, made whole and superposed.
    """
    if isinstance(result, Landscape):
        rows, names = result.substates["row"].to_numpy(), [f"substate_{k}" for k in result.substates["substate"]]
        if result.metastable:
            rows, names = np.r_[result.metastable.typical_rows[:, 0], rows], [*result.metastable.names, *names]
    elif result.kinetics:
        states = take(result.states, result.states["row"] >= 0)
        rows, names = (
            states["row"].to_numpy(),
            [f"{row['graph']}_{row['state']}".removeprefix("both_") for row in records(states)],
        )
    else:
        rows, names = result.network.nodes["row"].to_numpy(), [f"node_{k}" for k in result.network.nodes["node"]]
    structures, stems = _superposed(result.reading, rows, inputs), _file_stems(names)
    with new_folder(folder, "set of representatives", force=force, inputs=result.inputs) as draft:
        for stem, (molecule, xyz) in zip(stems, structures, strict=True):
            io.write_pdb(draft / f"{stem}.pdb", molecule, xyz[None])
        write_csv(DataFrame({"name": names, **result.reading.origins(rows)}), draft / "index.csv")
        loads = "\n".join(f"load {stem}.pdb, state_{stem}" for stem in stems)
        (draft / "view.pml").write_text(
            PYMOL_SCRIPT.format(loads=loads, trace=int(molecule.n_atoms == molecule.n_residues))
        )


def _file_stems(names: list[str]) -> list[str]:
    """The names in letters, digits and underscores, so that a user's name for a state is no path and no command."""
    stems = [re.sub(r"\W", "_", name, flags=re.ASCII)[:60] for name in names]
    folded = [stem.lower() for stem in stems]
    return [f"{stem}_{k}" if folded.count(folded[k]) > 1 else stem for k, stem in enumerate(stems)]


def _superposed(reading: io.Reading, rows: Array, inputs: Any) -> list[tuple[io.Molecule, Array]]:
    """The polymer of each row with its own topology's atoms, superposed on the residues that all of them have."""
    structures: dict[int, tuple[io.Molecule, Array]] = {}
    reference = None
    for _, places in reading.by_topology(rows):
        dataset = io.reopen(reading, rows[places], inputs, analysed=False)
        assert dataset.selection and reading.molecule
        molecule, xyz = dataset.selection.molecule, dataset.take(np.arange(len(places)))
        shared = reading.molecule if reading.topologies else molecule
        fitted = shared.polymer_atoms
        fitted = np.intersect1d(shared.representatives, fitted) if shared.n_residues >= 4 else fitted
        fitted = io.atoms_among(shared, molecule)[fitted] if reading.topologies else fitted
        reference = xyz[0, fitted] if reference is None else reference
        structures |= {
            place: (molecule, own) for place, own in zip(places, superpose(xyz, reference, fitted), strict=True)
        }
    return [structures[place] for place in range(len(rows))]


def _motions(result: Landscape) -> tuple[io.Molecule, Array, Array]:
    require(isinstance(result, Landscape), "Modes belong to the result of landscape, not of pathways.")
    molecule, space = result.reading.molecule, result.space
    require(space.motions is not None, "This landscape has features, not atoms that could move.")
    assert molecule and space.mean_structure is not None and space.motions is not None
    return molecule, space.mean_structure, space.motions


def mode_movie(result: Landscape, mode: int, path: PathLike, *, n_frames: int = 40, force: bool = False) -> None:
    """Write a multi-model PDB file that swings along one mode, counted from 1, over the range of the real frames."""
    molecule = _motions(result)[0]
    require(1 <= mode <= len(result.modes), f"There is no mode {mode}: they count from 1 to {len(result.modes)}.")
    low, high = np.quantile(result.coordinates[:, mode - 1], [0.001, 0.999])
    w = np.zeros((n_frames, len(result.modes)))
    w[:, mode - 1] = low + (high - low) * np.sin(np.pi * np.arange(n_frames) / n_frames) ** 2
    require(Path(path).suffix.lower() == ".pdb", f"A mode's movie is a PDB file, so {path} should end in .pdb.")
    with new_file(path, force=force, inputs=result.inputs) as draft:
        io.write_pdb(draft, molecule, result.space.structures(w))


def nmd(result: Landscape, path: PathLike, modes: Modes | None = None, *, force: bool = False) -> None:
    """Write the modes for VMD and ProDy; or other `modes` of the same space, such as time-lagged ones."""
    molecule, mean, motions = _motions(result)
    motions = motions if modes is None else motions @ result.space.modes.unmixing @ modes.vectors

    def words(values: Array, blank: str) -> str:
        return " ".join("_".join(str(value).split()) or blank for value in values.tolist())

    def numbers(values: Array, digits: int) -> str:
        return " ".join(f"{value:.{digits}f}" for value in values.ravel().tolist())

    of_atom, amplitudes = molecule.residue_of, np.linalg.norm(motions, axis=0)
    lines = [
        "name anharmonic_modes",
        f"atomnames {words(molecule.atom_names, 'X')}",
        f"resnames {words(molecule.names[of_atom], 'UNK')}",
        f"resids {words(molecule.numbers[of_atom], '0')}",
        f"chainids {words(molecule.chain_letters()[of_atom], 'A')}",
        f"coordinates {numbers(mean, 3)}",
        *(f"mode {k + 1} {size:.6g} {numbers(motions[:, k] / size, 6)}" for k, size in enumerate(amplitudes)),
    ]
    with new_file(path, force=force, inputs=result.inputs) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")
