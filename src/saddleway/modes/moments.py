"""Sums over frames that can be made in pieces, anywhere, and added."""

from dataclasses import dataclass

import numpy as np

from saddleway.metrics import column_moments, leading_span
from saddleway.store import Array

NARROW = 128
"""Up to this many columns, products are in float64: a user's features may differ in scale by many orders."""
WIDEST_COVARIANCE = 1500
"""With more columns than this the covariance is never formed, only its product with a `probe`."""
PROBE_MARGIN = 160
"""Columns of the probe beyond twice the modes. They keep the last modes accurate where the spectrum is flat."""


@dataclass(frozen=True)
class Moments:
    """Sums of rows taken about an `origin` near their mean, which keeps float32 products accurate."""

    origin: Array
    probe: Array | None
    n: int
    powers: Array
    """Each column's sum, and sum of squares."""
    products: Array
    """XᵀX of the centred rows X, with shape (d, d); or its product with the `probe`, with the probe's shape."""

    @staticmethod
    def plan(sample: Array, n_modes: int) -> tuple[Array, Array | None]:
        """An origin and, for wide data, orthonormal columns that nearly span the leading components of a sample."""
        origin = sample.mean(axis=0, dtype=float).astype(np.float32)
        if sample.shape[1] <= WIDEST_COVARIANCE:
            return origin, None
        # A sample spans no more directions than it has rows.
        n_columns = min(2 * n_modes + PROBE_MARGIN, len(sample))
        return origin, leading_span(np.subtract(sample, origin, dtype=np.float32), n_columns)

    @classmethod
    def of(cls, origin: Array, probe: Array | None, rows: Array) -> "Moments":
        """The sums over `rows` of shape (n, d), with the `origin` and `probe` from `plan`."""
        centred = np.subtract(rows, origin, dtype=np.float32)
        factor = centred.astype(float) if len(origin) <= NARROW else centred
        products = factor.T @ (factor if probe is None else factor @ probe)
        return cls(origin, probe, len(rows), column_moments(centred)[:2] * len(rows), products.astype(float))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.origin, self.probe, self.n + other.n, self.powers + other.powers, self.products + other.products
        )

    @property
    def mean(self) -> Array:
        return self.origin + self.powers[0] / self.n

    @property
    def variance(self) -> Array:
        return np.maximum(self.powers[1] / self.n - np.square(self.powers[0] / self.n), 0)

    @property
    def resolution(self) -> float:
        """The variance below which a component is rounding, of the data or of the products."""
        largest = np.float32(np.max(abs(self.mean) + np.sqrt(self.variance)) + 1e-30)
        return max(float(10 * np.spacing(largest)) ** 2, 1e-6 * self.variance.sum() * (len(self.origin) > NARROW))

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
