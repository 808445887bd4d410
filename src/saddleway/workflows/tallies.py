"""The tables of a `pathways` result that count events: shares, rates, conditions and the free-energy profile."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.results import Frames
from saddleway.routes import DIRECTIONS, END, START, statistics
from saddleway.routes.places import Journeys
from saddleway.store import Array
from saddleway.table import counted, records
from saddleway.workflows.end_states import Ends
from saddleway.workflows.route_search import Routing

FEW_EVENTS = 50


def group_of_runs(frames: Frames, groups: Any) -> Array | None:
    """The user's label for each item of their list of runs, as one for each run."""
    if groups is None:
        return None
    given = frames.reading.files[-1].given + 1
    require(len(groups) == given, f"--groups needs one label for each of the {given} runs given, not {len(groups)}.")
    require("all" not in list(groups), "'all' stands for every run together. Give the group another label.")
    return np.array(groups, str)[frames.reading.given()]


@dataclass(frozen=True)
class Tallies:
    """Events with their routes, and everything that follows by counting them."""

    frames: Frames
    journeys: Journeys
    routing: Routing
    groups: Array | None
    rng: np.random.Generator

    @cached_property
    def run(self) -> Array:
        return self.journeys.runs.locate(self.journeys.crossings.start)[0]

    @cached_property
    def weights(self) -> Array:
        """An event weighs as much as its frames do on average."""
        if self.frames.weights is None:
            return np.ones(len(self.run))
        rows, extents = self.journeys.crossings.rows()
        return np.add.reduceat(self.frames.weights[rows], extents.bounds[:-1]) / extents.lengths

    @cached_property
    def crossing_times(self) -> Array:
        crossings = self.journeys.crossings
        return (crossings.stop - crossings.start - 1) * self.frames.reading.time_step

    def _subsets(self) -> dict[str, Array]:
        """Masks of runs: all of them, then each group in order of appearance."""
        labels = [] if self.groups is None else dict.fromkeys(self.groups.tolist())
        return {"all": np.ones(len(self.journeys.runs), bool), **{label: self.groups == label for label in labels}}

    def _shares(self, direction: int, runs: Array) -> tuple[Array, tuple[Array, Array, Array]] | None:
        routes, doubt = self.routing.routes, self.routing.doubt
        own = np.flatnonzero((self.journeys.crossings.direction == direction) & (routes >= 0) & runs[self.run])
        if not self.weights[own].any():
            return None
        return own, statistics.route_shares(routes[own], len(doubt), self.weights[own], self.run[own], doubt, self.rng)

    def events(self, starts: Array) -> DataFrame:
        """One row per event, which runs from the row `starts` to the end of its crossing."""
        reading, crossings = self.frames.reading, self.journeys.crossings
        first, last = reading.origins(starts), reading.origins(crossings.stop - 1)
        return DataFrame(
            {
                "run": first["run"],
                "start": first["frame"],
                "stop": last["frame"] + 1,
                "direction": np.array(DIRECTIONS)[crossings.direction],
                "route": self.routing.routes,
                "crossing_time": self.crossing_times,
                "weight": self.weights,
                **({} if self.groups is None else {"group": self.groups[self.run]}),
                "file": first["file"],
                "file_start": first["file_frame"],
                "row_start": starts,
                "row_stop": crossings.stop,
            }
        )

    def routes(self) -> DataFrame:
        """One row for each route that events of each direction take."""
        rows = []
        for direction, name in enumerate(DIRECTIONS):
            own, (share, low, high) = self._shares(direction, self._subsets()["all"]) or (np.zeros(0, int), [()] * 3)
            for route in np.flatnonzero(share).tolist():
                events = own[self.routing.routes[own] == route]
                rows.append(
                    {
                        "direction": name,
                        "route": route,
                        "events": len(events),
                        "share": share[route],
                        "low": low[route],
                        "high": high[route],
                        "crossing_time": np.average(self.crossing_times[events], weights=self.weights[events]),
                        **self.routing.details[direction, route],
                    }
                )
        require(rows, "Every event has weight zero.")
        return DataFrame(rows)

    def conditions(self) -> DataFrame:
        """Each group's shares, and their shifts from the first group's."""
        rows = []
        for direction, name in enumerate(DIRECTIONS):
            found = {label: self._shares(direction, runs) for label, runs in list(self._subsets().items())[1:]}
            shares = {label: one for label, one in found.items() if one}
            reference = next(iter(shares), "")
            for label, (own, values) in shares.items():
                shift = statistics.share_shift(shares[reference][1], values)
                columns = np.array([*values, *(np.multiply(shift, label != reference))])
                rows += [
                    {
                        "direction": name,
                        "route": route,
                        "group": label,
                        "events": np.sum(self.routing.routes[own] == route),
                    }
                    | dict(zip(("share", "low", "high", "shift", "shift_low", "shift_high"), column, strict=True))
                    | {"reference": reference}
                    for route, column in enumerate(columns.T)
                ]
        return DataFrame(rows)

    def rates(self) -> DataFrame:
        """Events per unit of time spent since the run was last in the state that they leave."""
        rows, runs, weights = [], self.journeys.runs, self.frames.weights
        for direction, state in enumerate((START, END)):
            waits = self.journeys.last_core == state
            waiting = [waits[own].sum() if weights is None else waits[own] @ weights[own] for own in runs.slices()]
            for label, chosen in self._subsets().items():
                own = (self.journeys.crossings.direction == direction) & chosen[self.run]
                time = np.multiply(waiting, chosen) * self.frames.reading.time_step
                rate, low, high = statistics.rate(self.weights[own], self.run[own], time, self.rng)
                rows.append(
                    {"direction": DIRECTIONS[direction], "group": label, "events": own.sum()}
                    | {"rate": rate, "low": low, "high": high, "unit": "1/ps" if self.frames.reading.dt else "1/frame"}
                )
        return DataFrame(rows)

    def profile(self, ends: Ends) -> DataFrame:
        """The free energy along progress, in kT."""
        n = 0 if ends.native is None else len(ends.native)
        if n >= 4:  # a whole number of contacts in each bin
            width = -(-n // 30)
            edges = (np.arange(0, n + 1 + width, width) - 0.5) / n
        else:
            least, most = np.quantile(ends.progress[:: len(ends.progress) // 100_000 + 1], [0.001, 0.999])
            edges = np.linspace(least, most, 41)
        energy, low, high = statistics.free_energy(
            ends.progress, self.frames.weights, self.journeys.runs, edges, self.rng
        )
        return DataFrame({"progress": (edges[1:] + edges[:-1]) / 2, "free_energy_kT": energy, "low": low, "high": high})

    def caveats(self, routes: DataFrame) -> list[str]:
        """What cannot be concluded."""
        lines, directions = [], self.journeys.crossings.direction
        counts = [statistics.effective_count(self.weights[directions == direction]) for direction in (0, 1)]
        if min(counts) < FEW_EVENTS:
            worth = "" if self.frames.weights is None else "Given their weights, the events are worth "
            few = f"{counted(round(counts[0]), 'folding')} and {counted(round(counts[1]), 'unfolding')}"
            lines.append(
                f"{worth or 'There are '}only {few}. A route needs about ten events to be told from another, so "
                + (
                    "nothing can be said about how many routes there are"
                    if sum(counts) < 20
                    else f"one with under {10 / sum(counts):.0%} of the crossings cannot be ruled out"
                )
                + "; shares, rates and committors are rough."
            )
        if "support" in routes.columns:
            weak = {row["route"]: row["support"] for row in records(routes) if row["support"] < 0.7}
            lines += [
                f"Route {route} comes back in only {support:.0%} of resamplings." for route, support in weak.items()
            ]
        stability = self.routing.stability
        if (
            stability is not None
            and (others := np.sum(stability["routes"] != len(self.routing.doubt))) > len(stability) / 3
        ):
            lines.append(
                f"With other levels and overlaps, {others} of {len(stability)} settings give another number of routes."
            )
        if self.frames.weights is not None:
            lines.append(
                "Weights correct shares and populations. Times and rates are still those of the biased dynamics."
            )
        return lines
