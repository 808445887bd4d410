"""The findings and notices of `pathways`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from saddleway.table import counted, readable, records

if TYPE_CHECKING:
    from saddleway.results import Pathways


def findings(result: Pathways) -> list[str]:
    """The answer, in plain sentences. The first is the headline."""
    if result.routes is None or result.events is None:
        n = len(result.network.nodes)
        return [f"The density Mapper graph of {counted(result.reading.n_frames, 'frame')} has {counted(n, 'node')}."]
    lines = []
    for direction in np.unique(result.events["direction"]).tolist():
        own = [row for row in records(result.routes) if row["direction"] == direction]
        events = counted(int(np.sum(result.events["direction"] == direction)), "event")
        shares = "; ".join(f"route {row['route']}, {_share(row)}" for row in own)
        one = f"one route in {events}: {own[0]['description']}" if len(own) == 1 else ""
        lines.append(f"{direction.capitalize()} takes {one or f'{len(own)} routes in {events}: {shares}'}.")
        if len(own) > 1 and (len(lines) == 1 or result.settings["recipe"] == "paper"):
            lines += [f"Route {row['route']}: {row['description']}." for row in own]
    return [*lines, *_places(result), *_rates(result), *_shifts(result)]


def _places(result: Pathways) -> list[str]:
    resting = [row["state"] for row in records(result.intermediates) if row["kind"] == "resting"]
    line = "No distinct intermediate was found"
    if len(result.intermediates):
        line = f"The routes hold {counted(len(result.intermediates), 'intermediate')}"
        line += f"; runs rest in {', '.join(dict.fromkeys(resting))}" if resting else ", only passed through"
    if len(result.traps):
        share, traps = result.traps["population"].sum(), counted(len(result.traps), "trap")
        what = "population is" if result.settings["weighted"] else "frames are"
        line += f". Off the routes, {share:.0%} of the {what} in {traps}"
    return [line + "."]


def _rates(result: Pathways) -> list[str]:
    unit = "ns" if result.reading.dt else "1,000 frames"
    rows = [row for row in records(result.rates) if row["group"] == "all" and np.isfinite(row["rate"])]
    parts = [
        "{} {} ({} to {})".format(row["direction"], *(readable(1000 * row[key]) for key in ("rate", "low", "high")))
        for row in rows
    ]
    return [f"Rates per {unit}: {', '.join(parts)}."] if parts else []


def _shifts(result: Pathways) -> list[str]:
    if not records(result.conditions):
        return []
    clear = [row for row in records(result.conditions) if row["shift_low"] > 0 or row["shift_high"] < 0]
    return [
        f"In {row['group']}, {row['direction']} route {row['route']} shifts by {100 * row['shift']:+.0f} points "
        f"({100 * row['shift_low']:+.0f} to {100 * row['shift_high']:+.0f}) from {row['reference']}."
        for row in clear
    ] or ["No route's share clearly differs between the groups."]


def _share(row: dict[str, Any]) -> str:
    return f"{row['share']:.0%} ({row['low']:.0%} to {row['high']:.0%})"
