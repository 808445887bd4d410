"""Anharmonic modes: whiten, rotate by JADE, and sort by amplitude."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from saddleway.errors import require
from saddleway.metrics import column_moments
from saddleway.modes.cumulants import cumulant_matrices
from saddleway.modes.jade import jade, joint_diagonaliser
from saddleway.modes.moments import Moments
from saddleway.parallel import for_blocks
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record

MOST_MODES = 100
"""JADE's memory grows as the fourth power of the number of modes."""


class Modes(Record):
    """A linear model x = mean + U w, in which the coordinates w have unit variance and no correlation."""

    mean: Array
    vectors: Array
    """U, of shape (d, n_modes). Its columns are not orthogonal."""
    unmixing: Array
    """U⁺, of shape (n_modes, d)."""
    converged: bool = True

    @classmethod
    def principal(cls, moments: Moments, n_modes: int, at_most: int | None = None) -> "Modes":
        """Whitened principal components: `n_modes`, or as many as the data support."""
        require(1 <= n_modes <= MOST_MODES, f"--modes must be from 1 to {MOST_MODES}, not {n_modes}.")
        variances, axes = moments.principal_components()
        supported = int(np.sum(variances > moments.resolution))
        require(supported, "Nothing moves: every frame is the same.")
        m = min(n_modes, supported, moments.n - 1, at_most or n_modes)
        return cls(moments.mean, axes[:, :m] * np.sqrt(variances[:m]), (axes[:, :m] / np.sqrt(variances[:m])).T)

    @property
    def n_modes(self) -> int:
        return len(self.unmixing)

    @property
    def amplitudes(self) -> Array:
        """The norm of each mode: the displacement at one standard deviation."""
        return np.linalg.norm(self.vectors, axis=0)

    def transform(self, x: ArrayLike) -> Array:
        """w = U⁺ (x − mean), for x of shape (n, d) or (n, atoms, 3)."""
        x = np.asarray(x)
        x, mean, unmixing = x.reshape(len(x), -1), self.mean.astype(np.float32), self.unmixing.T.astype(np.float32)
        require(x.shape[1] == len(mean), f"The modes have {len(mean)} coordinates, and these frames {x.shape[1]}.")
        w = np.empty((len(x), self.n_modes), np.float32)
        for_blocks(lambda rows: np.matmul(x[rows] - mean, unmixing, out=w[rows]), len(x), 8192)
        return w

    def reconstruct(self, w: ArrayLike) -> Array:
        """mean + U w, of shape (n, d)."""
        return np.asarray(w, np.float32) @ self.vectors.T.astype(np.float32) + self.mean.astype(np.float32)

    def mixed(self, matrix: Array) -> "Modes":
        """The modes whose coordinates are `w @ matrix`."""
        return self.replace(vectors=self.vectors @ np.linalg.inv(matrix).T, unmixing=matrix.T @ self.unmixing)


@dataclass(frozen=True, kw_only=True)
class QAA:
    """Quasi-anharmonic analysis (Savol et al., equations 1 to 5) of superposed coordinates or any other features.

    Examples
    --------
    >>> sources = np.random.default_rng(0).laplace(size=(5000, 2)) / np.sqrt(2)
    >>> modes = QAA(n_modes=2).fit(sources @ [[3.0, 0.0], [1.0, 1.0]])
    >>> abs(modes.vectors.T).round()
    array([[3., 0.],
           [1., 1.]])
    """

    n_modes: int = 30

    def fit(self, x: ArrayLike) -> Modes:
        """The modes of frames of shape (n, d) or (n, atoms, 3), by falling amplitude."""
        x = np.asarray(x)
        require(x.ndim >= 2 and len(x) > 1, f"Modes need at least two frames of shape (n, d), not {x.shape}.")
        x = x.reshape(len(x), -1)
        plan = Moments.plan(sampled(x, 2000), self.n_modes)
        moments = reduce(add, for_blocks(lambda rows: Moments.of(*plan, x[rows]), len(x), 8192))
        require(np.isfinite(moments.powers).all(), "The frames hold NaN or infinite values.")
        principal = Modes.principal(moments, self.n_modes)
        return anharmonic(principal, principal.transform(x))[0]


def whitening(y: Array) -> Array:
    """The symmetric matrix that makes centred rows white."""
    covariance = np.sum(for_blocks(lambda rows: (y[rows].T @ y[rows]).astype(float), len(y), 8192), axis=0) / len(y)
    variances, axes = np.linalg.eigh(covariance)
    return axes / np.sqrt(np.maximum(variances, 1e-6 * variances[-1])) @ axes.T


def times(y: Array, matrix: Array, out: Array | None = None) -> Array:
    """`y @ matrix` in float32, on threads; `out` may be `y`."""
    product, matrix = np.empty((len(y), matrix.shape[1]), np.float32) if out is None else out, matrix.astype(np.float32)
    for_blocks(lambda rows: product.__setitem__(rows, y[rows] @ matrix), len(y), 8192)
    return product


def anharmonic(principal: Modes, y: Array, at_most: int | None = None) -> tuple[Modes, Array]:
    """Rotate `principal` modes by JADE on `at_most` of their coordinates `y`; also returns the map from y to w."""
    white = whitening(y)  # `y` is white already, but for rounding and the approximation used on wide data
    sample = sampled(y, at_most or len(y))
    sample = sample if abs(white - np.eye(len(white))).max() < 1e-4 else times(sample, white)
    rotation, converged = jade(sample if len(sample) == len(y) else standardised(sample))
    order = np.argsort(-principal.mixed(white @ rotation).amplitudes, kind="stable")
    matrix = white @ _signed(rotation[:, order], sample)
    return principal.mixed(matrix).replace(converged=converged), matrix


def standardised(y: Array) -> Array:
    """Rows centred and made white again, with the least change of axes."""
    centred = y - y.mean(axis=0, dtype=float).astype(np.float32)
    return times(centred, whitening(centred), centred)


def _signed(rotation: Array, y: Array) -> Array:
    """Point each mode towards its longer tail, which does not depend on how the molecule is oriented."""
    return rotation * np.where(column_moments(times(sampled(y, 100_000), rotation))[2] < 0, -1, 1)


def time_lagged(modes: Modes, w: Array, runs: Runs, lag: int, order: int = 2) -> tuple[Modes, Array]:
    """Modes in the same subspace that are uncoupled across `lag` frames, slowest first, with their autocorrelations.

    Order 2 diagonalises the time-lagged covariance (TICA; ANCA's TD2), and order 4 the time-lagged cumulants (TD4).
    """
    require(order in (2, 4), f"The order of time-lagged modes is 2 or 4, not {order}.")
    require(1 <= lag < runs.lengths.max(), f"The lag must be from 1 to {runs.lengths.max() - 1} frames, not {lag}.")
    rows = runs.lagged(lag, 500_000)
    products = for_blocks(lambda some: w.take(rows[some], 0).T @ w.take(rows[some] + lag, 0), len(rows), 8192)
    lagged = np.sum(products, axis=0, dtype=float) / len(rows)
    lagged = (lagged + lagged.T) / 2
    rotation, converged = np.linalg.eigh(lagged)[1], True
    if order == 4:
        rotation, converged = joint_diagonaliser(cumulant_matrices(w[rows], w[rows + lag]))
    memory = np.einsum("ik,ij,jk->k", rotation, lagged, rotation)
    slowest = np.argsort(-memory, kind="stable")
    return modes.mixed(_signed(rotation[:, slowest], w)).replace(converged=converged), memory[slowest]
