"""A walker on a lattice with two wells and some channels, whose exact rate and shares follow from linear algebra."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from numba import njit
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spsolve

SIDE, STEPS = 41, 8
SITES = np.stack(np.meshgrid(*[np.linspace(-2.5, 2.5, SIDE)] * 2, indexing="ij"), -1).reshape(-1, 2)
WELLS = np.array([[-1.0, 0.0], [1.0, 0.0]])
STATES = ("ball(-1,0;0.3)", "ball(1,0;0.3)")

# Each channel has its corners, its height in kT, and the depth of a well halfway along it.
FORK = ((((-1, 0), (0, 1.2), (1, 0)), 2.8, 0), (((-1, 0), (0, -1.2), (1, 0)), 3.6, 0))
HOOK = ((((-1, 0), (-1, 1.8), (2.2, 1.8), (2.2, -1.3), (1, -1.3), (1, 0)), 1.8, 0),)
RESTING = ((((-1, 0), (0, 1.3), (1, 0)), 3.4, 3.4), FORK[1])


@dataclass(frozen=True)
class Surface:
    energy: np.ndarray
    rate: float
    """Per frame, from the left well to the right one."""
    upper_share: float
    """Of the reactive flux, at positive y where it crosses x = 0."""
    committor: np.ndarray

    def runs(self, n_runs, n_frames, seed=0, temperature=1):
        """Arrays of shape (frames, 2), started from the equilibrium at a multiple of the temperature."""
        rng, weights = np.random.default_rng(seed), np.exp(-self.energy / temperature) * (self.energy < 7)
        sites = _walk(self.energy, rng.choice(len(SITES), n_runs, p=weights / weights.sum()), n_frames, rng)
        return list(SITES[sites] + rng.uniform(-1 / 16, 1 / 16, (*sites.shape, 2)))

    def committor_at(self, xy):
        return self.committor[np.rint((xy + 2.5) * 8).astype(int) @ [SIDE, 1]]


@cache
def surface(channels):
    def valley(points, height, width):
        return height + np.square(SITES[:, None] - points).sum(axis=2).min(axis=1) / (2 * width**2)

    parts = [valley(WELLS, 0, 0.2)]
    for corners, height, depth in channels:
        line = np.concatenate([np.linspace(a, b, 40) for a, b in pairwise(corners)])
        parts += [valley(line, height, 0.15), valley(line[len(line) // 2][None], height - depth, 0.17)]
    energy = np.minimum(np.min(parts, axis=0), 25)
    i, j = np.nonzero(np.isclose(np.abs(SITES[:, None] - SITES).sum(axis=2), 1 / 8))
    weights = np.exp(-energy) / np.exp(-energy).sum()
    flow = np.minimum(weights[i], weights[j]) / 4
    laplacian = (diags_array(np.bincount(i, flow)) - csr_array((flow, (i, j)))).tocsr()
    left, right = (np.linalg.norm(SITES - well, axis=1) <= 0.3 for well in WELLS)
    committor, free = right.astype(float), ~(left | right)
    committor[free] = spsolve(laplacian[free][:, free].tocsc(), -laplacian[free] @ committor)
    net = flow * (committor[j] - committor[i]) * ((SITES[i, 0] < 0) & (SITES[j, 0] >= 0))
    rate = STEPS * net.sum() / (weights @ (1 - committor))
    return Surface(energy, rate, net[SITES[i, 1] > 0].sum() / net.sum(), committor)


@njit(cache=True)
def _walk(energy, starts, n_frames, rng):
    visited = np.empty((len(starts), n_frames), np.int64)
    for run, site in enumerate(starts):
        for step in range(n_frames * STEPS):
            other = site + (1, -1, SIDE, -SIDE)[int(4 * rng.random())]
            inside = 0 <= other < SIDE**2 and abs(other % SIDE - site % SIDE) <= 1
            if inside and rng.random() < np.exp(energy[site] - energy[other]):
                site = other
            visited[run, step // STEPS] = site
    return visited
