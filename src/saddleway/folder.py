"""A result folder: the saved result, its report, and the files that other programs read."""

import json
from pathlib import Path

from pandas import DataFrame

from saddleway import export, io
from saddleway.atomic import PathLike, new_folder
from saddleway.errors import require
from saddleway.report import write_report
from saddleway.results import Landscape, Pathways, Result
from saddleway.table import write_csv

KIND = "result"
SAVED = "result.npz"
NO_EVENTS = DataFrame({name: [] for name in ("run", "start", "stop", "direction", "route")})


def save(result: Landscape | Pathways, folder: PathLike, *, force: bool = False) -> None:
    """Write a result folder, whole or not at all. With `force` it may replace an earlier result, and nothing else."""
    with new_folder(folder, KIND, force=force) as draft:
        result.save(draft / SAVED)
        (draft / "summary.json").write_text(json.dumps(result.summary(), indent=1) + "\n", "utf-8")
        write_report(result, draft / "report.html")
        for name, table in (({"events": NO_EVENTS} if isinstance(result, Pathways) else {}) | result.tables()).items():
            write_csv(table, draft / f"{name}.csv")
        if isinstance(result, Landscape) and (molecule := result.reading.molecule):
            export.nmd(result, draft / "modes.nmd")
            if result.binding:
                write_csv(result.binding.conformers, draft / "conformers.csv")
                io.write_pdb(draft / "best_conformers.pdb", molecule, result.binding.best_structures)


def load(folder: PathLike) -> Landscape | Pathways:
    """Open a result folder, or the `result.npz` in one. It needs none of the input files, and runs no code."""
    path = Path(folder)
    require(path.exists(), f"{path} does not exist.")
    require(path.is_file() or (path / SAVED).exists(), f"{path} is not a Saddleway result: it has no {SAVED}.")
    result = Result.load(path if path.is_file() else path / SAVED)
    assert isinstance(result, Landscape | Pathways)
    return result
