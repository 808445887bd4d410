"""The result of `pathways`."""

from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import SaddlewayError, require
from saddleway.features import Featurizer, contact_pairs
from saddleway.io import Headings, Reading
from saddleway.metrics import is_packed, unpack
from saddleway.paths.binding import BindingSite
from saddleway.paths.events import DIRECTIONS, named_directions
from saddleway.results.base import Result, with_rows
from saddleway.results.space import Space
from saddleway.runs import Runs, ranges
from saddleway.store import Array, Record
from saddleway.table import records, take


class Frames(Record):
    """Every analysed frame as a point: a packed contact map, or a vector of features."""

    reading: Reading
    points: Array
    cutoff: float | None = None
    """In Å, if the maps were made from coordinates."""
    space: Space | None = None
    """If the features are the modes of a landscape, how to get them from coordinates."""
    weights: Array | None = None
    featurizer: Featurizer | None = None
    """If the features were chosen, their names, and how to get them from the runs."""
    site: BindingSite | None = None
    """If the features are those of a ligand: where it is bound, and from where on it is unbound."""

    @cached_property
    def headings(self) -> Headings | None:
        """The names, units and periods of features that were chosen or come from tables."""
        if self.featurizer:
            return Headings(np.array(self.featurizer.names), np.array(self.featurizer.units), self.featurizer.periods)
        return None if self.space else self.reading.headings

    @cached_property
    def pairs(self) -> Array | None:
        """The two residues of each contact, as indices; None for features."""
        molecule = self.reading.molecule
        return contact_pairs(molecule.sequence, molecule.rings) if molecule and is_packed(self.points) else None

    @property
    def n_columns(self) -> int:
        return self.points.shape[1] if self.pairs is None else len(self.pairs)

    def name(self, column: int | np.integer) -> str:
        """A contact as "4-9"; a mode as "w1"; a feature by its table's heading, or as "x0"."""
        if self.space:
            return f"w{column + 1}"
        if self.pairs is None or self.reading.molecule is None:
            return str(self.headings.names[column]) if self.headings else f"x{column}"
        return "-".join(self.reading.molecule.tags[residue] for residue in self.pairs[column])

    def values(self, rows: Array | slice = slice(None)) -> Array:
        """Some rows as boolean contact maps of shape (n, pairs), or as features."""
        return self.points[rows] if self.pairs is None else unpack(self.points[rows], len(self.pairs))


class Network(Record):
    """The Mapper graph. The paper's recipe gives one for each direction, told apart by the column `graph`."""

    nodes: DataFrame
    edges: Array
    """Pairs of nodes."""
    means: Array
    """Each node's mean contact map, or mean features."""
    rows: Array
    """The rows of every node, end to end."""
    extents: Runs

    @property
    def graph_names(self) -> list[str]:
        return list(dict.fromkeys(self.nodes["graph"].tolist()))

    def graph_nodes(self, graph: str | None = None) -> DataFrame:
        """The nodes of one graph; by default, of the first."""
        require(graph in (None, *self.graph_names), f"There is no graph {graph!r}, only {self.graph_names}.")
        return take(self.nodes, self.nodes["graph"] == (graph or self.graph_names[0]))

    def members(self, node: int | np.integer) -> Array:
        """The rows in a node."""
        n_nodes = len(self.extents)
        require(0 <= node < n_nodes, f"There is no node {node}: they run from 0 to {n_nodes - 1}.")
        return self.rows[self.extents.bounds[node] : self.extents.bounds[node + 1]]


class Kinetics(Record):
    """The states of one graph. The first two are the end states."""

    states: DataFrame
    labels: Array
    """The state of each row."""
    probabilities: Array
    """From the state of a row to that of the next."""


class TransitionStates(Record):
    """The transition-state ensemble of each route: frames of its paths with a committor near one half."""

    table: DataFrame
    rows: Array
    """The rows of every route's ensemble, end to end. Those of a route are sorted by their distance from one half."""
    extents: Runs


class Pathways(Result):
    """Routes between two end states, the intermediates on them, and how sure these are.

    Times are in `reading.time_unit`, and intervals cover 95%.
    """

    analysis = "pathways"

    frames: Frames
    network: Network
    end_states: str = ""
    """How they were chosen, in words; or why there are none."""
    names: tuple[str, str] = field(default=("unfolded", "folded"), kw_only=True)
    """Of the first and the second end state."""
    committor: Array | None = field(default=None, kw_only=True)
    """For each row, the probability of reaching the second end state before the first."""
    contact_order: DataFrame | None = field(default=None, kw_only=True)
    ensembles: TransitionStates | None = field(default=None, kw_only=True)
    traced_rows: Array | None = field(default=None, kw_only=True)
    """In a weighted ensemble, where events span runs: the rows of every event, end to end."""
    traced_extents: Runs | None = field(default=None, kw_only=True)
    affinity: DataFrame | None = field(default=None, kw_only=True)
    """Of a ligand: its residence time, rate constants and standard binding free energy."""
    native: Array | None = None
    """The columns of the native contacts."""
    progress: Array | None = None
    events: DataFrame | None = None
    routes: DataFrame | None = None
    kinetics: tuple[Kinetics, ...] = ()
    rates: DataFrame | None = None
    profile: DataFrame | None = None
    conditions: DataFrame | None = None
    stability: DataFrame | None = None
    structures: Array | None = None
    """Coordinates of the analysed atoms in each of `structure_rows`, which represent nodes and states."""
    structure_rows: Array | None = None

    @property
    def reading(self) -> Reading:
        return self.frames.reading

    @property
    def directions(self) -> tuple[str, str]:
        """The tables' `direction` from the first end state to the second, and back."""
        named = self.routes is not None and not self.routes["direction"].isin(DIRECTIONS).any()
        return named_directions(self.names) if named else DIRECTIONS

    def with_named_directions(self) -> "Pathways":
        """This result with the tables' `direction` made from the end states' names."""
        keys = dict(zip(self.directions, named_directions(self.names), strict=True))
        tables = {name: getattr(self, name) for name in ("events", "routes", "rates", "conditions")}
        return self.replace(
            **{
                name: table.assign(direction=table["direction"].map(keys))
                for name, table in tables.items()
                if table is not None and len(table)
            }
        )

    @property
    def states(self) -> DataFrame:
        """End states, intermediates and traps."""
        return DataFrame([row for kinetics in self.kinetics for row in records(kinetics.states)])

    @property
    def intermediates(self) -> DataFrame:
        """The states on routes: resting places, and those only passed through."""
        return self._states_of_kind("resting", "passing")

    @property
    def traps(self) -> DataFrame:
        """Long-lived states that lead nowhere."""
        return self._states_of_kind("trap")

    @property
    def transition_states(self) -> DataFrame | None:
        """A row for the transition-state ensemble of each route."""
        return self.ensembles.table if self.ensembles else None

    def transition_state_rows(self, route: int) -> Array:
        """The rows of a route's transition-state ensemble, those with a committor nearest to one half first."""
        require(
            self.ensembles,
            "This result has no transition states. They need the default recipe, and frames between the end states.",
        )
        assert self.ensembles
        n_routes = len(self.ensembles.extents)
        require(0 <= route < n_routes, f"There is no route {route}: they run from 0 to {n_routes - 1}.")
        return self.ensembles.extents.split(self.ensembles.rows)[route]

    def _states_of_kind(self, *kinds: str) -> DataFrame:
        states = self.states
        return states if states.empty else take(states, states["kind"].isin(kinds))

    def event_rows(self, events: Array | list[int]) -> Array:
        """The rows of some events, numbered as in `events`."""
        require(self.events is not None and len(self.events), "This result has no events.")
        assert self.events is not None
        require(
            0 <= np.min(events) <= np.max(events) < len(self.events), f"Events count from 0 to {len(self.events) - 1}."
        )
        if self.traced_rows is not None and self.traced_extents is not None:
            bounds = self.traced_extents.bounds
            return self.traced_rows[ranges(bounds[:-1][events], bounds[1:][events])[0]]
        return ranges(self.events["row_start"].to_numpy()[events], self.events["row_stop"].to_numpy()[events])[0]

    def route_rows(self, route: int, direction: str | None = None) -> Array:
        """The rows of the events on a route."""
        require(direction in (None, *self.directions), f"The directions are {self.directions}, not {direction!r}.")
        events = DataFrame({"route": [], "direction": []}) if self.events is None else self.events
        chosen = (events["route"] == route) & (direction is None or events["direction"] == direction)
        require(chosen.any(), f"No event takes route {route}. The routes are {np.unique(events['route']).tolist()}.")
        return self.event_rows(np.flatnonzero(chosen))

    def state_rows(self, state: str, graph: str | None = None) -> Array:
        """The rows in a state, such as "I1". The paper's recipe has states for the `graph` of each direction.

        "U" and "F" also stand for the first and the second end state where those have other names.
        """
        for own in self.kinetics:
            names, own_graph = own.states["state"].tolist(), own.states["graph"][0]
            numbers = {"U": 0, "F": 1} | {name: number for number, name in enumerate(names)}
            if state in numbers and own_graph in ("both", graph or own_graph):
                return np.flatnonzero(own.labels == numbers[state])
        raise SaddlewayError(f"There is no state {state}, only {[row['state'] for row in records(self.states)]}.")

    def structure(self, row: int) -> Array:
        """The coordinates of one of `structure_rows`."""
        require(self.structures is not None, "This result has no structures, since its runs were bare arrays.")
        assert self.structures is not None and self.structure_rows is not None
        return self.structures[np.searchsorted(self.structure_rows, row)]

    def tables(self) -> dict[str, DataFrame]:
        return with_rows(
            routes=self.routes,
            events=self.events,
            states=self.states,
            transition_states=self.transition_states,
            contact_order=self.contact_order,
            nodes=self.network.nodes,
            rates=self.rates,
            affinity=self.affinity,
            profile=self.profile,
            conditions=self.conditions,
            stability=self.stability,
        )

    def details(self) -> dict[str, Any]:
        def with_interval(table: DataFrame | None) -> list[dict[str, Any]]:
            return [{**row, "interval": [row.pop("low"), row.pop("high")]} for row in records(table)]

        directions = self.events["direction"] if self.events is not None else np.zeros(0, str)
        return {
            **self.reading.summary(),
            "end_states": self.end_states,
            "names": list(self.names) if self.routes is not None else [],
            "native_pairs": [] if self.native is None else [self.frames.name(column) for column in self.native],
            "n_events": {name: int(np.sum(directions == name)) for name in self.directions},
            "n_nodes": len(self.network.nodes),
            "routes": with_interval(self.routes),
            "intermediates": records(self.intermediates),
            "traps": records(self.traps),
            "transition_states": records(self.transition_states),
            "rates": with_interval(self.rates),
            "affinity": with_interval(self.affinity),
            "conditions": with_interval(self.conditions),
            "stability": records(self.stability),
        }
