"""The populations and kinetics of the states in synthetic frames, beside those in the real ones."""

from typing import Self

import numpy as np
from pandas import DataFrame

from saddleway.kinetics import MarkovModel, RateModel, Visits
from saddleway.kinetics.visits import weakest_links
from saddleway.store import Array, Record

TOLERANCE = 1.4
"""A synthetic figure may be off by this factor, beyond `STANDARD_ERRORS` of its own sampling noise."""
STANDARD_ERRORS = 2.5
FEWEST_PASSAGES = 5
"""A figure is compared only if the real runs make so many passages, and the synthetic ones are expected to."""


class KineticCheck(Record):
    """Figures from the passages between the states' cores, counted alike in real and in synthetic runs."""

    figures: DataFrame
    """`quantity` ("population", "timescale" or "passage time"), what it is `of`, its `real` and `synthetic` values with
    times in frames, the factor between them that is `allowed`, and whether it `passed`."""
    in_frames: bool
    """Whether the states were measured in finished frames, as in real ones; if not, in the generator's coordinates."""

    @classmethod
    def of(cls, real: Visits, synthetic: Visits, names: list[str], *, in_frames: bool) -> Self:
        """From the visits that each kind of run pays to the cores of the states with these `names`."""
        real_rates, rates = (own.exits / np.maximum(own.times, 1)[:, None] for own in (real, synthetic))
        expected = real_rates * synthetic.times[:, None]
        # A step too rare for so few synthetic frames keeps its real rate, so that its noise spoils no other figure.
        rates = np.where(np.maximum(expected, synthetic.exits) >= FEWEST_PASSAGES, rates, real_rates)
        evidence = weakest_links(expected) * (weakest_links(real.exits) >= FEWEST_PASSAGES)
        evidence = evidence * (evidence >= FEWEST_PASSAGES) * ~np.eye(len(names), dtype=bool)
        both_ways = np.minimum(evidence, evidence.T)
        chains = [_chain(own, real.times) for own in (real_rates, rates)]
        models = list(map(RateModel.of, chains))

        # A population is a ratio of two rates, each with its own noise.
        rows = [
            ("population", name, *(own.populations[state] for own in models), both_ways[state].max() / 2)
            for state, name in enumerate(names)
        ]
        # A chain that has fallen apart has lost its slowest processes.
        timescales = np.r_[
            [np.inf] * max(len(chains[0].timescales) - len(chains[1].timescales), 0), chains[1].timescales
        ]
        for rank, shape in enumerate(chains[0].spectrum[1].T):
            n_passages = both_ways[shape.argmin(), shape.argmax()]
            rows.append(("timescale", str(rank + 1), chains[0].timescales[rank], timescales[rank], n_passages))
        for source, target in np.argwhere(evidence):
            times = [own.passage_times[source, target] for own in models]
            if np.isinf(times[0]):  # the runs never come back, so only the direct step has a time
                with np.errstate(divide="ignore"):
                    times = [1 / own[source, target] for own in (real_rates, rates)]
            rows.append(("passage time", f"{names[source]} → {names[target]}", *times, evidence[source, target]))

        table = DataFrame(rows, columns=["quantity", "of", "real", "synthetic", "passages"])
        table = table[(table["passages"] > 0) & np.isfinite(table["real"])]
        allowed = TOLERANCE * np.exp(STANDARD_ERRORS / np.sqrt(table.pop("passages")))
        passed = (table["synthetic"] / table["real"]).between(1 / allowed, allowed)
        return cls(table.assign(allowed=allowed, passed=passed), in_frames)

    @property
    def passed(self) -> bool | None:
        """Whether every figure agrees; None if none could be compared."""
        return bool(self.figures["passed"].all()) if len(self.figures) else None

    def table(self, dt: float) -> DataFrame:
        """`figures`, with times in the unit of the time step `dt`."""
        table = self.figures
        scale = np.where(table["quantity"] == "population", 1, dt)
        return table.assign(real=table["real"] * scale, synthetic=table["synthetic"] * scale)


def _chain(rates: Array, times: Array) -> MarkovModel:
    """The chain, at a lag of one frame, of states that are left at these `rates` and have these `times` in all."""
    return MarkovModel.estimate((rates + np.diag(np.maximum(1 - rates.sum(axis=1), 0))) * times[:, None], lag=1)
