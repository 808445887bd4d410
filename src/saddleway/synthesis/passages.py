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
N_DRAWS = 40
"""Of Poisson counts at the real rates. They give that noise to 11%."""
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
        real_rates = real.exits / np.maximum(real.times, 1)[:, None]
        expected = real_rates * synthetic.times[:, None]
        # A step too rare for so few synthetic frames keeps its real rate, so that its noise spoils no other figure.
        counted = np.maximum(expected, synthetic.exits) >= FEWEST_PASSAGES

        def figures(exits: Array) -> Array:
            """Half an exit stands in for none, which would give an infinite time."""
            rates = np.maximum(exits, 0.5) / np.maximum(synthetic.times, 1)[:, None]
            return _figures(np.where(counted, rates, real_rates), real.times)

        evidence = (weakest_links(expected) >= FEWEST_PASSAGES) & (weakest_links(real.exits) >= FEWEST_PASSAGES)
        np.fill_diagonal(evidence, False)
        both_ways, shapes = evidence & evidence.T, _chain(real_rates, real.times).spectrum[1].T
        # A timescale is that of the exchange between the states at the two extremes of its eigenvector.
        resolved = [both_ways[shape.argmin(), shape.argmax()] for shape in shapes]
        labels = [("population", name) for name in names] + [("timescale", str(k + 1)) for k in range(len(names))]
        labels += [("passage time", f"{source} → {target}") for source in names for target in names]
        table = DataFrame(labels, columns=["quantity", "of"])
        table = table.assign(real=_figures(real_rates, real.times), synthetic=figures(synthetic.exits))
        compared = np.r_[both_ways.any(axis=1), resolved, [0] * (len(names) - len(resolved)), evidence.ravel()] > 0
        compared &= np.isfinite(table["real"].to_numpy())

        draws = np.random.default_rng(0).poisson(expected, (N_DRAWS, *expected.shape))
        noise = np.log([figures(draw)[compared] for draw in draws]).std(axis=0)
        table, allowed = table[compared], TOLERANCE * np.exp(STANDARD_ERRORS * noise)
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


def _figures(rates: Array, times: Array) -> Array:
    """The n states' populations, n timescales padded with NaN, and the n × n passage times, end to end."""
    chain = _chain(rates, times)
    model = RateModel.of(chain)
    # Where the runs never come back, only a direct step has a time.
    direct = np.divide(1, rates, out=np.full(rates.shape, np.inf), where=rates > 0)
    passages = np.where(np.isinf(model.passage_times), direct, model.passage_times)
    return np.r_[model.populations, chain.timescales, [np.nan] * (len(rates) - len(chain.timescales)), passages.ravel()]


def _chain(rates: Array, times: Array) -> MarkovModel:
    """The chain, at a lag of one frame, of states that are left at these `rates` and have these `times` in all."""
    return MarkovModel.estimate((rates + np.diag(np.maximum(1 - rates.sum(axis=1), 0))) * times[:, None], lag=1)
