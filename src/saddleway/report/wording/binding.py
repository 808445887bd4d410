"""The findings and notices of `binding` and `project`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from saddleway.table import counted, listed, records

if TYPE_CHECKING:
    from pandas import DataFrame

    from saddleway.results import Binding


def matched_chains(n_residues: int, chains: Sequence[str], partner_chains: Sequence[str], file: str) -> str:
    return (
        f"{counted(n_residues, 'residue')} match chain {'+'.join(chains)} of {file or 'the complex'}, "
        f"whose partner is {'+'.join(partner_chains)}."
    )


def best_fit(binding: Binding) -> str:
    """Which substate makes the most contacts with the partner, if any makes one."""
    best = records(binding.ranking)[0]
    if best["score"] > 0:
        verdict = (
            f"Substate {best['substate']} fits best, with {best['score']:.3g} contacts per conformer if those that "
            "clash count none"
        )
    else:
        verdict = "No substate fits: every conformer clashes with the partner or makes no contact"
    return f"{binding.description} {verdict}; the complex itself has {counted(binding.native_contacts, 'contact')}."


def projected(table: DataFrame) -> str:
    """How many projected structures are like simulated frames, and the substates that they are nearest to.

    Substates are listed by how many structures they are nearest to, and then by the least distance.
    """
    by_substate = table.groupby("substate")["distance"].agg(["size", "min"])
    ranked = by_substate.sort_values(["size", "min"], ascending=[False, True])["size"]
    n_alike = int((~table["novel"]).sum())
    if len(ranked) == 1:
        nearest = f"the nearest substate is {ranked.index[0]}"
    else:
        each = [f"{substate} ({counted(n, 'structure')})" for substate, n in ranked.items()]
        nearest = f"the nearest substates are {listed(each)}"
    return (
        f"Of {counted(len(table), 'projected structure')}, {n_alike} {'lies' if n_alike == 1 else 'lie'} among the "
        f"simulated frames; {nearest}."
    )
