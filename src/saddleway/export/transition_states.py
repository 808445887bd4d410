"""Frames from the transition-state ensemble of each route."""

from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import PathLike, new_folder
from saddleway.errors import require
from saddleway.results import Pathways
from saddleway.table import write_csv


def transition_states(result: Pathways, n: int, folder: PathLike, *, inputs: Any = None, force: bool = False) -> None:
    """Write `n` transition states as PDB files with every atom of the original files, and `frames.csv`.

    The routes take turns, each giving its frame with the committor nearest to one half. Fewer are written if the
    ensembles hold fewer. If the runs were bare arrays there is only the table. `inputs` is as in `saddleway.binding`.
    """
    require(isinstance(result, Pathways), "Transition states belong to the result of pathways, not of landscape.")
    require(n >= 1, f"--transition-states must be at least 1, not {n}.")
    result.transition_state_rows(0)  # refuses a result that has none
    assert result.ensembles and result.committor is not None
    route, rank = result.ensembles.extents.locate(np.arange(len(result.ensembles.rows)))
    chosen = np.sort(np.argsort(rank, kind="stable")[:n])
    rows, route, rank = result.ensembles.rows[chosen], route[chosen], rank[chosen]
    table = DataFrame({"route": route, "committor": result.committor[rows], **result.reading.origins(rows)})

    reading, times = result.reading, result.reading.times(rows)
    has_atoms = reading.kind == "coordinates" and reading.topology is not None
    names = [f"route{own}_{number}.pdb" for own, number in zip(route, rank, strict=True)]
    with new_folder(folder, "set of transition states", force=force, inputs=result.inputs) as draft:
        for _, places in reading.by_topology(rows) if has_atoms else ():
            dataset = io.reopen(reading, rows[places], inputs, analysed=False)
            for k, piece in zip(places, dataset.pieces(1), strict=True):
                io.copy_frames(draft / names[k], dataset.universe, piece.parts, times[k : k + 1])
        if has_atoms:
            table.insert(0, "structure", names)
        write_csv(table, draft / "frames.csv")
