"""Run both analyses on the bundled examples."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import saddleway
from saddleway.atomic import check_folder, new_folder
from saddleway.cli import common


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="gets the folders pathways and landscape"
    )


def run(args: Namespace) -> None:
    again = check_folder(args.output, "demo", force=args.force)
    for name in ("pathways", "landscape") if again else ():
        common.check_output(args.output / name, name, args)
    results: dict[str, Any] = {}
    for name, example in (("pathways", "hairpin"), ("landscape", "ubiquitin")):
        common.say("%s== %s of the %s example", "\n" * bool(results), name, example)
        results[name] = getattr(saddleway, name)(**saddleway.example(example))
        common.show(results[name])
    # In an earlier demo each result is replaced by itself, which keeps whatever the user has put in it.
    with nullcontext(args.output) if again else new_folder(args.output, "demo", force=args.force) as folder:
        for name, result in results.items():
            saddleway.save(result, folder / name, force=args.force)
    summary = {name: result.summary() for name, result in results.items()}
    common.finish(args, summary, *(args.output / name / "report.html" for name in results))
