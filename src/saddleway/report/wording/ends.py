"""How the end states that a user gave were taken."""

from collections.abc import Sequence


def given_ends(names: Sequence[str], rules: Sequence[str | None]) -> str:
    first, second = (rule or "the frames given" for rule in rules)
    return f"'{names[0]}' is {first} and '{names[1]}' is {second}."


def inner_half(substate: int) -> str:
    return f"the inner half of substate {substate}"


def core_of(state: str) -> str:
    return f"the core of state {state}"


def basin_of(structure: str, rmsd: float) -> str:
    """`rmsd` is the median of the state's frames, in Å."""
    return f"the core of the basin nearest to {structure} (RMSD about {rmsd:.1f} Å)"


def called(old: Sequence[str], new: Sequence[str]) -> str:
    return f"'{new[0]}' stands for {old[0]} and '{new[1]}' for {old[1]}."
