"""Metastable sets of cells: basins that a free-energy barrier divides from one another.

The barrier is read from the cut-based free energy of Krivov and Karplus (2006): minus the logarithm of the flux across
a cut through the cells. Unlike a histogram, it does not change when a coordinate is stretched. More flux crosses the
middle of a basin than crosses the barrier around it, whereas in a single basin, however slow, no cut is a bottleneck.
"""

from dataclasses import dataclass

import numpy as np

from saddleway.kinetics.estimates import FEW_RESAMPLES, Estimate
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class BarrierSearch:
    """Divide the cells at their highest barrier, and each part again, until no part has one.

    Parameters
    ----------
    least_barrier
        In kT, seen from the shallower side. Recrossings within one lag hide part of a barrier, so this is less than the
        1 kT that is usually asked of a state.
    sigmas
        The barrier must be this many standard errors above `noise_barrier`. The error comes from resampling, and from
        the number of crossings that were counted.
    noise_barrier
        In kT: what the uneven shapes of cells can make of a flat surface.
    n_directions
        Cuts are sought along this many of each part's slowest eigenvectors. A rare state is seldom the slowest.
    """

    least_barrier: float = 0.6
    sigmas: float = 3.0
    noise_barrier: float = 0.2
    n_directions: int = 8

    def fit(self, estimate: Estimate) -> Array:
        """The basin of each cell, numbered from 0. The estimate's lag should be the shortest at which cells mix."""
        counts, model = estimate.counts.matrix, estimate.model
        seen = (counts + counts.T) / 2
        # Flux is in crossings: one that goes straight over a cut adds lag / 2 to the symmetrised counts.
        one_way = np.where(model.component[:, None] == model.component, 0, seen)
        models = (model, *estimate.resamples(FEW_RESAMPLES))
        fluxes = np.array([own.joint * counts.sum() + one_way for own in models]) * (2 / model.lag)
        basins, n_basins = np.zeros(len(counts), int), 0
        pending = [np.arange(len(counts))]
        while pending:
            cells = pending.pop()
            side = self._divide(fluxes[:, cells[:, None], cells], seen[np.ix_(cells, cells)] * (2 / model.lag))
            if side is None:
                basins[cells], n_basins = n_basins, n_basins + 1
            else:
                pending += [cells[side], cells[~side]]
        return basins

    def _divide(self, fluxes: Array, seen: Array) -> Array | None:
        """A mask of the cells on one side of the highest significant barrier, if there is one.

        `fluxes` are the model's and then its resamples', of shape (1 + resamples, cells, cells).
        """
        best, side = self.least_barrier, None
        for direction in _slow_directions(fluxes[0], self.n_directions)[1]:
            order = np.argsort(direction, kind="stable")
            flux, crossings = _cut_profile(fluxes[0], order), _cut_profile(seen, order)
            # One crossing is added to every cut, so that the barrier of a cut that nothing crosses is a lower bound.
            flux += flux / np.maximum(crossings, 1e-9) * (crossings > 0) + (crossings <= 0)
            before, after = _running_argmax(flux), len(flux) - 1 - _running_argmax(flux[::-1])[::-1]
            wells = np.where(flux[before] < flux[after], before, after)
            barriers = np.log(flux[wells] / flux)
            counting_errors = np.sqrt(1 / (crossings[wells] + 1) + 1 / (crossings + 1))
            barriers[barriers < self.noise_barrier + self.sigmas * counting_errors] = 0
            cut = int(barriers.argmax())
            if barriers[cut] <= best:
                continue
            sides = (np.argsort(order)[:, None] <= [wells[cut], cut]).astype(float)
            well, top = np.log(np.sum(sides * (fluxes[1:] @ (1 - sides)), axis=1) + 1e-9).T
            if barriers[cut] > self.noise_barrier + self.sigmas * np.std(well - top):
                best, side = barriers[cut], sides[:, 1] > 0
        return side


def split_slowest(joint: Array, basins: Array) -> Array:
    """One basin more, barrier or not: the one that relaxes most slowly is cut where its conductance is least."""
    members = [np.flatnonzero(basins == basin) for basin in range(basins.max() + 1)]
    slowest = [_slow_directions(joint[np.ix_(cells, cells)], 1) for cells in members]
    chosen = int(np.argmax([values.max(initial=-1) for values, _ in slowest]))
    cells, order = members[chosen], np.argsort(slowest[chosen][1][0], kind="stable")
    weights = np.cumsum(joint[cells].sum(axis=1)[order])
    conductances = _cut_profile(joint[np.ix_(cells, cells)], order) / (weights * (weights[-1] - weights))[:-1]
    return np.where(np.isin(np.arange(len(basins)), cells[order[: conductances.argmin() + 1]]), len(members), basins)


def _slow_directions(flux: Array, n: int) -> tuple[Array, Array]:
    """The `n` largest eigenvalues below the first, and right eigenvectors as rows, of the chain with this flux."""
    root = np.sqrt(flux.sum(axis=1) + 1e-300)
    values, vectors = np.linalg.eigh(flux / np.outer(root, root))
    return values[-2 : -2 - n : -1], vectors.T[-2 : -2 - n : -1] / root


def _cut_profile(flux: Array, order: Array) -> Array:
    """The flux from the first k cells in `order` to the rest, for k from 1 to all but one."""
    upper = np.triu(flux[np.ix_(order, order)], 1)
    profile = np.cumsum(upper.sum(axis=1) - upper.sum(axis=0))[:-1]
    return np.where(profile > 1e-12 * flux.sum(), profile, 0)


def _running_argmax(values: Array) -> Array:
    return np.maximum.accumulate(np.where(values == np.maximum.accumulate(values), np.arange(len(values)), 0))
