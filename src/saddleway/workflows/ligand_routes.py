"""`pathways` for a ligand: its end states, its routes by the residues that line them, and its rates."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from saddleway.errors import SaddlewayError, require
from saddleway.features import Columns, Features, InMemory
from saddleway.features.ligand import BURIAL, CONTACTS, GAP, LigandFeatures
from saddleway.kinetics import KineticModel, can_model
from saddleway.metrics import group_means
from saddleway.notices import Notice, wording
from saddleway.paths import END, START, Committor, EndStates
from saddleway.paths.binding import BindingSite
from saddleway.paths.channels import Channels
from saddleway.paths.exits import ExitSearch, LigandCoordinates, lining_coordinates
from saddleway.results import Pathways
from saddleway.store import Array
from saddleway.workflows.affinity import affinity_table, seen_rates
from saddleway.workflows.describing import Describer
from saddleway.workflows.end_states import Ends
from saddleway.workflows.ensemble_ends import with_ancestors
from saddleway.workflows.route_search import Analysis, Recipe, search_routes

log = logging.getLogger("saddleway")

NAMES = ("bound", "unbound")
N_SHELLS = 12
"""Levels of about 2 Å on a typical way out. Across a thicker one, a path's own contacts change as much as at a fork."""
MOST_PATHS = 400
"""Exits are clustered among so many paths, since Ward's method takes time as their square."""
LEAST_SUPPORT = 0.5
"""A resample of a dozen runs has less power for the test of a fork, which the whole set has already passed."""
LINING = 0.4
"""A residue lines a place if the ligand touches it in this share of the frames there."""
CORE_SHARE = 0.05
"""Frames of which more lie in the core of an end state are taken as that state."""
NAMED_STAGES = 3
"""A route's lining is named at so many distances from the site."""


def ligand_recipe(recipe: Recipe) -> Recipe:
    """The default recipe with the coordinates and the clusterer of a ligand."""
    cover = recipe.routes.channels
    channels = ExitSearch(n_levels=cover.n_levels, overlap=cover.overlap, basin=0.05)
    return replace(
        recipe,
        committor=replace(recipe.committor, coordinates=LigandCoordinates()),
        routes=replace(recipe.routes, channels=channels, most_paths=MOST_PATHS, least_support=LEAST_SUPPORT),
    )


def ligand_pathways(
    analysis: "LigandAnalysis", names: tuple[str, str] | None, groups: Array | None, settings: dict[str, Any]
) -> Pathways:
    """The routes out and in, and the rate constants. `settings` give any `box_volume` and `temperature`."""
    require(
        analysis.frames.reading.ordered,
        "--ligand asks for routes, and these frames are not taken to follow one another in time. "
        "If they do, give --ordered.",
    )
    ends = with_ancestors(analysis.ends(names), analysis.frames, None)
    log.info("End states: %s", ends.description)
    result = search_routes(analysis, ends, groups, settings)
    if result is None:
        raise SaddlewayError(
            f"No complete event: no run leads from the site to the bulk, or back. {ends.description} "
            "If files are parts of one run, give --join."
        )
    assert result.rates is not None
    rates, volume = seen_rates(result.rates), settings.get("box_volume")
    binds = (rates["rate"][rates["from"] == ends.names[1]] > 0).any()
    notices = [notice for notice in result.notices if getattr(notice, "code", "") != "pathways.few_events"]
    if len(notices) < len(result.notices):
        counts = np.bincount(ends.states.paths.direction, minlength=2).tolist()
        notices.append(Notice("ligand.few_events", {"exits": counts[0], "entries": counts[1]}))
    notices += [Notice("ligand.one_way")] if not binds else [Notice("ligand.no_box")] * (volume is None)
    affinity = (
        None if settings["weighted"] else affinity_table(rates, ends.names[0], volume, settings.get("temperature"))
    )
    return result.replace(rates=rates, affinity=affinity, notices=tuple(notices)).with_named_directions()


@dataclass(frozen=True)
class LigandAnalysis(Analysis):
    """The frames of a ligand. Mapper's filter is the distance from the site, since tunnels part before any barrier."""

    @property
    def site(self) -> BindingSite:
        assert self.frames.site
        return self.frames.site

    @property
    def featurizer(self) -> LigandFeatures:
        assert isinstance(self.frames.featurizer, LigandFeatures)
        return self.frames.featurizer

    @cached_property
    def states(self) -> EndStates:
        return self.site.ends(self.frames.points, self.frames.reading.runs)

    @cached_property
    def stages(self) -> tuple[Array, float]:
        """As `BindingSite.stages` gives them."""
        return self.site.stages(self.frames.points, self.states, self.featurizer.locator.cutoff)

    @cached_property
    def columns(self) -> Features:
        names, units = np.array(self.featurizer.names), np.array(self.featurizer.units)
        featurizer = Columns(np.arange(len(names)), names, np.zeros(len(names)), units)
        return Features(featurizer, InMemory(self.frames.points), self.frames.reading.runs)

    @cached_property
    def features(self) -> Features:
        return self.columns

    @cached_property
    def model(self) -> KineticModel | None:
        """Of the contacts, the gap and the depth. Without the place, all of the bulk is one point."""
        features = self.columns.select(np.arange(GAP, self.frames.n_columns))
        return self.recipe.states.fit(features) if can_model(features.runs) else None

    def ends(self, names: tuple[str, str] | None) -> Ends:
        """Bound and unbound. Progress is the distance from the site, as a share of that of the nearest bulk."""
        states, names, distances = self.states, names or NAMES, self.site.distances(self.frames.points)
        unbound = states.cores == END
        progress = np.where(unbound, 1, np.minimum(distances / np.quantile(distances[unbound], 0.05), 1))
        describer = self.describer(states)
        lining = describer.lining(describer.in_site)
        description = wording("ligand").ends(names, lining, self.site.radius, self.site.bulk_gap)
        return Ends(states, names, description, progress.astype(np.float32))

    def mapper_view(self, committor: Committor) -> Committor:
        coordinates = lining_coordinates(self.frames.n_columns, self.featurizer.locator.cutoff)
        return replace(committor, values=self.stages[0], projection=coordinates)

    def describer(self, states: EndStates) -> "LiningDescriber":
        return LiningDescriber(self.frames, states, np.zeros(self.frames.n_columns), None, self)


@dataclass(frozen=True)
class LiningDescriber(Describer):
    """Describes a ligand's states and routes by the residues that it touches."""

    analysis: LigandAnalysis

    @cached_property
    def in_site(self) -> Array:
        """How often the bound ligand touches each residue."""
        return self.ends.means(self.frames.points)[0][CONTACTS]

    def lining(self, contacts: Array, most: int = 6) -> list[str]:
        """The residues that are touched most, in the order of the chain."""
        best = np.argsort(-contacts, kind="stable")[:most]
        return self.analysis.featurizer.labels[np.sort(best[contacts[best] >= LINING])].tolist()

    def mean(self, rows: Array) -> Array:
        """An end state goes by its core. The bulk surrounds the receptor, so one frame stands in for its mean."""
        cores = self.ends.cores[rows]
        for end in (START, END):
            if np.sum(cores == end) > CORE_SHARE * len(rows):
                own = rows[cores == end]
                return super().mean(own if end == START else own[len(own) // 2 :][:1])
        return super().mean(rows)

    def state(self, mean: Array, peers: Array) -> str:
        site = self.analysis.site
        touching = self.lining(mean[CONTACTS])
        if not touching and mean[BURIAL] < 1:
            return wording("ligand").outside(free=mean[GAP] >= self.analysis.featurizer.locator.cutoff)
        return wording("ligand").place(touching, float(site.distances(mean[None])[0]), site.radius)

    def routes(
        self, rows: Array, path: Array, labels: Array, stage: Array, resting: Array | None = None
    ) -> list[tuple[str, str]]:
        """Each route out and in, by the residues that it touches at each distance. Its own ones are preferred."""
        stages = self.analysis.stages[0][rows]
        rows, path, stages = rows[stages > 0], path[stages > 0], stages[stages > 0]
        shell = np.minimum(stages * (NAMED_STAGES + 1), NAMED_STAGES).astype(int)
        # Each path counts once in a shell, however long it lingers there.
        visits, visit = np.unique(path * (NAMED_STAGES + 1) + shell, return_inverse=True)
        means = group_means(self.frames.points[rows][:, CONTACTS], visit, len(visits))
        paths, shells = np.divmod(visits, NAMED_STAGES + 1)
        n = labels.max() + 1
        profiles = group_means(means, labels[paths] * (NAMED_STAGES + 1) + shells, n * (NAMED_STAGES + 1))
        profiles = np.nan_to_num(profiles).reshape(n, NAMED_STAGES + 1, -1)
        words, found = wording("ligand"), []
        for route, own in enumerate(profiles):
            others = np.delete(profiles, route, axis=0).mean(axis=0) if n > 1 else 0 * own
            named, steps = self.in_site >= 2 * LINING, []
            for contacts, theirs in zip(own[1:], others[1:], strict=True):
                scores = np.where((contacts >= LINING) & ~named, 2 * contacts - theirs, -np.inf)
                best = np.sort([k for k in np.argsort(-scores, kind="stable")[:3] if scores[k] > -np.inf]).astype(int)
                named[best] = True
                steps += [self.analysis.featurizer.labels[best].tolist()] * bool(len(best))
            found.append((words.route(steps, leaving=True), words.route(steps[::-1], leaving=False)))
        return found

    def forks(self, channels: Channels, timings: list[Array | None]) -> list[str]:
        forks = [""]
        for route, nodes in enumerate(channels.routes[1:], 1):
            parent = int((channels.routes[:route] == nodes).sum(axis=1).argmax())
            apart = channels.edges[channels.routes[parent] != nodes] * self.analysis.stages[1]
            forks.append(wording("ligand").fork(parent, apart.min(), apart.max()) if len(apart) else "")
        return forks
