"""Flags and output that several commands share."""

import json
import logging
import sys
from argparse import Action, ArgumentParser, Namespace
from itertools import pairwise
from pathlib import Path
from typing import Any

import saddleway
from saddleway.errors import require

say = logging.getLogger("saddleway").info


class _NoteTopology(Action):
    """Keep each -s with the number of -f that came before it."""

    def __call__(self, parser: ArgumentParser, args: Namespace, path: Any, flag: str | None = None) -> None:
        args.topology = [*(args.topology or []), (path, len(args.runs or []))]


WEIGHT_FLAGS = ("weights", "weight_column", "log_weights", "bias", "temperature")


def add_runs(parser: ArgumentParser, *, required: bool = False) -> None:
    """The flags that say what to read, and where to compute."""
    runs = parser.add_argument_group("runs")
    runs.add_argument(
        "-f",
        "--runs",
        nargs="+",
        action="append",
        required=required,
        type=Path,
        metavar="RUN",
        help="trajectories, tables (COLVAR, xvg, CSV) or .npy arrays; each file is an independent run",
    )
    runs.add_argument(
        "-s",
        "--topology",
        type=Path,
        action=_NoteTopology,
        metavar="TOP",
        help="PDB, GRO, PSF, PRMTOP, TPR, mmCIF, …; with several, each serves the -f after it",
    )
    runs.add_argument("--join", action="store_true", help="the files after each -f are consecutive parts of one run")
    runs.add_argument(
        "--select", metavar="SELECTION", help="in MDAnalysis's language (default: all protein and nucleic acid)"
    )
    runs.add_argument(
        "--columns", nargs="+", metavar="NAME", help="the tables' features (default: all but time, bias and weights)"
    )
    runs.add_argument("--start", help="first frame of each run, or a time from its beginning such as 10ns")
    runs.add_argument("--stop", help="frame or time to stop before")
    runs.add_argument("--step", help="use every so many frames, or a time such as 100ps")
    runs.add_argument("--dt", help="time between the files' frames, in ps or as 2ns (default: as stored)")
    order = runs.add_mutually_exclusive_group()
    order.add_argument(
        "--ordered",
        action="store_const",
        const=True,
        help="frames follow one another in time (default: the frames decide)",
    )
    order.add_argument("--unordered", action="store_const", const=False, dest="ordered", help="they do not")
    where = parser.add_argument_group("large jobs")
    where.add_argument("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")
    where.add_argument("--device", choices=("cpu", "cuda"), help="use a GPU for neighbours, density and fourth moments")


def add_weights(parser: ArgumentParser) -> None:
    """The flags that undo a bias."""
    biased = parser.add_argument_group("biased sampling")
    biased.add_argument(
        "--weights", nargs="+", type=Path, metavar="FILE", help="a table or .npy of weights or a bias, for each file"
    )
    biased.add_argument("--weight-column", metavar="NAME", help="the tables' column, by name or number")
    biased.add_argument(
        "--log-weights", action="store_const", const=True, help="the values are logarithms, whatever their name"
    )
    biased.add_argument("--bias", nargs="+", metavar="COLUMN", help="the tables' bias potential; several are added")
    biased.add_argument("--temperature", type=float, metavar="K", help="of the runs, for --bias")


def add_result(parser: ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="DIR", help="a result folder")


def add_features(group: Any, default: str) -> None:
    kinds = "contacts, distances, dihedrals, sidechains, torsions (both), coordinates; or FILE.py:FUNCTION"
    group.add_argument("--features", nargs="+", metavar="KIND", help=f"{kinds} (default: {default})")


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=natural, default=0, help="for everything random (default: 0)")


def natural(text: str) -> int:
    if int(text) < 0:
        raise ValueError
    return int(text)


def runs_of(args: Namespace) -> list[Any]:
    """The files of -f, as the Python API takes them."""
    require(args.runs, "Give the runs with -f.")
    return (
        [saddleway.Parts(*files) for files in args.runs]
        if args.join
        else [file for files in args.runs for file in files]
    )


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Keywords for those of the flags that were given."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def reading_options(args: Namespace) -> dict[str, Any]:
    topology = {"topology": _topology(args)} if args.topology else {}
    return topology | given(args, "select", "columns", "start", "stop", "step", "dt", "ordered")


def _topology(args: Namespace) -> Path | list[Path]:
    """The only -s, or else one for each of `runs_of`."""
    if len({path for path, _ in args.topology}) == 1:
        return args.topology[0][0]
    served = list(pairwise([*(before for _, before in args.topology), len(args.runs or [])]))
    require(
        served[0][0] == 0 and all(start < stop for start, stop in served),
        "With several topologies, each serves the -f after it: -s wt.pdb -f wt.xtc -s mutant.pdb -f mutant.xtc.",
    )
    counts = [sum(1 if args.join else len(files) for files in args.runs[start:stop]) for start, stop in served]
    return [path for (path, _), count in zip(args.topology, counts, strict=True) for _ in range(count)]


def check_output(folder: Path, analysis: str, args: Namespace) -> None:
    """Refuse the folder for a result of "pathways" or "landscape" before the work, not after it."""
    from saddleway.atomic import check_folder

    check_folder(folder, f"{analysis} result", force=args.force)


def open_result(folder: Path) -> Any:
    """Load a result, protect its input files, and say what it was made from."""
    from saddleway.atomic import protect

    result = saddleway.load(folder)
    protect(result.inputs)
    say("%s: %s", folder, " ".join(result.reading.lines[:2]))
    return result


def beside_result(args: Namespace, name: str) -> Path:
    """The path given with -o, or else `name` in the result's folder."""
    folder = args.result.parent if args.result.is_file() else args.result
    return args.output or folder / name


def show(result: Any) -> None:
    """Print a result's findings and warnings."""
    say("\n".join(["", *result.findings()]))
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)


def finish(args: Namespace, summary: Any, *written: Path) -> None:
    for path in written:
        say("Wrote %s", path)
    if args.json:
        print(json.dumps(summary, indent=1))


def deliver(result: Any, folder: Path, args: Namespace) -> None:
    """Save a result and tell the user."""
    saddleway.save(result, folder, force=args.force)
    show(result)
    finish(args, result.summary() if args.json else None, folder / "report.html")
