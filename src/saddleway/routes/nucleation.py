"""With few native contacts, which of them forms first.

Each contact is then a step of its own. Events that start at another contact need not lie behind a valley, since the
delay between two contacts passes smoothly through zero; they are a route if flicker cannot explain them.
"""

from dataclasses import dataclass

import numpy as np

from saddleway.metrics import take_columns
from saddleway.parallel import kernel
from saddleway.routes.events import Crossings
from saddleway.store import Array

MOST_CONTACTS = 11
LONGEST_LEAD = 12


def formation_times(maps: Array, contacts: Array, crossings: Crossings) -> Array:
    """For each event and contact, the frames from the unfolded end to the step that best fits the contact's history."""
    rows, extents = crossings.rows()
    return _steps(take_columns(maps[rows], contacts), extents.bounds, crossings.direction)


@kernel
def _steps(formed: Array, bounds: Array, backwards: Array) -> Array:
    times = np.zeros((len(backwards), formed.shape[1]), np.int32)
    for event in range(len(backwards)):
        first, last = bounds[event], bounds[event + 1] - 1
        for contact in range(formed.shape[1]):
            balance = lowest = 0.0
            for frame in range(last - first + 1):
                balance += 2 * formed[last - frame if backwards[event] else first + frame, contact] - 1
                if balance <= lowest:
                    lowest, times[event, contact] = balance, frame + 1
    return times


@dataclass(frozen=True)
class Starts:
    """How the events begin, and how they would by flicker alone."""

    lead: Array
    """For each event, the frames by which a contact that is usually late precedes the one that is usually first."""
    flicker: Array
    """The chance that, in the folded basin, that first contact is missing for 1, 2, … frames on end."""

    @classmethod
    def of(cls, maps: Array, contacts: Array, pairs: Array, crossings: Crossings, folded: Array) -> "Starts | None":
        """`pairs` are the residues of `contacts`, and `folded` are rows in the folded basin.

        None if there are too many contacts, or they have no usual order.
        """
        if len(contacts) > MOST_CONTACTS:
            return None
        times = formation_times(maps, contacts, crossings)
        precedes = (times[:, :, None] < times[:, None, :]).mean(axis=0)
        first = int(precedes.sum(axis=1).argmax())
        nucleus = abs(pairs - pairs[first]).sum(axis=1) <= 1  # 4-9 and 5-9 are one place to start
        if not (later := (precedes[first] >= 0.7) & ~nucleus).any():
            return None
        windows = np.minimum(folded[:, None] + np.arange(LONGEST_LEAD), len(maps) - 1)
        missing = ~take_columns(maps[windows.ravel()], contacts[nucleus]).any(axis=1).reshape(windows.shape)
        lead = times[:, nucleus].min(axis=1) - times[:, later].min(axis=1)
        return cls(lead, np.minimum.accumulate(missing, axis=1).mean(axis=0))

    def elsewhere(self, events: Array) -> Array:
        """Which events start elsewhere: those with the shortest lead that is far commoner in `events` than flicker."""
        for frames, chance in enumerate(self.flicker, 1):
            expected = 4 * chance * len(events)
            if np.sum(self.lead[events] >= frames) >= max(expected + 3 * np.sqrt(expected), 0.03 * len(events), 10):
                return self.lead >= frames
        return np.zeros(len(self.lead), bool)
