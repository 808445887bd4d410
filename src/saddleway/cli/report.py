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
    result, output = common.open_result(args.result), args.output or args.result / "report.html"
    saddleway.write_report(result, output, force=args.force or not args.output)
    common.show(result)
    common.finish(args, result.summary(), output)
