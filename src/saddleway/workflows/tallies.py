"""The tables of a `pathways` result that count: events, shares, rates, conditions and the free-energy profile."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.kinetics import Resampling
from saddleway.notices import Notice, wording
from saddleway.paths import DIRECTIONS, END, START, Committor, Routes, statistics
from saddleway.paths.routes import PathEnsemble, share_variance
from saddleway.results import Frames
from saddleway.store import Array
from saddleway.workflows.end_states import Ends

# These decide which caveats are shown.
FEW_EVENTS = 50
WEAK_SUPPORT = 0.7
MODEL_TOLERANCE = 1.5
"""The model's rate may lie this factor outside the counted rate's interval."""
UNSEEN_SHARE = 0.1


class Shares(NamedTuple):
    """Of each route."""

    values: Array
    """Shape (3, routes): the share and its interval."""
    durations: Array
    """The mean crossing time in frames."""


@dataclass(frozen=True)
class Tallies:
    """Events with their routes, and everything that follows by counting them."""

    frames: Frames
    ends: Ends
    labels: Array
    """The route of each event, or −1."""
    groups: Array | None
    resampling: Resampling

    def parts(self, details: dict[tuple[int, int], dict[str, object]], starts: Array) -> dict[str, Any]:
        """The fields of a `Pathways` that these give.

        `details` has more columns for each direction and route, and `starts` the first row of each event.
        """
        return {
            "names": self.ends.names,
            "end_states": self.ends.description,
            "native": self.ends.native,
            "progress": self.ends.progress,
            "events": self._events(starts),
            "routes": self._routes(details),
            "rates": self.rates,
            "profile": self._profile(),
            "conditions": None if self.groups is None else self._conditions(),
        }

    def notices(self) -> list[Notice]:
        """What cannot be concluded."""
        notices, weighted = list(self.ends.notices), self.frames.weights is not None
        there, back = self._evidence()
        if min(there, back) < FEW_EVENTS and there + back < 2 * FEW_EVENTS:
            values = {"there": there, "back": back, "names": self.ends.names, "weighted": weighted}
            notices.append(Notice("pathways.few_events", values))
        return notices + [Notice("pathways.biased_times")] * weighted

    @cached_property
    def rates(self) -> DataFrame:
        """Events per unit of time spent since the run was last in the state that they leave. Weights play no part."""
        rows, reading = [], self.frames.reading
        for direction in (0, 1):
            for label, chosen in self._subsets().items():
                values = {key: value / reading.time_step for key, value in self._rate(direction, chosen).items()}
                events = np.sum((self.ends.states.paths.direction == direction) & chosen[self._run])
                unit = "1/ps" if reading.dt else "1/frame"
                rows.append({**self._direction(direction), "group": label, "events": events, **values, "unit": unit})
        return DataFrame(rows).assign(method=self._method)

    @property
    def _method(self) -> str:
        return "counted"

    @property
    def _frame_weights(self) -> Array | None:
        return self.frames.weights

    @cached_property
    def _run(self) -> Array:
        return self.frames.reading.runs.locate(self.ends.states.paths.start)[0]

    @property
    def _weights(self) -> Array:
        return self.ends.states.path_weights

    @property
    def _families(self) -> Array:
        return self.ends.states.kinship.families

    @property
    def _durations(self) -> Array:
        return self.ends.states.paths.stop - self.ends.states.paths.start - 1

    def _evidence(self) -> tuple[int, int]:
        """The number of equal events that each direction is worth."""
        direction = self.ends.states.paths.direction
        there, back = (
            round(statistics.effective_count(np.bincount(self._families, self._weights * (direction == way))))
            for way in (0, 1)
        )
        return there, back

    def _subsets(self) -> dict[str, Array]:
        """Masks of runs: all of them, then each group in order of appearance."""
        labels = [] if self.groups is None else dict.fromkeys(self.groups.tolist())
        return {"all": np.ones(len(self.frames.reading.runs), bool), **{own: self.groups == own for own in labels}}

    def _direction(self, direction: int) -> dict[str, str]:
        return {
            "direction": DIRECTIONS[direction],
            "from": self.ends.names[direction],
            "to": self.ends.names[1 - direction],
        }

    def _in(self, direction: int, chosen: Array) -> Array:
        """A mask of the events of a direction, in the `chosen` runs, that have a route."""
        return (self.ends.states.paths.direction == direction) & chosen[self._run] & (self.labels >= 0)

    def _shares(self, direction: int, chosen: Array) -> Shares | None:
        return self._counted_shares(self._in(direction, chosen), np.zeros(self.labels.max() + 1))

    def _counted_shares(self, events: Array, variance: Array) -> Shares | None:
        labels, weights = self.labels[events], self._weights[events]
        if not weights.any():
            return None
        values = statistics.route_shares(
            labels, weights, self.ends.states.paths.start[events], self.resampling, variance, self._families[events]
        )
        return Shares(values, _means(labels, self._durations[events], weights, len(variance)))

    def _rate(self, direction: int, chosen: Array) -> dict[str, float]:
        states = self.ends.states
        waiting = (states.last == (START, END)[direction]) & np.repeat(chosen, states.runs.lengths)
        starts = states.paths.start[(states.paths.direction == direction) & chosen[self._run]]
        return dict(
            zip(("rate", "low", "high"), statistics.counted_rate(starts, waiting, self.resampling), strict=True)
        )

    def _events(self, starts: Array) -> DataFrame:
        reading, paths, names = self.frames.reading, self.ends.states.paths, np.array(self.ends.names)
        first, last = reading.origins(starts), reading.origins(paths.stop - 1)
        return DataFrame(
            {
                "run": first["run"],
                "start": first["frame"],
                "stop": last["frame"] + 1,
                "direction": np.array(DIRECTIONS)[paths.direction],
                "route": self.labels,
                "from": names[paths.direction],
                "to": names[1 - paths.direction],
                "crossing_time": self._durations * reading.time_step,
                "weight": self._weights,
                **({} if self.ends.states.identities is None else {"family": self._families}),
                **({} if self.groups is None else {"group": self.groups[self._run]}),
                "file": first["file"],
                "file_start": first["file_frame"],
                "row_start": starts,
                "row_stop": paths.stop,
            }
        )

    def _routes(self, details: dict[tuple[int, int], dict[str, object]]) -> DataFrame:
        rows, everything = [], self._subsets()["all"]
        for direction in (0, 1):
            if (shares := self._shares(direction, everything)) is None:
                continue
            for route in np.flatnonzero(shares.values[0]).tolist():
                rows.append(
                    {
                        **self._direction(direction),
                        "route": route,
                        "events": np.sum(self.labels[self._in(direction, everything)] == route),
                        **dict(zip(("share", "low", "high"), shares.values[:, route], strict=True)),
                        "crossing_time": shares.durations[route] * self.frames.reading.time_step,
                        **details[direction, route],
                    }
                )
        require(rows, "Every event has weight zero.")
        return DataFrame(rows)

    def _conditions(self) -> DataFrame:
        """Each group's shares, and their shifts from the first group's."""
        rows, groups = [], dict(list(self._subsets().items())[1:])
        for direction, name in enumerate(DIRECTIONS):
            shares = {label: own.values for label, runs in groups.items() if (own := self._shares(direction, runs))}
            reference = next(iter(shares), "")
            for label, values in shares.items():
                shift = statistics.share_shift(shares[reference], values) * (label != reference)
                counts = np.bincount(self.labels[self._in(direction, groups[label])], minlength=values.shape[1])
                for route, column in enumerate(np.vstack([values, shift]).T):
                    numbers = zip(("share", "low", "high", "shift", "shift_low", "shift_high"), column, strict=True)
                    row = {"direction": name, "route": route, "group": label, "events": counts[route]}
                    rows.append({**row, **dict(numbers), "reference": reference})
        return DataFrame(rows)

    def _profile(self) -> DataFrame:
        """The free energy along progress, in kT."""
        n = 0 if self.ends.native is None else len(self.ends.native)
        if n:  # a whole number of contacts in each bin
            width = -(-n // 30)
            edges = (np.arange(0, n + 1 + width, width) - 0.5) / n
        else:
            least, most = np.quantile(self.ends.progress[:: len(self.ends.progress) // 100_000 + 1], [0.001, 0.999])
            edges = np.linspace(least, most if most > least else least + 1, 41)
        energy, low, high = statistics.free_energy(self.ends.progress, self._frame_weights, edges, self.resampling)
        return DataFrame({"progress": (edges[1:] + edges[:-1]) / 2, "free_energy_kT": energy, "low": low, "high": high})


@dataclass(frozen=True)
class CheckedTallies(Tallies):
    """For long runs: direct counts, with the model's rates beside them as a check.

    At equilibrium a path back is a path there in reverse, so both count for a route's share unless they disagree.
    """

    committor: Committor
    routes: Routes

    def notices(self) -> list[Notice]:
        notices, routes = super().notices(), self.routes
        notices += [Notice("pathways.rejected_route", {"share": a, "support": b}) for a, b in routes.rejected]
        for route in np.flatnonzero(routes.support < WEAK_SUPPORT).tolist():
            notices.append(Notice("pathways.weak_route", {"route": route, "support": float(routes.support[route])}))
        differing = sum(int(row["routes"] != len(routes)) for row in routes.stability)
        if differing > len(routes.stability) / 3:
            values = {"differing": differing, "n_settings": len(routes.stability)}
            notices.append(Notice("pathways.unstable_cover", values))
        unseen = float(np.mean(routes.ensemble.durations == 1))
        if unseen > UNSEEN_SHARE:
            notices.append(Notice("pathways.single_frame_events", {"share": unseen}))
        return notices + self._checks()

    def _checks(self) -> list[Notice]:
        notices = [] if self._reversible else [Notice("pathways.directions_differ")]
        notices += [Notice("pathways.cut_paths")] * self.committor.cut_paths
        for row in self.rates.query("group == 'all' and events > 0").itertuples():
            if row.model_rate < row.low / MODEL_TOLERANCE or row.model_rate > row.high * MODEL_TOLERANCE:
                name = wording("pathways").transition(self.ends.names, row.direction)
                notices.append(Notice("pathways.model_disagrees", {"name": name, "ratio": row.model_rate / row.rate}))
        return notices

    @cached_property
    def _reversible(self) -> bool:
        direction = self.ends.states.paths.direction
        return not self._weights.any() or statistics.directions_agree(self.labels, direction, self._weights)

    def _shares(self, direction: int, chosen: Array) -> Shares | None:
        events = self._in(direction, chosen)
        if events.any() and self._reversible:
            events = chosen[self._run]
        return self._counted_shares(events, self.routes.variance)

    def _rate(self, direction: int, chosen: Array) -> dict[str, float]:
        return super()._rate(direction, chosen) | {"model_rate": self.committor.rates(None, chosen)[0, direction]}


@dataclass(frozen=True)
class ModelledTallies(CheckedTallies):
    """For short runs: shares, rates and populations from the Markov model."""

    draw: Callable[[Array], Iterator[PathEnsemble]]
    """`RouteSearch.draw` for a mask of runs."""
    _cache: dict[tuple[str, bytes], Any] = field(default_factory=dict)

    @property
    def _method(self) -> str:
        return "model"

    @property
    def _frame_weights(self) -> Array | None:
        return self.committor.equilibrium_weights(self.frames.weights)

    def _evidence(self) -> tuple[int, int]:
        return (round(self.committor.crossings / 2),) * 2

    def _checks(self) -> list[Notice]:
        return [Notice("pathways.short_runs", {"crossings": self.committor.crossings, "n_events": len(self.labels)})]

    def _shares(self, direction: int, chosen: Array) -> Shares | None:
        if chosen.all():
            return self._drawn_shares(self.routes.ensemble, self.routes.variance, 1)
        if (key := ("shares", chosen.tobytes())) not in self._cache:
            ensemble, *others = self.draw(chosen)
            variance = share_variance(self.routes.channels, [own.profiles for own in others])
            part = chosen @ self.frames.reading.runs.lengths / self.frames.reading.n_frames
            self._cache[key] = self._drawn_shares(ensemble, variance, part) if len(ensemble.rows) else None
        return self._cache[key]

    def _drawn_shares(self, ensemble: PathEnsemble, variance: Array, part: float) -> Shares:
        """From paths drawn from the model of a `part` of the frames."""
        labels, n = self.routes.channels.assign(ensemble.profiles), len(variance)
        weights = np.ones(len(labels))
        if self.frames.weights is not None:
            weights = np.nan_to_num(_means(ensemble.path, self.frames.weights[ensemble.rows], None, len(labels)))
        share = np.bincount(labels, weights, n) / weights.sum()
        worth = min(part * self.committor.crossings, statistics.effective_count(weights))
        return Shares(
            np.array([share, *statistics.wilson(share, worth, variance)]),
            _means(labels, ensemble.durations, weights, n),
        )

    def _rate(self, direction: int, chosen: Array) -> dict[str, float]:
        if (key := ("rates", chosen.tobytes())) not in self._cache:
            self._cache[key] = self.committor.rates(self.resampling, chosen)
        rate, *replicas = self._cache[key][:, direction]
        low, high = self.resampling.interval(rate, np.array(replicas), "log", self.committor.rate_drift)
        return {"rate": rate, "low": low, "high": high, "model_rate": rate}


def _means(labels: Array, values: Array, weights: Array | None, n: int) -> Array:
    """The weighted mean value for each label; NaN for one that has no weight."""
    totals = np.bincount(labels, weights, n)
    return np.bincount(labels, values if weights is None else values * weights, n) / np.where(
        totals > 0, totals, np.nan
    )
