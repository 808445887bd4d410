"""How well routes hold when the events, or the settings, change."""

from collections.abc import Callable
from functools import partial

import numpy as np

from saddleway.parallel import spread
from saddleway.routes.statistics import ENOUGH_RUNS
from saddleway.store import Array

DRAWS = 24
KEPT = 0.8
"""Draws are without replacement: an event drawn twice would count as evidence for its own route."""
SAME_SET = 0.6
"""Two sets of events are the same route if their Jaccard index reaches this."""


def redraw(find: Callable[[Array], Array], events: Array, run: Array, seed: int) -> Array:
    """The routes that `find` gives all events when it sees only some of the runs, or of the events if runs are few."""
    units = np.unique(run[events], return_inverse=True)[1]
    units = units if len(set(units)) >= ENOUGH_RUNS else np.arange(len(events))
    rng, n = np.random.default_rng(seed), len(set(units))
    subsets = [events[rng.permutation(n)[units] < np.ceil(KEPT * n)] for _ in range(DRAWS)]
    batches = [subsets[start : start + 4] for start in range(0, DRAWS, 4)]
    return np.concatenate(list(spread(partial(_each, find), batches, "Resampling")))


def _each(find: Callable[[Array], Array], subsets: list[Array]) -> Array:
    return np.array([find(events) for events in subsets], np.int16)


def counterpart(members: Array, other: Array, *, several: bool) -> tuple[Array, bool]:
    """The events of `other`'s route (or `several` routes) most like `members`, and whether they are the same set."""
    inside = np.bincount(other, members)
    found = (inside > np.bincount(other) / 2)[other] if several else other == inside.argmax()
    # The outsiders must agree too, or a route with nine events in ten would be confirmed by finding no routes at all.
    same = all(np.sum(a & b) >= SAME_SET * np.sum(a | b) for a, b in ((found, members), (~found, ~members)))
    return found, same


def support(members: Array, draws: Array, *, several: bool = False) -> tuple[float, float]:
    """How often a set of events comes back in `draws`, and the variance of its share when it does."""
    found = [events.mean() for events, same in (counterpart(members, one, several=several) for one in draws) if same]
    # Subsets of one sample vary less than independent samples would.
    return len(found) / len(draws), float(np.var(found)) * KEPT / (1 - KEPT) if found else 0.0


def agreement(routes: Array, other: Array) -> float:
    """The share of events that keep their route, once each route is paired with at most one of `other`'s."""
    table = np.zeros((routes.max() + 1, other.max() + 1))
    np.add.at(table, (routes, other), 1)
    kept = 0
    while table.any():
        row, column = np.unravel_index(table.argmax(), table.shape)
        kept += table[row, column]
        table[row] = table[:, column] = 0
    return kept / len(routes)
