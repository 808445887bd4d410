"""Generate new runs, or transition paths, from a landscape."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common


def run_and_frame(text: str) -> tuple[int, int]:
    run, _, frame = text.rpartition(":")
    return int(run or 0), int(frame)


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument("-n", "--n-frames", type=int, metavar="FRAMES", help="in each run; not with --to")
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
    parser.add_argument("--from", dest="source", metavar="STATE", help="start in this metastable state, such as S1")
    parser.add_argument("--to", dest="target", metavar="STATE", help="make each run one transition path to this state")
    parser.add_argument("--substate", type=int, metavar="N", help="start in this substate")
    parser.add_argument("--frame", type=run_and_frame, metavar="RUN:FRAME", help="start from this real frame")
    parser.add_argument(
        "--recipe", choices=("default", "paper"), help="'paper' follows the nearest centre, and may diverge"
    )
    parser.add_argument(
        "--atoms", choices=("analysed", "all"), help="'all' adds every other atom of the solute (default: analysed)"
    )
    parser.add_argument(
        "--inputs", type=Path, metavar="FOLDER", help="with --atoms all: where the runs' files are, if they have moved"
    )
    common.add_seed(parser)


def run(args: Namespace) -> None:
    from saddleway.report.wording import synthesis as words

    options = common.given(args, "runs", "seed", "substate", "frame", "source", "target", "recipe", "atoms", "inputs")
    landscape = common.open_result(args.result)
    synthesis = saddleway.synthesize(landscape, args.n_frames, **options)
    synthesis.save(args.output, force=args.force)
    geometry, check = synthesis.geometry(), None if args.recipe == "paper" else landscape.dynamics.check.kinetics
    paths = synthesis.paths.summary(synthesis.dt) if synthesis.paths else None
    if paths:
        common.say("%s", words.transition_paths(len(synthesis), landscape.reading.time_unit, **paths))
    if all_atoms := synthesis.all_atom_geometry():
        common.say("%s", words.all_atoms_added(**all_atoms))
    elif synthesis.molecule and synthesis.molecule.n_atoms > landscape.reading.molecule.n_atoms:
        common.say("%s", words.backbone_added())
    if geometry and not all_atoms:
        common.say("%s", words.bond_errors(**geometry))
    if check and check.passed is False:
        print(f"warning: {words.verdict(check, landscape.reading)}", file=sys.stderr)
    elif check:
        common.say("%s", words.verdict(check, landscape.reading))
    summary = {"n_runs": len(synthesis), "n_frames": synthesis.n_frames, "geometry": geometry, "all_atoms": all_atoms}
    summary |= {"kinetics_passed": check.passed if check else None, "transition_paths": paths}
    common.finish(args, summary, args.output)
