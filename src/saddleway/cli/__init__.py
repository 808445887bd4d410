"""The `saddleway` command. Nothing heavy is imported until a command runs, so that `--help` is immediate."""

import argparse
import gc
import logging
import signal
import sys
from collections.abc import Sequence

from saddleway.cli import assign, binding, demo, export, landscape, pathways, report, synthesize
from saddleway.errors import SaddlewayError
from saddleway.version import __version__

COMMANDS = (demo, pathways, landscape, synthesize, binding, assign, export, report)


def build_parser() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = argparse.ArgumentParser(
        prog="saddleway",
        description="Find rare intermediates, routes and substates in molecular dynamics trajectories.",
        epilog="Units are Å, ps and kJ/mol. Try: saddleway demo -o out",
    )
    parser.add_argument("--version", action="version", version=f"saddleway {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for module in COMMANDS:
        command = commands.add_parser(
            module.__name__.rpartition(".")[2], help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.configure(command)
        general = command.add_argument_group("general")
        general.add_argument(
            "--threads", type=int, metavar="N", help="threads and reading processes (default: every core)"
        )
        general.add_argument("--force", action="store_true", help="replace an earlier output of the same kind")
        general.add_argument(
            "--json", action="store_true", help="print a summary as JSON, and nothing else, on standard output"
        )
        general.add_argument("--quiet", action="store_true", help="print only warnings and errors")
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    args = build_parser().parse_args(argv)
    log, handler = logging.getLogger("saddleway"), logging.StreamHandler(sys.stderr if args.json else sys.stdout)
    log.setLevel(logging.WARNING if args.quiet else logging.INFO)
    log.addHandler(handler)
    # A queue ends jobs with SIGTERM; as an exception, it lets half-written output be removed.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from saddleway.parallel import using

        where = {name: getattr(args, name, None) for name in ("threads", "scheduler", "device")}
        with using(**where, progress=not args.quiet):
            args.run(args)
    except (SaddlewayError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("Out of memory. Analyse fewer frames with --step, or fewer residues with --select.", 1)
    except KeyboardInterrupt:
        return _fail("Interrupted. Nothing was left half-written.", 130)
    finally:
        log.removeHandler(handler)
        signal.signal(signal.SIGTERM, earlier)
    return 0


def console() -> None:
    """The installed command."""
    # Imports make many objects and little garbage; collecting among them, at exit too, would cost a tenth of a run.
    gc.set_threshold(200_000)
    sys.unraisablehook = lambda _: None  # a reader that failed to open complains again when it is collected
    status = main()
    gc.freeze()
    sys.exit(status)


def _fail(message: str, status: int) -> int:
    print(f"saddleway: error: {message}", file=sys.stderr)
    return status
