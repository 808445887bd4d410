"""Synthetic runs beside the real ones that they were learned from."""

import numpy as np

from saddleway.metrics import autocorrelation, excess_kurtosis, nearest
from saddleway.parallel import thread_map
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record
from saddleway.synthesis.generator import Generator
from saddleway.synthesis.passages import KineticCheck

N_FRAMES = 160_000
"""About so many synthetic frames are compared with the real ones."""
LONGEST_RUN = 1000
"""The length of their runs in frames, unless the real runs are all shorter."""
MOST_RUNS = 600
N_LAGS = 10
SAMPLE = 50_000
"""The most frames of each kind that give the populations and covariances."""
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
    kinetics: KineticCheck | None = None
    """Absent unless the landscape has metastable states with passage times."""

    @classmethod
    def of(
        cls, generator: Generator, trial: list[Array], w: Array, runs: Runs, centres: Array, seed: int
    ) -> "Fidelity":
        """Compare the runs from `trial_runs` with the real mode coordinates `w`, of shape (frames, modes).

        `centres` are the means of the substates, of shape (substates, modes).
        """
        longest, length, n_modes = runs.slices()[runs.lengths.argmax()], len(trial[0]), w.shape[1]
        trace = w[longest][:TRACE]
        synthetic_trace = generator.run(w, longest.start, len(trace), np.random.default_rng(seed))[:, :n_modes]
        synthetic = np.concatenate([run[:, :n_modes] for run in trial])
        lags = np.unique(np.geomspace(1, max(length // 2, 1), N_LAGS).astype(int))
        samples = [sampled(values, SAMPLE) for values in (w, synthetic)]
        nearest_centres = [nearest(values, centres)[0][:, 0] for values in (*samples, trace, synthetic_trace)]
        return cls(
            np.array([np.bincount(own, minlength=len(centres)) / len(own) for own in nearest_centres[:2]]),
            lags,
            np.array(
                [autocorrelation(w, runs, lags), autocorrelation(synthetic, Runs.of([length] * len(trial)), lags)]
            ),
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


def trial_runs(generator: Generator, w: Array, runs: Runs, seed: int) -> list[Array]:
    """Synthetic runs of one length for the checks, in the generator's coordinates. `w` are the real modes."""
    rng, length = np.random.default_rng(seed), min(LONGEST_RUN, runs.lengths.max())
    n_runs = min(N_FRAMES // length, MOST_RUNS)
    plans = list(zip(generator.spread_starts(n_runs, rng), rng.spawn(n_runs), strict=True))
    return thread_map(lambda plan: generator.run(w, plan[0], length, plan[1]), plans)
