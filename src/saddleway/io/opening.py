"""Open runs: find the topology, the atoms and the timeline, before any frame is analysed."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from saddleway.atomic import protect
from saddleway.errors import require
from saddleway.io.conditions import SharedAtoms, share_atoms
from saddleway.io.dataset import Dataset, Piece, gather
from saddleway.io.ensembles import are_ensembles, use_iterations
from saddleway.io.formats.sources import Source
from saddleway.io.inputs import Inputs, needs_topology, open_inputs
from saddleway.io.molecule.molecule import Molecule
from saddleway.io.molecule.selection import Detail, Selection, choose_atoms
from saddleway.io.provenance import named_files
from saddleway.io.reading import InputFile, Reading
from saddleway.io.tables.as_runs import TableRun
from saddleway.io.tables.columns import table_headings
from saddleway.io.time.sketch import Sketcher, sketch_columns
from saddleway.io.time.timeline import Timeline
from saddleway.notices import Notice
from saddleway.runs import Runs
from saddleway.store import Array
from saddleway.table import counted, listed


class ReadOptions(TypedDict, total=False):
    """Keywords of every function that reads runs."""

    topology: Any
    """A file that names the atoms, unless the runs do so themselves; or a list with one for each run.

    Runs with different topologies are analysed on the atoms that they share.
    """
    select: str | None
    """An MDAnalysis selection. By default, every protein and nucleic acid residue."""
    start: int | str | None
    """A slice of each run, in frames or as times from its beginning such as "10ns". `stop` is exclusive."""
    stop: int | str | None
    step: int | str | None
    dt: float | str | None
    """The time between the files' frames, in ps or as "2ns". It overrides what they store."""
    ordered: bool | None
    """Whether frames follow one another in time. By default the frames decide."""
    columns: str | Sequence[str | int] | None
    """The columns of tables that are the features, by name or by number from 1."""


def open_runs(
    runs: Any,
    detail: Detail,
    like: Molecule | None = None,
    *,
    also: Molecule | None = None,
    **options: Unpack[ReadOptions],
) -> Dataset:
    """Open `runs`, to read the atoms of each residue that `detail` names, or just those of the molecule `like`.

    Ligands are read if they are selected, or are `also` in another molecule.
    """
    unknown = set(options) - set(ReadOptions.__annotations__)
    if unknown:
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    columns = options.get("columns")
    columns = [columns] if isinstance(columns, str) else columns
    inputs = open_inputs(runs, options.get("topology"), columns)
    tables = [source for source in inputs.sources if isinstance(source, TableRun)]
    require(columns is None or tables or inputs.beside, "--columns names columns of tables, and -f gives none.")
    headings = tables[0].headings if tables else table_headings(inputs.beside[0], columns) if columns else None
    table_notes = {str(note): note for table in tables for note in table.notes}.values()
    selection, sources = _select(inputs, options.get("select"), "all" if like else detail, like or also)
    selection = same_atoms(like, selection) if like and selection else selection

    sketch = Sketcher.of(selection.molecule).distances if selection else sketch_columns

    def shapes(files: Array, frames: Array) -> Array:
        return sketch(Piece(gather(sources, files, frames), inputs.kind, selection).read()[0])

    timeline = Timeline(inputs, options.get("dt"), shapes)
    limits, is_ensemble = (options.get("start"), options.get("stop"), options.get("step")), are_ensembles(sources)
    require(not (is_ensemble and any(inputs.continues)), "Weighted ensembles cannot be joined. Leave out --join.")
    picked = timeline.pick(None, None, None) if is_ensemble else timeline.pick(*limits)
    stored = options.get("dt") is None and timeline.dt
    topologies = [
        InputFile.of(one.name, given=k) for k, one in enumerate(inputs.topologies) if one.universe is not None
    ]
    reading = Reading(
        kind=inputs.kind,
        molecule=selection.molecule if selection else None,
        topology=topologies[0] if topologies else None,
        files=tuple(InputFile.of(one.name, len(one), k) for one, k in zip(inputs.sources, inputs.given, strict=True)),
        runs=Runs.of(map(len, picked)),
        file=np.concatenate([run.source for run in picked]),
        frame=np.concatenate([run.frame for run in picked]),
        first=np.array([run.first for run in picked]),
        stride=np.array([run.stride for run in picked]),
        start_time=np.array(
            [
                run.time[0] if stored and run.time is not None else run.first * (timeline.dt or run.stride) / run.stride
                for run in picked
            ]
        ),
        dt=timeline.dt,
        dt_source=timeline.dt_source,
        ordered=True,
        notes=(*(selection.notes if selection else ()), *table_notes, *_few(timeline.notes)),
        warnings=_few(timeline.warnings),
        headings=headings,
        topologies=tuple(topologies[own] for own in inputs.topology_of) if len(topologies) > 1 else (),
        beside=tuple(InputFile.of(str(path)) for path in inputs.beside),
    )
    require(
        len(inputs.beside) in (0, len(inputs.sources), inputs.given[-1] + 1),
        f"-f has {counted(len(inputs.beside), 'table')} beside {counted(len(inputs.sources), 'other file')}. "
        "Give one table for each, in the same order, or tables alone.",
    )
    sources = [replace(source, times=None) for source in sources]  # frees them
    dataset = Dataset(reading, sources, selection, _only_universe(inputs))
    return use_iterations(dataset, *limits) if is_ensemble else dataset


def selected_molecule(runs: Any, select: str, topology: Any = None) -> Molecule | None:
    """The heavy atoms of the runs' first topology that a selection names; None if the runs name no atoms."""
    inputs = open_inputs(runs, topology)
    universe, name, group = inputs.topologies[0]
    return choose_atoms(universe, name, select, group, "heavy", inputs.sources_of(0)).molecule if universe else None


def _few(notices: list[Notice], most: int = 3) -> tuple[Notice, ...]:
    """The first notices of each kind, and a count of the others."""
    kept = []
    for code in dict.fromkeys(notice.code for notice in notices):
        alike = [notice for notice in notices if notice.code == code]
        rest = Notice("reading.more_of_the_kind", {"count": len(alike) - most})
        kept += alike if len(alike) <= most + 1 else [*alike[:most], rest]
    return tuple(kept)


def _select(
    inputs: Inputs, select: str | None, detail: Detail, also: Molecule | None = None
) -> tuple[Selection | None, list[Source]]:
    """The atoms to read, and the sources to read them from. `select` is in the terms of the first topology."""
    universe, name, group = inputs.topologies[0]
    if universe is None:
        require(not select, "--select needs atoms with names, and these runs are bare arrays or tables.")
        return Selection.of_beads(inputs.sources) if inputs.kind == "coordinates" else None, inputs.sources
    selections = [choose_atoms(universe, name, select, group, detail, inputs.sources_of(0), also)]
    if len(inputs.topologies) == 1:
        return selections[0], inputs.sources
    for k, (universe, name, _) in enumerate(inputs.topologies[1:], 1):
        selections.append(choose_atoms(universe, name, None, None, "all", inputs.sources_of(k), selections[0].molecule))
    shared, own = share_atoms(selections, [one.name for one in inputs.topologies])
    return shared, [SharedAtoms.of(one, own[k]) for one, k in zip(inputs.sources, inputs.topology_of, strict=True)]


def _only_universe(inputs: Inputs) -> Any:
    return inputs.topologies[0].universe if len(inputs.topologies) == 1 else None


def read_structure(
    structure: Any, detail: Detail, topology: Any = None, also: Molecule | None = None
) -> tuple[Molecule, Array]:
    """The polymer of a structure, made whole, with shape (models, atoms, 3).

    `topology` serves only if the structure's own format names no atoms. Ligands are read if they are `also` in
    another molecule.
    """
    protect(named_files(structure))
    topology = topology[0] if isinstance(topology, list | tuple) else topology
    inputs = open_inputs(structure, topology if needs_topology(structure) else None)
    selection = _select(inputs, None, detail, also)[0]
    require(selection, f"{inputs.sources[0].name} holds {inputs.kind}, not a structure.")
    assert selection
    return selection.molecule, Piece(inputs.sources, inputs.kind, selection).read()[0]


def reopen(
    reading: Reading,
    rows: Array,
    inputs: Any = None,
    topology: Any = None,
    *,
    analysed: bool,
    select: str | None = None,
) -> Dataset:
    """The given rows of a result, from its original runs: the `analysed` atoms, or else the whole polymer.

    `select` gives other residues in place of the polymer.
    `inputs` is the folder that their files have moved to or, if they were not files, the runs themselves.
    Rows with different topologies give the atoms that they share, and no universe; see `Reading.by_topology`.
    """
    require(reading.kind == "coordinates", f"This needs atoms, and the result was made from bare {reading.kind}.")
    if inputs is None or (isinstance(inputs, str | os.PathLike) and not Path(inputs).is_file()):
        needed, file = np.unique(reading.file[rows], return_inverse=True)
        paths = [reading.files[index].find(inputs) for index in needed]
        if reading.topologies:
            topology = [reading.topologies[index].find(inputs) for index in needed]
        opened = open_inputs(paths, topology or (reading.topology and reading.topology.find(inputs)))
    else:
        opened, file = open_inputs(inputs, topology), reading.file[rows]
        lengths = [len(source) for source in opened.sources]
        require(lengths == [one.n_frames for one in reading.files], "These are not the runs that the result came from.")
        needed, file = np.unique(file, return_inverse=True)
        opened = opened.only(needed)
    chosen = reading.replace(runs=Runs.of([len(rows)]), file=file, frame=reading.frame[rows])
    selection, sources = _select(opened, select, "all", reading.molecule)
    if analysed and selection and reading.molecule:
        selection = same_atoms(reading.molecule, selection)
    return Dataset(chosen, sources, selection, _only_universe(opened))


def same_atoms(molecule: Molecule, selection: Selection) -> Selection:
    """Narrow a selection to the atoms of `molecule`, all of which it must have."""
    return selection.narrowed(molecule, atoms_among(molecule, selection.molecule))


def atoms_among(molecule: Molecule, theirs: Molecule) -> Array:
    """The atom of `theirs` that each atom of `molecule` is."""
    if not (molecule.names.any() and theirs.names.any()):
        atoms = np.arange(theirs.n_atoms) if theirs.n_atoms == molecule.n_atoms else theirs.representatives
        require(len(atoms) == molecule.n_atoms, f"The result has {molecule.n_atoms} atoms and these runs {len(atoms)}.")
        return atoms
    # A part of a chain may fit the sequence in several places, so try the same labels first.
    labelled = np.flatnonzero(np.isin(theirs.full_labels(), molecule.full_labels()))
    among = labelled if len(labelled) == molecule.n_residues else None
    ours, atoms = molecule.match_atoms(theirs, among)
    lacking = listed([molecule.labels[k] for k in np.unique(np.delete(molecule.residue_of, ours))])
    require(
        not lacking and molecule.match(theirs, among)[2] >= molecule.n_residues / 2,
        f"These runs are not of the result's molecule: they lack atoms of {lacking or 'it'}.",
    )
    return atoms
