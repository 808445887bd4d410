"""Routes and states in plain words."""

from collections.abc import Callable

import numpy as np

from saddleway.store import Array

Names = Callable[[int], str]
"""The name of a column: a pair of residues such as "4-9", or a feature."""

MOST_STEPS = 6


def _some(columns: Array, name: Names, at_most: int) -> str:
    at_most += len(columns) == at_most + 1
    words = [name(column) for column in columns[:at_most]]
    words += [f"{len(columns) - at_most} more"] * (len(columns) > at_most)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def contact_order(formed: Array, others: Array, contacts: Array, name: Names, *, breaking: bool) -> str:
    """Contacts in the order in which they form or break, such as "4-9, then 3-10, then 2-11".

    `formed` is the share of the way over which each is formed on this route, and `others` the same on the other
    routes. Contacts that come together make one step, named by those that most set this route apart.
    """
    order = np.argsort(-formed, kind="stable")
    gaps = -np.diff(formed[order])
    widest = np.argsort(-gaps, kind="stable")[: MOST_STEPS - 1]
    cuts = np.sort(widest[gaps[widest] > 0.05]) + 1
    if len(contacts) > 12 and (len(cuts) < 2 or np.diff([0, *cuts, len(order)]).max() > len(order) / 2):
        cuts = np.arange(1, 4) * len(order) // 4  # a continuum, told in quarters
    steps = [step[np.argsort(-abs(formed - others)[step].round(1), kind="stable")] for step in np.split(order, cuts)]
    words = [_some(contacts[step], name, 2) for step in steps]
    if len(words) == 1:
        return f"{words[0]} {'break' if breaking else 'form'} together" if len(contacts) > 1 else words[0]
    return "loses " + ", then ".join(words[::-1]) if breaking else ", then ".join(words)


def feature_detour(path: Array, others: Array, scales: Array, heights: Array, name: Names) -> str:
    """Where a route's mean features, of shape (levels, d), are furthest from `others`', in units of `scales`."""
    gaps = abs(path - others) / scales
    level = int(gaps.max(axis=1).argmax())
    columns = [column for column in np.argsort(-gaps[level])[:2] if gaps[level, column] >= gaps.max() / 2]
    values = " and ".join(f"{name(column)} ≈ {path[level, column]:.3g}" for column in columns)
    return f"through {values}, {heights[level]:.0%} of the way"


def contacts_held(mean: Array, unfolded: Array, folded: Array, peers: Array, name: Names) -> str:
    """The contacts that a state has gained, and the folded state's that it lacks; most distinctive first."""

    def picked(chosen: Array) -> Array:
        columns = np.flatnonzero(chosen)
        return columns[np.argsort(-abs(mean - peers)[columns].round(1), kind="stable")]

    gained = (mean >= 0.5) & (mean - unfolded >= 0.3)
    parts = {"has": gained & (folded >= 0.3), "non-native": gained & (folded < 0.3)}
    parts["lacks"] = (mean < 0.5) & (folded - mean >= 0.3) & (folded - unfolded >= 0.3)
    return "; ".join(f"{word} {_some(picked(chosen), name, 4)}" for word, chosen in parts.items() if chosen.any())


def features_held(mean: Array, peers: Array, scales: Array, name: Names) -> str:
    """The features in which a state differs most from `peers`."""
    columns = np.sort(np.argsort(-abs(mean - peers) / scales, kind="stable")[:3])
    return ", ".join(f"{name(column)} ≈ {mean[column]:.3g}" for column in columns)
