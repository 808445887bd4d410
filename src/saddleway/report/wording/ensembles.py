"""Notices and findings about weighted ensembles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from saddleway.table import counted, readable, records

if TYPE_CHECKING:
    from saddleway.results import Pathways


def read(first: int, last: int, recycled: int, steps: int) -> str:
    return (
        f"A weighted ensemble: iterations {first} to {last} of {counted(steps, 'step')} each, with "
        f"{counted(recycled, 'walker')} recycled. Each split starts a new run, and frames count by their weights."
    )


def recycling_ends(names: Sequence[str], basis: Sequence[float], target: Sequence[float]) -> str:
    first, second = (
        ", ".join(f"{name} ≈ {readable(value)}" for name, value in zip(names, values, strict=True))
        for values in (basis, target)
    )
    return (
        f"'basis' is where walkers start ({first}) and beyond, and 'target' is where they were recycled ({second}). "
        "For others, give --from and --to."
    )


def not_steady(ratio: float, middle: int) -> str:
    change = f"is {ratio:.2g} times that before" if ratio < float("inf") else "is all that there is"
    return (
        f"The flux is not steady: from iteration {middle} on it {change}. The rate holds only for a steady state, so "
        "leave out the first iterations with --start, or run the ensemble longer."
    )


def flux(result: Pathways) -> list[str]:
    """The findings on the rates of a weighted ensemble, in which they may be of any size."""
    per, scale = ("ns", 1000) if result.reading.dt else ("frame", 1)
    lines = []
    for row in records(result.rates):
        if row["group"] == "all" and row["events"]:
            rate, low, high, total = (f"{scale * row[key]:.3g}" for key in ("rate", "low", "high", "flux"))
            own = f"Rate from {row['from']} to {row['to']}, by the events' weights: {rate} per {per} ({low} to {high})."
            lines.append(own + f" The flux of the whole ensemble is {total}." * (total != rate))
    return lines
