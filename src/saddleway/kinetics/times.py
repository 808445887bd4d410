"""Populations, lifetimes and passage times with their intervals, as far as the runs determine them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv, logit

from saddleway.kinetics.coarse import RateModel
from saddleway.kinetics.resampling import CONFIDENCE, Resampling
from saddleway.kinetics.visits import Visits
from saddleway.store import Array, Record


class StateKinetics(Record):
    """What is known of some states, with times in frames.

    The first axis of `populations`, `lifetimes` and `passage_times` is (estimate, low, high). A time that the runs do
    not determine is NaN, and only its `low` is given, as a bound. A population that they do not determine is all NaN.
    """

    populations: Array
    lifetimes: Array
    passage_times: Array
    """From the state of a row to that of a column."""
    exits: Array
    """Counted directly, from the core of a row's state to that of a column's."""
    passages_seen: Array
    """The exits counted at the weakest link between each two states."""
    rates: RateModel


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """How much of it a number needs.

    Parameters
    ----------
    fewest_passages
        With two, the 95% interval of a rate would span a factor of 30.
    widest_interval
        The greatest ratio of a time's upper limit to its lower one.
    widest_population
        A population whose interval is narrower than this is given, even if the state was seldom entered.
    largest_mismatch
        Where the model has over so many times the passages that are seen, only those seen count as evidence.
    largest_outside
        Populations are those within the group of states that holds most frames. They are given only if at most this
        share of the frames is in states from which no run comes to that group.
    """

    fewest_passages: int = 3
    widest_interval: float = 30.0
    widest_population: float = 0.25
    largest_mismatch: float = 3.0
    largest_outside: float = 0.1

    def weigh(
        self,
        rates: RateModel,
        replicas: list[RateModel],
        other_lag: RateModel,
        drift: float,
        visits: Visits,
        resampling: Resampling,
        barrier_starts: int = 0,
    ) -> StateKinetics:
        """The model's numbers where states exchange both ways, and direct counts where runs only go one way.

        Parameters
        ----------
        rates, replicas
            From all the data, and from each resample.
        other_lag, drift
            The rates at half or twice the lag, and the drift of the slowest timescales. The systematic error of a time
            is taken to be half of its own change with the lag, or the drift if that is more.
        barrier_starts
            The runs that start between states. They tell the model of passages that no run makes whole.
        """
        seen, exits = visits.bottlenecks(), visits.exits
        together = rates.group[:, None] == rates.group
        unseen = barrier_starts // visits.n_states * ~self._contradicted(rates, visits)
        evidence = seen + unseen[:, None] * together
        models = (rates, other_lag, *replicas)
        durations = visits.stop - visits.start

        def totals(chosen: Array, groups: Array, n: int, values: Array | None = None) -> Array:
            """Sums over some visits, for each of `models`."""
            values = None if values is None else values[chosen]
            whole = np.bincount(groups[chosen], values, n)
            return np.vstack([whole, whole, resampling.totals(visits.start[chosen], groups[chosen], n, values)])

        with np.errstate(divide="ignore", invalid="ignore"):
            n, everything = visits.n_states, np.ones(len(durations), bool)
            escapes = (visits.following >= 0) & ~together[visits.state, visits.following]
            escape_rates = totals(escapes, visits.state, n) / totals(everything, visits.state, n, durations)
            lifetimes = 1 / (1 / np.array([model.lifetimes for model in models]) + np.nan_to_num(escape_rates))
            passages, waited = np.array([model.passage_times for model in models]), np.zeros((n, n))
            for source, target in zip(*np.nonzero(~np.eye(n, dtype=bool)), strict=True):
                waiting = visits.waiting(source, target)
                waited[source, target] = durations[waiting].sum()
                if not together[source, target]:
                    arrivals = waiting & (visits.following == target)
                    evidence[source, target] = seen[source, target] = arrivals.sum()
                    times, counts = (
                        totals(waiting, 0 * visits.state, 1, durations),
                        totals(arrivals, 0 * visits.state, 1),
                    )
                    passages[:, source, target] = (times / counts)[:, 0]
            drift = np.fmax(abs(drift), self._disagreement(lifetimes[0], visits) / 2)
            lifetime_evidence = exits.sum(axis=1) + unseen * (together.sum(axis=1) > 1)
            passage_times = self._times(passages, drift, evidence, waited, seen, resampling)
            passage_times[:, np.arange(n), np.arange(n)] = np.nan
            populations = np.array([model.populations for model in models])
            return StateKinetics(
                self._populations(populations, rates.group, passage_times, evidence, visits, resampling),
                self._times(lifetimes, drift, lifetime_evidence, visits.times, exits.sum(axis=1), resampling),
                passage_times,
                exits,
                seen,
                rates,
            )

    def _disagreement(self, lifetimes: Array, visits: Visits) -> float:
        """The largest logarithmic gap between a lifetime and its direct count, less that count's standard error.

        Only states are compared whose visits mostly end within their runs.
        """
        exits = visits.exits.sum(axis=1)
        counted = exits >= np.maximum(np.bincount(visits.state, minlength=visits.n_states) / 2, self.fewest_passages)
        gaps = abs(np.log(lifetimes * exits / visits.times)) - 1 / np.sqrt(exits)
        return float(gaps[counted].max(initial=0))

    def _contradicted(self, rates: RateModel, visits: Visits) -> Array:
        """Whether the model has far more exits from each state than the runs show, as noise at a boundary makes it.

        Short runs cut passages off, but as many in one direction as in the other. So the share of the model's passages
        that is seen one way says how many should be seen the other way.
        """
        expected = np.maximum(rates.flux, 1e-300) * (visits.times / rates.populations)[:, None]
        visible = expected * np.minimum(visits.exits / np.maximum(expected, 1e-300), 1).T
        return np.any(visible > self.largest_mismatch * (visits.exits + self.fewest_passages), axis=1)

    def _times(
        self, values: Array, drift: float, evidence: Array, waited: Array, seen: Array, resampling: Resampling
    ) -> Array:
        """(estimate, low, high) from `values` of the model, another lag and the resamples along the first axis."""
        bias = np.fmax(np.nan_to_num(abs(np.log(values[1] / values[0])) / 2, nan=np.inf), abs(drift))
        low, high = resampling.interval(values[0], values[2:], "log", bias, 1 / np.sqrt(evidence))
        determined = (evidence >= self.fewest_passages) & (high < self.widest_interval * low)
        bound = waited / gammaincinv(seen + 1, (1 + CONFIDENCE) / 2)  # Poisson's limit on the rate
        nothing = np.full(bound.shape, np.nan)
        return np.where(determined, [values[0], low, high], [nothing, np.where(bound > 0, bound, np.nan), nothing])

    def _populations(
        self, values: Array, group: Array, passages: Array, evidence: Array, visits: Visits, resampling: Resampling
    ) -> Array:
        if len(group) == 1:
            return np.ones((3, 1))
        main = group == np.bincount(group, visits.times).argmax()
        outside = ~main & ~visits.bottlenecks()[:, main].any(axis=1)
        if main.sum() == 1 or visits.times[outside].sum() > self.largest_outside * visits.times.sum():
            return np.full((3, len(group)), np.nan)
        links = np.where(np.eye(len(group), dtype=bool), 0, evidence)
        entries = np.minimum(links[main].max(axis=0), links[:, main].max(axis=1))
        bias = np.nan_to_num(abs(logit(values[1]) - logit(values[0])) / 2, posinf=0)
        low, high = resampling.interval(values[0], values[2:], "logit", bias, 1 / np.sqrt(np.maximum(entries, 1)))
        exchanging = np.isfinite(passages[0][np.ix_(main, main)]) | np.eye(main.sum(), dtype=bool)
        determined = main & (exchanging.all() | (high - low < self.widest_population))
        return np.where(determined, [values[0], low, high], np.nan)
