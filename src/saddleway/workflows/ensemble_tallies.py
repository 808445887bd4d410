"""The tables of `pathways` for a weighted ensemble, whose events count by their weights at arrival."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.io import Ancestry
from saddleway.notices import Notice
from saddleway.paths import END, START
from saddleway.paths.ensemble_flux import SteadyFlux
from saddleway.paths.lineages import TracedEndStates
from saddleway.store import Array
from saddleway.workflows.tallies import CheckedTallies


@dataclass(frozen=True)
class EnsembleTallies(CheckedTallies):
    """Weighted-ensemble dynamics are unbiased, so these rates are physical once the flux is steady."""

    def parts(self, details: dict[tuple[int, int], dict[str, object]], starts: Array) -> dict[str, Any]:
        rows, extents = self._states.paths.rows()
        return super().parts(details, starts) | {"traced_rows": rows, "traced_extents": extents}

    def notices(self) -> list[Notice]:
        return [notice for notice in super().notices() if notice.code != "pathways.biased_times"]

    @property
    def _states(self) -> TracedEndStates:
        assert isinstance(self.ends.states, TracedEndStates)
        return self.ends.states

    @property
    def _ancestry(self) -> Ancestry:
        assert self._states.ancestry
        return self._states.ancestry

    @property
    def _method(self) -> str:
        return "weighted ensemble"

    @property
    def _durations(self) -> Array:
        return self._states.paths.extents.lengths - 1

    @cached_property
    def _reversible(self) -> bool:
        return False

    def _checks(self) -> list[Notice]:
        flux = self._flux(0, self._subsets()["all"])
        if flux is None or flux.is_steady:
            return []
        return [Notice("ensembles.not_steady", {"ratio": flux.later_over_earlier, "middle": flux.middle})]

    def _flux(self, direction: int, chosen: Array) -> SteadyFlux | None:
        """None for the way that recycling takes, which no walker travels."""
        ancestry, paths = self._ancestry, self._states.paths
        rows = np.repeat(chosen, self._states.runs.lengths) & (ancestry.weights > 0)
        events = (paths.direction == direction) & chosen[self._run]
        if not events.any():
            return None
        waiting = ancestry.weights * (self._states.origin == (START, END)[direction])
        arrivals = paths.stop[events] - 1
        return SteadyFlux.of(ancestry, rows, waiting, arrivals, self._states.kinship.families[events])

    def _rate(self, direction: int, chosen: Array) -> dict[str, float]:
        flux = self._flux(direction, chosen)
        values = (*flux.rate, flux.flux) if flux else (np.nan,) * 4
        return dict(zip(("rate", "low", "high", "flux"), values, strict=True))

    def _events(self, starts: Array) -> DataFrame:
        """`run`, `start` and `stop` are those of the last stretch of an event, since it may begin in an ancestor."""
        paths, runs, ancestry = self._states.paths, self._states.runs, self._ancestry
        arrivals = paths.stop - 1
        return (
            super()
            ._events(np.maximum(starts, runs.bounds[runs.locate(arrivals)[0]]))
            .assign(
                weight=ancestry.weights[arrivals],
                iteration=ancestry.iteration[arrivals],
                segment=ancestry.segment[arrivals],
                left_in_iteration=ancestry.iteration[starts],
            )
        )
