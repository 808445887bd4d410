"""Write a result's report again."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="HTML", help="where to (default: DIR/report.html, which is replaced)"
    )


def run(args: Namespace) -> None:
    from saddleway.atomic import written_entries

    result, output = common.open_result(args.result), common.beside_result(args, "report.html")
    ours = output.name in written_entries(output.parent)
    saddleway.write_report(result, output, force=args.force or (not args.output and ours))
    common.show(result)
    common.finish(args, result.summary(), output)
