"""Find the metastable states and their kinetics, the modes and substates, and a model that generates new runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import saddleway
from saddleway.cli import common
from saddleway.errors import require


def sample_size(text: str) -> int | str:
    return text if text == "all" else int(text)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the result folder")
    common.add_runs(parser)
    analysis = parser.add_argument_group("analysis")
    analysis.add_argument(
        "--lag", metavar="TIME", help="of the kinetic model, as 2ns or in frames (default: from the data)"
    )
    analysis.add_argument("--states", type=int, metavar="N", help="how many metastable states (default: from the data)")
    analysis.add_argument(
        "--groups", nargs="+", metavar="LABEL", help="a condition for each run, as in wt wt mutant mutant"
    )
    analysis.add_argument("--modes", type=int, metavar="N", help="how many, at most (default: 30)")
    common.add_features(analysis, "dihedrals and distances")
    analysis.add_argument(
        "--level", type=int, metavar="N", help="of the hierarchy (default: chosen on held-out frames)"
    )
    analysis.add_argument(
        "--sample", type=sample_size, metavar="N", help="frames to build the hierarchy on, or 'all' (default: 10000)"
    )
    analysis.add_argument(
        "--energy", nargs="+", metavar="FILE", help="a table for each file, or 'openmm' to compute energies"
    )
    analysis.add_argument("--energy-column", metavar="NAME", help="the tables' column, by name or number")
    analysis.add_argument(
        "--reuse", type=Path, metavar="DIR", help="in place of -f: change --level or add --energy without refitting"
    )
    analysis.add_argument("--recipe", choices=("default", "paper"), help="'paper' runs Savol et al. as published")
    common.add_seed(parser)
    common.add_weights(parser)


def run(args: Namespace) -> None:
    common.check_output(args.output, "landscape", args)
    fitting = common.given(
        args, "lag", "states", "groups", *common.WEIGHT_FLAGS, "modes", "features", "sample", "recipe"
    ) | common.reading_options(args)
    require(
        not (args.reuse and (args.runs or args.join or fitting)),
        "--reuse keeps the runs, the states and the modes. It changes only --level, --energy and --energy-column.",
    )
    result = saddleway.landscape(
        common.open_result(args.reuse) if args.reuse else common.runs_of(args),
        energy="openmm" if args.energy == ["openmm"] else args.energy,
        **common.given(args, "level", "energy_column", "seed"),
        **fitting,
    )
    common.deliver(result, args.output, args)
