"""Frames for a simulator to start from."""

import logging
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
        dataset = io.reopen(reading, chosen["row"].to_numpy(), inputs, analysed=False)
        universe, digits = dataset.universe, max(len(str(chosen["restart"].max())), 2)
        names = [f"restart{number:0{digits}}" for number in chosen["restart"]]
        for name, piece in zip(names, dataset.pieces(1), strict=True):
            xyz, boxes = piece.parts[0].read(universe.atoms.ix)
            if not np.any(piece.load().stale_box):
                xyz = whole_system(universe, dataset.selection, xyz[0], boxes[0])[None]
            for suffix in (".pdb", ".gro"):
                io.write_atoms(draft / f"{name}{suffix}", universe, [(xyz, boxes, np.zeros(1))])
        write_csv(chosen.assign(structure=[f"{name}.pdb" for name in names]), draft / "frames.csv")
    assert dataset.selection
    if len(universe.atoms) == dataset.selection.molecule.n_atoms:
        log.info("%s", Notice("restarts.no_solvent", {"n_atoms": len(universe.atoms)}))
