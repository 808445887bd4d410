"""The lag of the Markov model: the shortest at which its timescales have levelled off."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from saddleway.kinetics.estimates import Discretisation
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class LagChoice:
    """Lags double in turn. The drift is the mean logarithmic growth of the slowest timescales in one doubling.

    Parameters
    ----------
    level_drift
        Timescales have levelled off when they drift by less than this.
    noise_share
        With plenty of data, the lag grows on until the drift is under this share of the timescales' standard error, so
        that the bias does not exceed the noise.
    least_drift
        Less than this is never worth a longer lag.
    tolerable_drift
        This much is accepted where a longer lag would lose a state. The intervals allow for the drift.
    n_processes
        The drift is taken over at most so many processes. Faster ones would ask for a lag that hides their own states.
    """

    level_drift: float = 0.1
    noise_share: float = 0.4
    least_drift: float = 0.01
    tolerable_drift: float = 0.25
    n_processes: int = 3

    def drift(self, data: Discretisation, lag: int, n_slow: int) -> float:
        """Of the `n_slow` processes between states, from `lag` to twice that; NaN if the runs are too short for it."""
        if 2 * lag > data.longest_lag:
            return np.nan
        shorter, longer = (self._slowest(data, own, n_slow) for own in (lag, 2 * lag))
        n = min(len(shorter), len(longer))
        resolved = shorter[:n] > lag
        return float(np.log(longer[:n] / shorter[:n])[resolved].mean()) if resolved.any() else 0.0

    def choose(self, data: Discretisation, shortest: int, n_slow: int, n_resolved: Callable[[int], int]) -> int:
        """The first lag from `shortest` on at which the timescales are level; else the one at which they drift least.

        `n_resolved(lag)` is the number of states that outlast a lag.
        """
        lag, drifts = shortest, {}
        while 2 * lag <= data.longest_lag and self._slowest(data, lag, n_slow).max(initial=0) > 2 * lag:
            drifts[lag] = abs(self.drift(data, lag, n_slow))
            if drifts[lag] < self.tolerable_drift and n_resolved(2 * lag) < n_resolved(lag):
                return lag
            if drifts[lag] < self.level_drift:
                replicas = data.at(lag).resampled_timescales(len(self._slowest(data, lag, n_slow)))
                noise = np.log(replicas).std(axis=0).mean()
                if n_slow == 0 or drifts[lag] < max(self.noise_share * noise, self.least_drift):
                    return lag
            lag *= 2
        return min(drifts, key=drifts.__getitem__, default=shortest)

    def tested(self, data: Discretisation, lag: int) -> list[int]:
        """The lags that a model is tested at: shorter ones, and its multiples up to about its slowest timescale."""
        slowest = data.at(lag).model.timescales.max(initial=0)
        longest = min(max(slowest, 4 * lag), data.longest_lag)
        multiples = [lag * 2**power for power in range(1, int(np.log2(max(longest / lag, 1))) + 1)]
        fractions = [lag >> power for power in (3, 2, 1) if lag >> power]
        return [*fractions, lag, *multiples[:3], *multiples[4::2]]

    def _slowest(self, data: Discretisation, lag: int, n_slow: int) -> Array:
        """The timescales of the processes between states; with one state, the slowest within it."""
        return data.at(lag).model.timescales[: np.clip(n_slow, 1, self.n_processes)]
