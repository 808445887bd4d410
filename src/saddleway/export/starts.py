"""Frames for a simulator to start from."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import PathLike, new_folder
from saddleway.io.molecule.system import whole_system
from saddleway.notices import Notice
from saddleway.results import Landscape, Pathways
from saddleway.table import write_csv

log = logging.getLogger("saddleway")


def restarts(
    result: Landscape | Pathways, chosen: DataFrame, folder: PathLike, *, inputs: Any = None, force: bool = False
) -> None:
    """Write the table of `saddleway.restarts` as `frames.csv`, and each frame as `restartNN.pdb` and `restartNN.gro`.

    They hold the box and every atom of the original files, in order, with each molecule whole. Runs that have no
    topology give the table alone. `inputs` is as in `saddleway.binding`.
    """
    reading, protected = result.reading, [*result.inputs, *io.named_files(inputs)]
    with new_folder(folder, "set of restarts", force=force, inputs=protected) as draft:
        if not (reading.kind == "coordinates" and reading.molecule and reading.molecule.names.any()):
            write_csv(chosen, draft / "frames.csv")
            log.info("%s", Notice("restarts.table_alone"))
            return
        rows, digits = chosen["row"].to_numpy(), max(len(str(chosen["restart"].max())), 2)
        names = [f"restart{number:0{digits}}" for number in chosen["restart"]]
        for _, places in reading.by_topology(rows):
            dataset = io.reopen(reading, rows[places], inputs, analysed=False)
            _write_frames(dataset, [draft / names[place] for place in places])
        write_csv(chosen.assign(structure=[f"{name}.pdb" for name in names]), draft / "frames.csv")


def _write_frames(dataset: io.Dataset, stems: list[Path]) -> None:
    """Each row of a dataset that has one topology, as a PDB and a GRO file."""
    universe = dataset.universe
    for stem, piece in zip(stems, dataset.pieces(1), strict=True):
        xyz, boxes = piece.parts[0].read(universe.atoms.ix)
        if not np.any(piece.load().stale_box):
            xyz = whole_system(universe, dataset.selection, xyz[0], boxes[0])[None]
        for suffix in (".pdb", ".gro"):
            io.write_atoms(stem.with_suffix(suffix), universe, [(xyz, boxes, np.zeros(1))])
    if dataset.selection and len(universe.atoms) == dataset.selection.molecule.n_atoms:
        log.info("%s", Notice("restarts.no_solvent", {"n_atoms": len(universe.atoms)}))
