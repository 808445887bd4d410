"""Find the routes between two states, and the rare intermediates on them."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common
from saddleway.errors import require

PAPER_FLAGS = ("bandwidth", "exponent", "native_radius", "extended_contacts")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the result folder")
    common.add_runs(parser)
    ends = parser.add_argument_group("end states (default: two metastable states)")
    ends.add_argument("--native", type=Path, metavar="STRUCTURE", help="a folded structure")
    ends.add_argument("--native-pairs", metavar="PAIRS", help="native contacts by residue number, as in 1-12,2-11")
    ends.add_argument(
        "--from",
        dest="first",
        metavar="STATE",
        help="a structure; a rule like 'rmsd(open.pdb)<2', 'distance(resid 5; resid 60)>12', 'phi(12)<0' or "
        "'COLUMN>1.5'; a state like S2; a .npy mask; or a landscape's substate",
    )
    ends.add_argument("--to", dest="second", metavar="STATE", help="the other state")
    ends.add_argument("--ligand", metavar="SELECTION", help="from bound to unbound, as in 'resname LIG'")
    ends.add_argument("--names", nargs=2, metavar=("A", "B"), help="what to call the two states")
    ends.add_argument("--landscape", type=Path, metavar="DIR", help="work in this landscape's modes, in place of -f")
    analysis = parser.add_argument_group("analysis")
    common.add_features(analysis, "contacts")
    analysis.add_argument(
        "--cutoff",
        type=float,
        metavar="Å",
        help="for contacts (default: 4.5 between heavy atoms, 6 between beads, 7.3 for Cα alone)",
    )
    analysis.add_argument(
        "--groups", nargs="+", metavar="LABEL", help="a condition for each run, as in wt wt mutant mutant"
    )
    analysis.add_argument("--levels", type=int, metavar="N", help="of the filter (default: 8; 12 with --ligand)")
    analysis.add_argument("--overlap", type=float, metavar="SHARE", help="of neighbouring levels (default: 0.25)")
    analysis.add_argument(
        "--recipe", choices=("default", "paper"), default="default", help="'paper' runs Yao et al. as published"
    )
    common.add_seed(parser)
    common.add_weights(parser)
    paper = parser.add_argument_group("with --recipe paper")
    paper.add_argument("--bandwidth", type=float, metavar="ALPHA", help="of the density kernel (default: 1)")
    paper.add_argument("--exponent", type=float, metavar="BETA", help="of the density kernel (default: 1)")
    paper.add_argument(
        "--native-radius",
        type=int,
        metavar="BITS",
        help="weight refolding frames this near the native map (default: 7)",
    )
    paper.add_argument(
        "--extended-contacts", type=int, metavar="N", help="weight unfolding frames with this few contacts (default: 6)"
    )


def run(args: Namespace) -> None:
    common.check_output(args.output, "pathways", args)
    paper = common.given(args, *PAPER_FLAGS)
    require(args.recipe == "paper" or not paper, f"--{next(iter(paper), '').replace('_', '-')} needs --recipe paper.")
    require(not (args.landscape and args.runs), "Give either -f or --landscape.")
    require(
        not (args.landscape and (common.reading_options(args) or args.join)),
        "--landscape keeps that result's frames, so it takes none of the flags that say how to read runs.",
    )
    result = saddleway.pathways(
        common.open_result(args.landscape) if args.landscape else common.runs_of(args),
        states=(args.first, args.second) if args.first is not None or args.second is not None else None,
        recipe=saddleway.PaperRecipe(**paper) if args.recipe == "paper" else "default",
        **common.given(args, "ligand", "names"),
        **common.given(args, "native", "native_pairs", "features", "cutoff", "groups", "levels", "overlap", "seed"),
        **common.given(args, *common.WEIGHT_FLAGS),
        **common.reading_options(args),
    )
    common.deliver(result, args.output, args)
