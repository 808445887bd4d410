"""Sums over frames that can be made in pieces, anywhere, and added."""

from dataclasses import dataclass

import numpy as np

from saddleway.parallel import for_blocks, summing_kernel
from saddleway.store import Array, read_only

WIDEST_COVARIANCE = 1500
"""With more columns than this the covariance is never formed, only its product with a `probe`."""


@dataclass(frozen=True)
class Moments:
    """Sums of rows taken about an `origin` near their mean, which keeps float32 products accurate."""

    origin: Array
    probe: Array | None
    n: int
    powers: Array
    """Each column's sums of first to fourth powers."""
    products: Array

    @staticmethod
    def plan(sample: Array, n_modes: int) -> tuple[Array, Array | None]:
        """An origin and, for wide data, orthonormal columns that nearly span the leading components of a sample."""
        origin = sample.mean(axis=0, dtype=float).astype(np.float32)
        if sample.shape[1] <= WIDEST_COVARIANCE:
            return origin, None
        centred = sample - origin
        probe = np.random.default_rng(0).standard_normal((sample.shape[1], 2 * n_modes + 160), np.float32)
        for _ in range(3):
            probe = np.linalg.qr(centred.T @ (centred @ probe))[0]
        return origin, probe

    @classmethod
    def of(cls, origin: Array, probe: Array | None, rows: Array) -> "Moments":
        centred = np.subtract(rows, origin, dtype=np.float32)
        products = centred.T @ (centred if probe is None else centred @ probe)
        return cls(origin, probe, len(rows), _power_sums(read_only(centred)), products.astype(float))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.origin, self.probe, self.n + other.n, self.powers + other.powers, self.products + other.products)

    @property
    def mean(self) -> Array:
        return self.origin + self.powers[0] / self.n

    @property
    def variance(self) -> Array:
        return _central(self.powers / self.n)[0]

    @property
    def kurtosis(self) -> Array:
        """Each column's excess kurtosis."""
        return _kurtosis(self.powers / self.n)

    def principal_components(self) -> tuple[Array, Array]:
        """The covariance's eigenvalues, largest first, and its eigenvectors as columns."""
        shift = self.powers[0] / self.n
        if self.probe is None:
            values, vectors = np.linalg.eigh(self.products / self.n - np.outer(shift, shift))
            return values[::-1], vectors[:, ::-1]
        # Nyström's approximation, C ≈ (CP)(PᵀCP)⁻¹(CP)ᵀ.
        applied = self.products / self.n - np.outer(shift, shift @ self.probe)
        values, vectors = np.linalg.eigh(self.probe.T @ applied)
        kept = values > 1e-6 * values[-1]
        vectors, roots, _ = np.linalg.svd(applied @ (vectors[:, kept] / np.sqrt(values[kept])), full_matrices=False)
        return roots**2, vectors


def column_moments(values: Array) -> Array:
    """The means of the first four powers of each column, of shape (4, columns)."""
    values = read_only(np.ascontiguousarray(values, np.float32))
    return np.sum(for_blocks(lambda rows: _power_sums(values[rows]), len(values), 65536), axis=0) / len(values)


def excess_kurtosis(values: Array) -> Array:
    """Of each column; 0 for a Gaussian."""
    return _kurtosis(column_moments(values))


def _central(raw: Array) -> tuple[Array, Array]:
    m1, m2, m3, m4 = raw
    return np.maximum(m2 - m1**2, 0), m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4


def _kurtosis(raw: Array) -> Array:
    second, fourth = _central(raw)
    return np.divide(fourth, second**2, out=np.full(len(second), 3.0), where=second > 0) - 3


@summing_kernel
def _power_sums(values: Array) -> Array:
    first, second = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    third, fourth = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    for row in range(len(values)):
        for k in range(values.shape[1]):
            x = np.float64(values[row, k])
            first[k] += x
            second[k] += x * x
            third[k] += x * x * x
            fourth[k] += x * x * x * x
    sums = np.empty((4, values.shape[1]))
    for k in range(values.shape[1]):
        sums[0, k], sums[1, k], sums[2, k], sums[3, k] = first[k], second[k], third[k], fourth[k]
    return sums
