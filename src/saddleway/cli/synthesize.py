"""Generate new runs from a landscape."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common


def run_and_frame(text: str) -> tuple[int, int]:
    run, _, frame = text.rpartition(":")
    return int(run or 0), int(frame)


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument("-n", "--n-frames", type=int, required=True, metavar="FRAMES", help="in each run")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="OUT",
        help="a folder for topology.pdb and run*.xtc, or run*.npy",
    )
    parser.add_argument(
        "--runs", type=int, default=1, metavar="N", help="how many; they start spread across the data (default: 1)"
    )
    parser.add_argument("--substate", type=int, metavar="N", help="start in this substate")
    parser.add_argument("--frame", type=run_and_frame, metavar="RUN:FRAME", help="start from this real frame")
    parser.add_argument(
        "--recipe", choices=("default", "paper"), help="'paper' follows the nearest centre, and may diverge"
    )
    common.add_seed(parser)


def run(args: Namespace) -> None:
    from saddleway.report.wording.synthesis import bond_errors

    options = common.given(args, "runs", "seed", "substate", "frame", "recipe")
    synthesis = saddleway.synthesize(common.open_result(args.result), args.n_frames, **options)
    synthesis.save(args.output, force=args.force)
    geometry = synthesis.geometry()
    if geometry:
        common.say("%s", bond_errors(**geometry))
    common.finish(args, {"n_runs": len(synthesis), "n_frames": args.n_frames, "geometry": geometry}, args.output)
