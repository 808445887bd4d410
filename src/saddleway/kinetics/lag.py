"""The lag of the Markov model: the shortest at which its timescales have levelled off."""

from dataclasses import dataclass

import numpy as np

from saddleway.kinetics.estimates import Discretisation
from saddleway.kinetics.partition import Partition


@dataclass(frozen=True, kw_only=True)
class LagChoice:
    """Lags double in turn. The drift is the relative change in one doubling of the timescales between the states.

    Parameters
    ----------
    level_drift
        Timescales have levelled off when they drift by less than this.
    noise_share
        With plenty of data, the lag grows on until the drift is under this share of the timescales' standard error, so
        that the bias does not exceed the noise.
    most_refinement
        For that the lag grows by at most this factor, which divides the bias by as much.
    least_drift
        Less than this is never worth a longer lag.
    tolerable_drift
        This much drift of the slowest timescale is accepted where a longer lag would lose a state. The intervals allow
        for the drift.
    margin
        A longer lag counts as losing a state unless the state outlasts the least lifetime by this factor.
    """

    level_drift: float = 0.1
    noise_share: float = 0.4
    most_refinement: int = 4
    least_drift: float = 0.01
    tolerable_drift: float = 0.25
    margin: float = 1.5

    def choose(self, partition: Partition, shortest: int, shortest_lifetime: float) -> int:
        """The first lag from `shortest` on at which the timescales are level; else the one at which they drift least.

        A state is lost if its lifetime is under `shortest_lifetime` lags.
        """
        lag, longest, drifts = shortest, partition.data.longest_lag, {}
        while 2 * lag <= longest and partition.timescales(lag).max(initial=0) > lag:
            drift = drifts[lag] = partition.drift(lag)
            kept = partition.n_outlasting(lag, shortest_lifetime)
            kept_later = partition.n_outlasting(2 * lag, self.margin * shortest_lifetime)
            if drift < self.least_drift or (kept_later < kept and partition.drift(lag, 1) < self.tolerable_drift):
                return lag
            if drift < self.level_drift:
                if drift < self.noise_share * partition.noise(lag):
                    return lag
                longest = min(longest, 2 * self.most_refinement * lag)
            lag *= 2
        if min(drifts.values(), default=0) > self.tolerable_drift:  # then no lag is worth losing a state for
            most = partition.n_outlasting(shortest, shortest_lifetime)
            drifts = {lag: drifts[lag] for lag in drifts if partition.n_outlasting(lag, shortest_lifetime) >= most}
        return min(drifts, key=drifts.__getitem__, default=shortest)

    def tested(self, data: Discretisation, lag: int) -> list[int]:
        """The lags that a model is tested at: shorter ones, and multiples up to its slowest timescale, or 32 lags."""
        slowest = data.at(lag).model.timescales.max(initial=0)
        longest = min(max(slowest, 32 * lag), data.longest_lag)
        multiples = [lag * 2**power for power in range(1, int(np.log2(max(longest / lag, 1))) + 1)]
        fractions = [lag >> power for power in (3, 2, 1) if lag >> power]
        return [*fractions, lag, *multiples[:3], *multiples[4::2]]
