"""A result folder: the saved result, its report, and the files that other programs read."""

import json
import logging
from pathlib import Path

from pandas import DataFrame

from saddleway import export, io
from saddleway.atomic import REPORT_FILE, RESULT_FILE, PathLike, check_folder, new_folder, written_entries
from saddleway.errors import require
from saddleway.notices import Notice
from saddleway.report import write_report
from saddleway.results import Landscape, Pathways, Result
from saddleway.table import write_csv

BINDING, ASSIGNED = "binding", "assigned.csv"
"""Where `binding` and `assign` write by default, inside the result that they start from."""
NO_EVENTS = DataFrame({name: [] for name in ("run", "start", "stop", "direction", "route", "from", "to")})


def save(result: Landscape | Pathways, folder: PathLike, *, force: bool = False) -> None:
    """Write a result folder, whole or not at all.

    With `force` it may replace an earlier result of the same analysis, and nothing else. What `binding` and `assign`
    made from that result and left in their default places goes with it.
    """
    kind = f"{type(result).__name__.lower()} result"
    check_folder(folder, kind, force=force)
    outdated = _derived_files(Path(folder))
    with new_folder(folder, kind, force=force, inputs=result.inputs, outdated=outdated) as draft:
        result.save(draft / RESULT_FILE)
        (draft / "summary.json").write_text(json.dumps(result.summary(), indent=1) + "\n", "utf-8")
        write_report(result, draft / REPORT_FILE)
        for name, table in (({"events": NO_EVENTS} if isinstance(result, Pathways) else {}) | result.tables()).items():
            write_csv(table, draft / f"{name}.csv")
        if isinstance(result, Landscape) and (molecule := result.reading.molecule):
            export.nmd(result, draft / "modes.nmd")
            if result.binding:
                write_csv(result.binding.conformers, draft / "conformers.csv")
                io.write_pdb(draft / "best_conformers.pdb", molecule, result.binding.best_structures)
    for name in dict.fromkeys(Path(file).parts[0] for file in outdated):
        logging.getLogger("saddleway").info("%s", Notice("output.removed", {"path": str(Path(folder, name))}))


def _derived_files(folder: Path) -> list[str]:
    """The relative paths of the files that `binding` and `assign` wrote in a result folder."""
    entries = [] if (folder / BINDING).is_symlink() else written_entries(folder / BINDING)
    derived = [f"{BINDING}/{name}" for name in entries] if {"binding.csv", "projected.csv"} & set(entries) else []
    if (folder / ASSIGNED).is_file():
        with (folder / ASSIGNED).open("rb") as file:
            if file.readline(100).startswith(b"run,frame,file,file_frame,"):
                derived.append(ASSIGNED)
    return derived


def load(folder: PathLike) -> Landscape | Pathways:
    """Open a result folder, or the `result.npz` in one. It needs none of the input files, and runs no code."""
    path = Path(folder)
    require(path.exists(), f"{path} does not exist.")
    require(
        path.is_file() or (path / RESULT_FILE).exists(), f"{path} is not a Saddleway result: it has no {RESULT_FILE}."
    )
    result = Result.load(path if path.is_file() else path / RESULT_FILE)
    assert isinstance(result, Landscape | Pathways)
    return result
