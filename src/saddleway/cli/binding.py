"""Count the contacts that a landscape's conformers would make in a complex, and project structures on it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common
from saddleway.errors import require


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument("--complex", type=Path, metavar="STRUCTURE", help="the molecule bound to its partner")
    parser.add_argument(
        "--project",
        nargs="+",
        type=Path,
        default=[],
        metavar="STRUCTURE",
        help="experimental structures to show on the landscape",
    )
    parser.add_argument("-o", "--output", type=Path, metavar="OUT", help="the result folder (default: DIR/binding)")
    parser.add_argument("--chain", help="the molecule's chain in the complex (default: matched by sequence)")
    parser.add_argument("--partner", nargs="+", metavar="CHAIN", help="the partner's chains (default: all others)")
    parser.add_argument("--cutoff", type=float, metavar="Å", help="for Cα contacts (default: 7.3)")
    parser.add_argument("--clash", type=float, metavar="Å", help="nearer Cα pairs are clashes (default: 4.0)")
    parser.add_argument("--synthetic", type=int, metavar="N", help="synthetic conformers to add (default: 25000)")
    parser.add_argument(
        "--best", type=int, metavar="N", help="conformers to write to best_conformers.pdb (default: 10)"
    )
    parser.add_argument(
        "--inputs", type=Path, metavar="FOLDER", help="where the runs' files are now, if they have moved"
    )
    common.add_seed(parser)


def run(args: Namespace) -> None:
    require(args.complex or args.project, "Give a --complex, or structures to --project.")
    for name in () if args.complex else common.given(args, "chain", "partner", "cutoff", "clash", "synthetic", "best"):
        require(False, f"--{name} goes with --complex.")
    output, result = common.beside_result(args, "binding"), common.open_result(args.result)
    common.check_output(output, "landscape", args)
    if args.complex:
        options = common.given(args, "chain", "partner", "cutoff", "clash", "synthetic", "best", "seed", "inputs")
        result = saddleway.binding(result, args.complex, **options)
    common.deliver(saddleway.project(result, *args.project) if args.project else result, output, args)
