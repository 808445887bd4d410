"""Write frames, structures, figures, graphs or tables from a result."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import saddleway
from saddleway.cli import common
from saddleway.errors import require

OF_PATHWAYS, OF_LANDSCAPE = (
    ("node", "route", "event", "transition_states"),
    ("substate", "rare", "mode", "lagged_modes"),
)


def configure(parser: ArgumentParser) -> None:
    common.add_result(parser)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="a file or, where marked, a folder"
    )
    what = parser.add_argument_group("what to write (one of these)").add_mutually_exclusive_group(required=True)
    what.add_argument(
        "--node", type=int, metavar="N", help="a node's frames, with all atoms, in the format of OUT's suffix"
    )
    what.add_argument("--route", type=int, metavar="N", help="the frames of a route's events")
    what.add_argument("--event", type=int, metavar="N", help="one event, counted from 0 in events.csv")
    what.add_argument("--state", metavar="NAME", help="the frames of a state, such as S2 or I1")
    what.add_argument("--substate", type=int, metavar="N", help="a substate's frames")
    what.add_argument("--rare", type=int, metavar="N", help="the N frames that add most to the kurtosis")
    what.add_argument(
        "--transition-states", type=int, metavar="N", help="a folder of N transition states, shared among the routes"
    )
    what.add_argument(
        "--restarts", type=int, metavar="N", help="a folder of the N frames from which new runs would tell most"
    )
    what.add_argument("--representatives", action="store_true", help="a folder of PDB files, with a PyMOL script")
    what.add_argument("--figures", choices=("pdf", "svg", "png"), help="a folder of every figure")
    what.add_argument("--mode", type=int, metavar="N", help="a PDB movie of one mode, counted from 1")
    what.add_argument(
        "--lagged-modes", type=int, metavar="FRAMES", help="time-lagged modes at this lag, as an NMD file"
    )
    what.add_argument("--graph", action="store_true", help="the Mapper graph or transition network, as GraphML")
    what.add_argument("--frames", action="store_true", help="a CSV table with a row for each frame")
    what.add_argument(
        "--labels", action="store_true", help="an NPZ file of states for each run, as deeptime takes them"
    )
    parser.add_argument(
        "--direction",
        metavar="NAME",
        help="only this one, as events.csv names it: with --route, or with --state of --recipe paper",
    )
    parser.add_argument(
        "--order", type=int, choices=(2, 4), help="with --lagged-modes: covariance or cumulants (default: 2)"
    )
    parser.add_argument(
        "--length", metavar="TIME", help="with --restarts: of each new run, as frames or 5ns (default: 25 lags)"
    )
    parser.add_argument("--seed", type=common.natural, help="with --restarts: another draw of frames (default: 0)")
    parser.add_argument("--level", type=int, metavar="N", help="with --labels: another level of the hierarchy")
    parser.add_argument(
        "--inputs", type=Path, metavar="FOLDER", help="where the runs' files are now, if they have moved"
    )


def run(args: Namespace) -> None:
    result, export, out, force = common.open_result(args.result), saddleway.export, args.output, args.force
    other, theirs = ("landscape", OF_LANDSCAPE) if isinstance(result, saddleway.Pathways) else ("pathways", OF_PATHWAYS)
    for name in common.given(args, *theirs):
        require(False, f"--{name.replace('_', '-')} needs the result of {other}, and {args.result} is not one.")
    require(
        args.level is None or args.labels, "--level goes with --labels. For the rest, use landscape --reuse --level."
    )
    require(
        args.direction is None or (other == "landscape" and (args.route is not None or args.state is not None)),
        "--direction goes with --route or --state, in the result of pathways.",
    )
    require(args.order is None or args.lagged_modes is not None, "--order goes with --lagged-modes.")
    for name in common.given(args, "length", "seed"):
        require(args.restarts is not None, f"--{name} goes with --restarts.")
    written = [out]
    if args.representatives:
        export.representatives(result, out, inputs=args.inputs, force=force)
    elif args.transition_states is not None:
        export.transition_states(result, args.transition_states, out, inputs=args.inputs, force=force)
    elif args.restarts is not None:
        _restarts(result, args)
    elif args.figures:
        saddleway.figures.save_all(result, out, args.figures, force=force)
    elif args.mode is not None:
        export.mode_movie(result, args.mode, out, force=force)
    elif args.lagged_modes is not None:
        export.nmd(result, out, result.time_lagged_modes(args.lagged_modes, args.order or 2)[0], force=force)
    elif args.graph:
        export.graphml(result, out, force=force)
    elif args.frames:
        export.write_csv(export.frame_table(result), out, force=force)
    elif args.labels:
        export.save_labels(result, out, args.level, force=force)
    else:
        written = export.trajectory(result, _rows(result, args), out, inputs=args.inputs, force=force)
    common.finish(args, {"output": str(out), "files": list(map(str, written))}, *written)


def _restarts(result: Any, args: Namespace) -> None:
    from saddleway.report.wording.restarts import headline

    chosen = saddleway.restarts(result, args.restarts, **common.given(args, "length", "seed"))
    saddleway.export.restarts(result, chosen, args.output, inputs=args.inputs, force=args.force)
    common.say("%s", headline(chosen, result.reading.time_unit))


def _rows(result: Any, args: Namespace) -> Any:
    if args.node is not None:
        return result.network.members(args.node)
    if args.route is not None:
        return result.route_rows(args.route, args.direction)
    if args.event is not None:
        return result.event_rows([args.event])
    if args.state is not None:
        return result.state_rows(args.state, **({"graph": args.direction} if args.direction else {}))
    return result.rare_rows(args.rare) if args.substate is None else result.substate_rows(args.substate)
