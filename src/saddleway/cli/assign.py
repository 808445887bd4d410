"""Place new frames on a saved graph or landscape, and flag those unlike any seen."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="CSV", help="a row for each frame (default: DIR/assigned.csv)"
    )
    parser.add_argument("--features", metavar="FILE.py:FUNCTION", help="your function, if the result was made with one")
    common.add_runs(parser, required=True)


def run(args: Namespace) -> None:
    from saddleway.atomic import check_file
    from saddleway.report.wording.assignment import novel_frames

    result, output = common.open_result(args.result), common.beside_result(args, "assigned.csv")
    check_file(output, force=args.force)
    table = saddleway.assign(result, common.runs_of(args), features=args.features, **common.reading_options(args))
    novel = int(table["novel"].sum())
    saddleway.export.write_csv(table, output, force=args.force)
    common.say("%s", novel_frames(novel, len(table)))
    common.finish(args, {"n_frames": len(table), "n_novel": novel}, output)
