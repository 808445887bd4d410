"""Why a frame is a good one to simulate from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from saddleway.table import counted, records

if TYPE_CHECKING:
    from pandas import DataFrame

    from saddleway.kinetics.restarts import Quantity
    from saddleway.results import Landscape, Pathways

EXPLORES = "in one of the least visited cells: may find what no run has reached."


def for_times(result: Landscape, row: int, quantity: Quantity | None) -> str:
    """Where a row lies, and the `quantity` that a run from it helps most; None if it explores."""
    states = result.required_states()
    model, names = states.model, states.names
    cell = model.cells[row]
    chances = model.memberships[cell]
    likeliest = np.argsort(-chances, kind="stable")[:2]
    place = f"In {names[model.cell_states[cell]]}"
    if chances.any() and chances.max() < model.settings["between_states"]:
        place = "Between " + " and ".join(f"{names[state]} ({chances[state]:.0%})" for state in likeliest)
    if quantity is None:
        return f"{place}, {EXPLORES}"
    kind, source, target = quantity
    if kind == "timescale":
        return f"{place}: narrows the slowest timescale."
    passage = f"from {names[source]} to {names[target]}"
    if np.isfinite(model.kinetics.passage_times[0, source, target]):
        return f"{place}: narrows the passage time {passage}."
    return f"{place}: on the likeliest way {passage}, whose time the runs do not yet determine."


def for_shares(result: Pathways, row: int, quantity: Quantity | None) -> str:
    """As `for_times`, between the end states of `pathways`."""
    assert result.committor is not None
    chance = result.committor[row]
    place = f"With a {chance:.0%} chance to reach {result.names[1]} first" if chance >= 0 else "Off the known routes"
    if chance in (0, 1):
        place = f"In the end state {result.names[int(chance)]}"
    if quantity is None:
        return f"{place}, {EXPLORES}"
    return f"{place}: narrows " + ("the rate." if quantity[0] == "rate" else f"the share of route {quantity[1]}.")


def headline(chosen: DataFrame, unit: str) -> str:
    last = records(chosen)[-1]
    return (
        f"Simulate {counted(len(chosen), 'run')} of {last['length']:g} {unit}, with new velocities. If the model is "
        f"right, they would leave {last['error_left']:.0%} of the present standard error."
    )


def table_alone() -> str:
    return "These runs name no atoms, so only frames.csv is written. It gives each frame's file, number and time."


def no_solvent(n_atoms: int) -> str:
    return (
        f"The runs' files hold only the molecule ({counted(n_atoms, 'atom')}). If the simulation had more, such as "
        "water, take the frames at the times in frames.csv from its full trajectories."
    )
