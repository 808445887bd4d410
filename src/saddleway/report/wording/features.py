"""Which features were analysed."""

from collections.abc import Sequence

from saddleway.table import counted


def chosen(choice: str, first: Sequence[str], count: int) -> str:
    """`first` names some of the `count` features."""
    source = f"your {choice}" if choice.startswith("function") else " and ".join(choice.split())
    return f"{counted(count, 'feature')} from {source}: {', '.join(first)}{', …' if count > len(first) else '.'}"
