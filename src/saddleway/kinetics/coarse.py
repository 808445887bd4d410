"""From a Markov model of cells to rates between a few sets of them. Every lifetime and passage time is made here."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh

from saddleway.kinetics.markov import MarkovModel, implied_timescales
from saddleway.store import Array, Record

FASTEST = 3.0
"""No relaxation is taken to be faster than this many factors of e in one lag, since the lag could not show it."""


class RateModel(Record):
    """Rates between states in continuous time, in units of frames.

    The Markov model is projected on the states' membership functions, and the logarithm of the projection gives the
    rates. So a visit that is over within one lag is still counted, and the times do not grow with the lag.
    """

    populations: Array
    """At equilibrium within each group; they sum to 1 in each."""
    flux: Array
    """Transitions per frame between each two states, symmetric. Each row sums to zero."""
    group: Array
    """States of different groups do not exchange in both directions."""

    @classmethod
    def of(cls, model: MarkovModel, memberships: Array | None = None, cores: Array | None = None) -> Self:
        """The rates between states, or without `memberships` between the cells themselves.

        Parameters
        ----------
        memberships
            From `find_memberships`, of shape (cells, states). Each state has its members in one component.
        cores
            The state whose core each cell is in, or −1.
        """
        if memberships is None or cores is None:
            overlap, joint, group = np.diag(model.stationary), model.joint, model.component
            sharpening = np.eye(len(joint))
        else:
            overlap, joint = (memberships.T * model.stationary) @ memberships, memberships.T @ model.joint @ memberships
            group = model.component[memberships.argmax(axis=0)]
            inside = (cores == np.arange(len(group))[:, None]) * model.stationary
            # Memberships are blurred by the lag. This combination of them is 1 in one core and 0 in the others.
            sharpening = np.linalg.pinv(inside @ memberships / inside.sum(axis=1, keepdims=True), 1e-9)
        weights = overlap.sum(axis=1)
        totals, root = np.bincount(group, weights)[group], np.sqrt(weights)
        overlap = overlap / np.outer(root, root) + 1e-9 * np.eye(len(root))
        values, vectors = eigh(joint / np.outer(root, root), overlap, check_finite=False)
        rates = 1 / implied_timescales(np.maximum(values, np.exp(-FASTEST)), model.lag)
        left = sharpening.T @ (root[:, None] * overlap @ vectors)
        flux = -(left * rates) @ left.T / totals * (group[:, None] == group)
        return cls(weights / totals, flux, np.unique(group, return_inverse=True)[1])

    @property
    def lifetimes(self) -> Array:
        """The mean time from entering each state to entering another of its group; infinite if it has no other."""
        alone = np.bincount(self.group)[self.group] == 1
        return np.where(alone, np.inf, self.populations / np.maximum(-np.diag(self.flux), 1e-300))

    @property
    def timescales(self) -> Array:
        """The relaxation times of the exchange within groups, slowest first."""
        root = np.sqrt(self.populations)
        rates = np.linalg.eigvalsh(-self.flux / np.outer(root, root))[self.group.max() + 1 :]
        return 1 / np.maximum(rates, 1e-300)

    @cached_property
    def passage_times(self) -> Array:
        """The mean first-passage time from the state of each row to that of each column; infinite between groups."""
        times = np.full(self.flux.shape, np.inf)
        for group in range(self.group.max() + 1):
            own = np.flatnonzero(self.group == group)
            among, weights = np.ix_(own, own), self.populations[own]
            pull = abs(self.flux[among]).max() + 1e-300
            # The Green's function of the generator. The added term removes its null space, and cancels below.
            green = np.linalg.inv(pull * np.outer(weights, weights) - self.flux[among])
            times[among] = np.diag(green) - green
        return times


def find_cores(model: MarkovModel, basins: Array) -> Array:
    """For each cell, the basin whose core it is in, or −1.

    A core is the half of a basin's probability from which leaving takes longest. It lies in one component.
    """
    cores = np.full(len(basins), -1)
    for basin in range(basins.max() + 1):
        inside = basins == basin
        home = np.bincount(model.component[inside], model.stationary[inside]).argmax()
        cells = np.flatnonzero(inside & (model.component == home))
        staying = model.transitions[np.ix_(cells, cells)] * (1 - 1e-9)
        exit_times = np.linalg.solve(np.eye(len(cells)) - staying, np.ones(len(cells)))
        cells = cells[np.argsort(-exit_times, kind="stable")]
        before = np.cumsum(model.stationary[cells]) - model.stationary[cells]
        cores[cells[before < model.stationary[cells].sum() / 2]] = basin
    return cores


def find_memberships(model: MarkovModel, cores: Array) -> Array:
    """The probability that each cell is next in each core, of shape (cells, cores); zeros where none can be reached.

    These are committors taken one lag on. That removes their step at the edge of a core, which would pass for a fast
    exit.
    """
    inside = (cores[:, None] == np.arange(cores.max() + 1)).astype(float)
    free = (cores < 0) & np.isin(model.component, model.component[cores >= 0])
    committors, steps = inside.copy(), model.transitions[free]
    committors[free] = np.linalg.solve(np.eye(free.sum()) - steps[:, free], steps @ inside)
    return np.maximum(model.transitions @ committors, 0)
