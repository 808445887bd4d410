"""Synthetic runs beside the real ones that they were learned from."""

import numpy as np

from saddleway.metrics import autocorrelation, excess_kurtosis, nearest
from saddleway.parallel import thread_map
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record
from saddleway.synthesis.generator import Generator

N_RUNS = 160
"""How many synthetic runs are compared with the real ones."""
LONGEST_RUN = 1000
"""Their length in frames, unless the real runs are all shorter."""
TRACE = 2000
"""The most frames kept in `Fidelity.trace`."""


class Fidelity(Record):
    """Statistics of real and of synthetic runs. In each array but `lags`, the first axis is (real, synthetic)."""

    populations: Array
    """The share of frames nearest each substate's centre, of shape (2, substates)."""
    lags: Array
    """The lags of `autocorrelation`, in frames."""
    autocorrelation: Array
    """Shape (2, lags, modes)."""
    kurtosis: Array
    """The excess kurtosis of each mode, of shape (2, modes)."""
    covariance: Array
    """The covariance of the mode coordinates, of shape (2, modes, modes)."""
    trace: Array
    """The nearest centre along the start of the longest run, and along a synthetic run from the same frame."""

    @classmethod
    def of(cls, generator: Generator, w: Array, runs: Runs, centres: Array, seed: int) -> "Fidelity":
        """Generate runs, and compare them with the real mode coordinates `w`, of shape (frames, modes).

        `centres` are the means of the substates, of shape (substates, modes).
        """
        rng, longest = np.random.default_rng(seed), runs.slices()[runs.lengths.argmax()]
        length, trace = min(LONGEST_RUN, longest.stop - longest.start), w[longest][:TRACE]

        def run(plan: tuple[int, np.random.Generator], length: int = length) -> Array:
            return np.concatenate(list(generator.stream(w[plan[0]], generator.labels[plan[0]], length, plan[1])))

        synthetic_trace = run((longest.start, rng), len(trace))
        synthetic = np.concatenate(
            thread_map(run, list(zip(generator.spread_starts(N_RUNS, rng), rng.spawn(N_RUNS), strict=True)))
        )
        lags = np.unique(np.geomspace(1, max(length // 2, 1), 10).astype(int))
        samples = [sampled(values, 50_000) for values in (w, synthetic)]
        nearest_centres = [nearest(values, centres)[0][:, 0] for values in (*samples, trace, synthetic_trace)]
        return cls(
            np.array([np.bincount(own, minlength=len(centres)) / len(own) for own in nearest_centres[:2]]),
            lags,
            np.array([autocorrelation(w, runs, lags), autocorrelation(synthetic, Runs.of([length] * N_RUNS), lags)]),
            np.array([excess_kurtosis(values) for values in (w, synthetic)]),
            np.array([np.atleast_2d(np.cov(values, rowvar=False)) for values in samples]),
            np.array(nearest_centres[2:]),
        )

    def errors(self) -> dict[str, float]:
        """Total variation of the populations; mean errors of autocorrelation and kurtosis; ratio of variances."""
        return {
            "populations": float(abs(np.diff(self.populations, axis=0)).sum() / 2),
            "autocorrelation": float(abs(np.diff(self.autocorrelation, axis=0)).mean()),
            "kurtosis": float(abs(np.diff(self.kurtosis, axis=0)).mean()),
            "spread": float(np.trace(self.covariance[1]) / np.trace(self.covariance[0])),
        }
