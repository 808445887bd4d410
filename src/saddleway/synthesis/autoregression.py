"""The published model: an AR(2) process for each substate (Savol et al., sections 7.1 and 7.2)."""

from collections.abc import Iterator

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.metrics import group_means
from saddleway.parallel import summing_kernel, thread_map
from saddleway.runs import Runs
from saddleway.store import Array, Record

BLOCK = 4096
MOST_TRIPLES = 200_000
ESCAPE = 5
"""A run has diverged when it is this many times further out than any real frame."""


class Autoregression(Record):
    """w_t = A₁ w_(t−1) + A₂ w_(t−2) + e_t with e ~ N(0, R), where w is taken about the substate's centre."""

    centres: Array
    """The mean of each substate, of shape (substates, modes)."""
    first: Array
    """A₁ of each substate, of shape (substates, modes, modes)."""
    second: Array
    """A₂, of the same shape."""
    noise: Array
    """The noise covariance R, of the same shape."""
    n_triples: Array
    """How many triples of successive frames each substate's model was fitted on."""
    radius: float
    """The norm of the outermost real frame."""

    @classmethod
    def fit(cls, w: Array, labels: Array, runs: Runs) -> "Autoregression":
        """Fit a model for each substate by least squares on triples of successive frames.

        Parameters
        ----------
        w
            Mode coordinates of shape (frames, modes).
        labels
            The substate of each frame, from 0. A triple belongs to the substate of its middle frame.
        runs
            Where each run lies among the rows of `w`. No triple spans two runs.
        """
        n, m = labels.max() + 1, w.shape[1]
        centres, middles = group_means(w, labels, n), runs.lagged(2, MOST_TRIPLES) + 1
        require(len(middles), "No run has three frames, which a second-order model needs.")
        counts = np.bincount(labels[middles], minlength=n)
        members = np.split(middles[np.argsort(labels[middles], kind="stable")], np.cumsum(counts)[:-1])

        def solve(substate: int) -> tuple[Array, Array]:
            triples = w[members[substate][:, None] + [0, -1, 1]] - centres[substate]
            products = (triples := triples.reshape(len(triples), 3 * m)).T @ triples
            past, crossed = products[: 2 * m, : 2 * m], products[: 2 * m, 2 * m :]
            # The tiny ridge gives the least-norm solution where a substate has fewer triples than unknowns.
            weights = np.linalg.solve(past + (1e-9 * np.trace(past) / m + 1e-30) * np.eye(2 * m), crossed).T
            return weights, (products[2 * m :, 2 * m :] - weights @ crossed) / max(len(triples), 1)

        weights, noise = (np.array(part, np.float32) for part in zip(*thread_map(solve, range(n)), strict=True))
        radius = float(np.sqrt(np.einsum("ij,ij->i", w, w).max()))
        return cls(centres, weights[:, :, :m].copy(), weights[:, :, m:].copy(), noise, counts, radius)

    def eigenvalues(self, substate: int) -> Array:
        """The moduli of the eigenvalues of [[A₁, A₂], [I, 0]], largest first."""
        m = self.centres.shape[1]
        companion = np.block([[self.first[substate], self.second[substate]], [np.eye(m), np.zeros((m, m))]])
        return np.sort(abs(np.linalg.eigvals(companion)))[::-1]

    def decay_times(self, substate: int, dt: float = 1.0) -> Array:
        """The 2 × modes decay times −dt / ln |λ| in the unit of `dt`, longest first; infinite where |λ| ≥ 1."""
        moduli = np.maximum(self.eigenvalues(substate), 1e-300)
        return np.divide(-dt, np.log(moduli), out=np.full(len(moduli), np.inf), where=moduli < 1)

    def stream(self, start: Array, n_frames: int, rng: np.random.Generator) -> Iterator[Array]:
        """Generate one run of `n_frames` from `start`, of shape (modes,), in blocks of shape (frames, modes).

        Each step uses the model of the nearest centre. A `SaddlewayError` is raised if the run diverges.
        """
        variances, axes = np.linalg.eigh(self.noise)
        roots = axes * np.sqrt(np.maximum(variances, 0))[:, None]
        steps = np.concatenate([self.first, self.second, roots], axis=2).astype(np.float32)
        latest, centres = np.array([start, start], np.float32), self.centres.astype(np.float32)
        for done in range(0, n_frames, BLOCK):
            block = rng.standard_normal((min(BLOCK, n_frames - done), len(start)), np.float32)
            sound = _advance(centres, steps, (ESCAPE * self.radius) ** 2, latest, block)
            if sound < len(block):
                unstable = sum(self.eigenvalues(substate)[0] >= 1 for substate in range(len(centres)))
                raise SaddlewayError(
                    f"The paper's generator diverged at frame {done + sound:,}: {unstable} of {len(centres)} substates "
                    "have a growing motion (|λ| ≥ 1). Leave out --recipe paper; the default generator is bounded."
                )
            yield block


@summing_kernel
def _advance(centres: Array, steps: Array, limit: float, latest: Array, block: Array) -> int:
    """Replace the noise in `block` by frames; return how many stayed within the squared norm `limit`."""
    m = centres.shape[1]
    inputs = np.empty(3 * m, np.float32)
    for t in range(len(block)):
        substate, closest = 0, np.float32(np.inf)
        for s in range(len(centres)):
            squared = np.float32(0)
            for k in range(m):
                squared += (latest[0, k] - centres[s, k]) ** 2
            if squared < closest:
                substate, closest = s, squared
        norm = 0.0
        for k in range(m):
            inputs[k], inputs[m + k] = latest[0, k] - centres[substate, k], latest[1, k] - centres[substate, k]
            inputs[2 * m + k], block[t, k], latest[1, k] = block[t, k], latest[0, k], latest[0, k]
            norm += latest[0, k] ** 2
        if not norm <= limit:
            return t
        for k in range(m):
            value = centres[substate, k]
            for j in range(3 * m):
                value += steps[substate, k, j] * inputs[j]
            latest[0, k] = value
    return len(block)
