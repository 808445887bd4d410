"""Write commands.md from the command's own help."""

import argparse
from pathlib import Path

from saddleway.cli import build_parser


def page():
    lines = [
        "# Commands",
        "",
        "A command exits with 0, or prints one line and exits with 1; with 2 for a wrong flag.",
        "",
    ]
    commands = next(action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        lines += [f"## `saddleway {name}`", "", parser.description, "", "| Argument | Meaning |", "|---|---|"]
        for action in parser._actions[1:]:
            value = (
                ""
                if action.nargs == 0
                else "/".join(map(str, action.choices or ())) or action.metavar or action.dest.upper()
            )
            value = " ".join(value) if isinstance(value, tuple) else value
            words = " ".join(filter(None, [", ".join(action.option_strings), value + "…" * (action.nargs == "+")]))
            lines.append(f"| `{words}` | {action.help}{' (required)' * action.required} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("commands.md").write_text(page(), "utf-8")
