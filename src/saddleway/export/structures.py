"""Frames, representatives and modes, for viewers."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import PathLike, new_file, new_folder
from saddleway.errors import require
from saddleway.features import superpose
from saddleway.modes import Modes
from saddleway.results import Landscape, Pathways
from saddleway.store import Array
from saddleway.table import records, take, write_csv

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
) -> None:
    """Write some rows with every atom of the original files, exactly as they are there.

    The format follows the suffix: XTC, TRR, DCD, NetCDF, PDB or whatever else MDAnalysis writes. Except for PDB, the
    first frame goes beside it as a topology, `NAME.pdb`. `inputs` is as in `saddleway.binding`.
    """
    path, rows = Path(path), np.asarray(rows)
    dataset = io.reopen(result.reading, rows, inputs, analysed=False)
    require(dataset.universe is not None, "The runs were bare coordinates, with no topology to write them with.")
    targets = {path: rows, **({} if path.suffix.lower() == ".pdb" else {path.with_suffix(".pdb"): rows[:1]})}
    sources = {Path(file.path).resolve() for file in (*result.reading.files, result.reading.topology) if file}
    require(
        not sources & {target.resolve() for target in targets}, f"Writing {path} would replace one of the input files."
    )
    size = max(2**20 // len(dataset.universe.atoms), 1)
    with ExitStack() as stack:
        drafts = {stack.enter_context(new_file(target, force=force)): own for target, own in targets.items()}
        for draft, own in drafts.items():
            parts = [part for piece in dataset.pieces(size, np.arange(len(own))) for part in piece.parts]
            io.copy_frames(draft, dataset.universe, parts, result.reading.times(own))


def representatives(result: Landscape | Pathways, folder: PathLike, *, inputs: Any = None, force: bool = False) -> None:
    """Write a PDB file for each state or substate, with `view.pml` to show them in PyMOL and `index.csv`.

    They hold every atom of the polymer, made whole and superposed.
    """
    if isinstance(result, Landscape):
        rows, names = result.substates["row"].to_numpy(), [f"substate_{k}" for k in result.substates["substate"]]
    elif result.kinetics:
        states = take(result.states, result.states["row"] >= 0)
        rows, names = (
            states["row"].to_numpy(),
            [f"{row['graph']}_{row['state']}".removeprefix("both_") for row in records(states)],
        )
    else:
        rows, names = result.network.nodes["row"].to_numpy(), [f"node_{k}" for k in result.network.nodes["node"]]
    dataset = io.reopen(result.reading, rows, inputs, analysed=False)
    assert dataset.selection
    molecule, xyz = dataset.selection.molecule, dataset.take(np.arange(len(rows)))
    fitted = molecule.anchors if molecule.n_residues >= 4 else np.arange(molecule.n_atoms)
    xyz = superpose(xyz, xyz[0, fitted], fitted)
    with new_folder(folder, "set of representatives", force=force) as draft:
        for name, own in zip(names, xyz, strict=True):
            io.write_pdb(draft / f"{name}.pdb", molecule, own[None])
        write_csv(DataFrame({"name": names, **result.reading.origins(rows)}), draft / "index.csv")
        # Only names made here go into the script, never text from the user's files.
        loads = "\n".join(f"load {name}.pdb, state_{name}" for name in names)
        (draft / "view.pml").write_text(
            PYMOL_SCRIPT.format(loads=loads, trace=int(molecule.n_atoms == molecule.n_residues))
        )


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
    with new_file(path, force=force) as draft:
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
    with new_file(path, force=force) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")
