"""Choose and read the frames that a result keeps for its pictures. Nothing here changes a number of the result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from pandas import DataFrame
from scipy.ndimage import uniform_filter1d

from saddleway.features import Features, superpose
from saddleway.features.base import Featurizer
from saddleway.features.ligand import CONTACTS, LigandFeatures
from saddleway.io import Dataset, Molecule
from saddleway.kinetics import KineticModel
from saddleway.parallel import release_freed_memory
from saddleway.results import Pathways, States
from saddleway.results.gallery import Gallery, drawn_atoms, ligand_atoms, typical_event
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.table import records
from saddleway.workflows.route_search import Analysis

SAMPLE_SIZE = 12_000
"""About ten frames for each occupied bin of a free-energy surface."""
KEPT_SLOW_COORDINATES = 4
KEPT_FEATURES = 24
RANKING_FRAMES = 1000
ENSEMBLE_SIZE = 16
"""Structures of each state: enough to show its spread."""
MOST_NODES = 60
MOVIE_FRAMES = 48
FOLLOWED_EVENTS = 8
PATH_POINTS = 60
"""Along a ligand's path in each of a route's `FOLLOWED_EVENTS`."""
SMOOTHED_POINTS = 3

Reader = Callable[[Array], Array]
"""From rows to their coordinates, of shape (rows, atoms, 3)."""


def sample_frames(features: Features, model: KineticModel | None, also: Array | None = None) -> Gallery:
    """A gallery without structures, with as many frames from each of the model's cells as from any other.

    The rows `also` join the sample with no weight.
    """
    n_frames = features.runs.n_frames
    cells = model.cells if model else np.zeros(n_frames, np.int16)
    sizes = np.array([np.count_nonzero(cells == cell) for cell in range(cells.max() + 1)])
    by_cell = (np.flatnonzero(cells == cell) for cell in range(len(sizes)))  # sorting would take 16 bytes a frame
    drawn = np.concatenate([sampled(rows, SAMPLE_SIZE // len(sizes)) for rows in by_cell])
    weights = sizes[cells[drawn]] / np.bincount(cells[drawn])[cells[drawn]]
    if features.weights is not None:
        weights *= features.weights[drawn]
    elif model:
        weights *= model.markov.stationary[cells[drawn]] / sizes[cells[drawn]]
    rows = np.unique(drawn) if also is None else np.union1d(drawn, also)
    row_weights = np.zeros(len(rows), np.float32)
    row_weights[np.searchsorted(rows, drawn)] = weights / weights.sum()

    if model is None and len(features.featurizer.periods) > KEPT_FEATURES:  # nothing says which of them matter
        return Gallery(rows, row_weights, None, np.zeros(0), None, {}, {}, {})
    columns = _telling_columns(features, model, sampled(rows, RANKING_FRAMES))
    kept = features.featurizer.select(np.sort(columns))
    values = np.concatenate(list(features.source.map(partial(_coordinates, model, kept), None, rows)))
    n_slow = values.shape[1] - len(columns)
    names = [f"slow coordinate {k + 1}" for k in range(n_slow)]
    names += [f"{name} ({unit})" if unit else name for name, unit in zip(kept.names, kept.units, strict=True)]
    order = np.r_[:n_slow, n_slow + np.argsort(np.argsort(columns))]
    table = DataFrame({names[k]: values[:, k] for k in order})
    periods = dict(zip(names, np.r_[np.zeros(n_slow), kept.periods], strict=True))
    return Gallery(rows, row_weights, table, np.array([periods[name] for name in table.columns]), None, {}, {}, {})


def _coordinates(model: KineticModel | None, featurizer: Featurizer, frames: Array) -> Array:
    slow = [model.slow.transform(frames)[:, :KEPT_SLOW_COORDINATES]] if model else []
    return np.hstack([*slow, featurizer(frames)]).astype(np.float32)


def _telling_columns(features: Features, model: KineticModel | None, rows: Array) -> Array:
    """The features that correlate best with a slow coordinate, best first; a φ or ψ brings the other with it."""
    names, periods = features.featurizer.names, features.featurizer.periods
    order = np.arange(len(names))
    if model and len(names) > KEPT_FEATURES:
        points = features.points(rows)
        slow = model.slow.transform(features.source.take(rows))[:, :KEPT_SLOW_COORDINATES]
        covariances = abs((points - points.mean(axis=0)).T @ (slow - slow.mean(axis=0))).max(axis=1)
        scores = np.zeros(len(names))
        np.maximum.at(scores, features.featurizer.embedded_columns, covariances / (points.std(axis=0) + 1e-30))
        # Angles and other features take turns, so that a large molecule's many distances leave room for torsions.
        order = np.argsort(-scores, kind="stable")
        angle = periods[order] > 0
        order = order[np.argsort(np.where(angle, np.cumsum(angle), np.cumsum(~angle)), kind="stable")]
    column_of = {name: column for column, name in enumerate(names)}
    partners = str.maketrans("φψ", "ψφ")
    pairs = [sorted([k, column_of.get(names[k].translate(partners), k)]) for k in order[:KEPT_FEATURES].tolist()]
    return np.array(list(dict.fromkeys(column for pair in pairs for column in pair)), int)


def ensemble_rows(typical: int, rows: Array, size: int = ENSEMBLE_SIZE) -> Array:
    """A typical row, then others spread evenly over `rows`."""
    others = rows[rows != typical]
    middles = spaced(len(others), size - 1) + len(others) // (2 * size)
    return np.r_[typical, others[middles]]


def with_structures(
    gallery: Gallery,
    molecule: Molecule | None,
    read: Reader,
    rows: dict[str, Array],
    events: dict[str, Array] | None = None,
    followed: Array | None = None,
) -> Gallery:
    """Add the structures in some named `rows`, superposed on the most compact of their first frames.

    `events` holds each route's rows, of shape (events, points), along which the centre of the atoms `followed` is kept.
    By default those are the largest residue that is in no chain, if it is more than an ion. There is no `molecule` if
    the frames are not coordinates.
    """
    if molecule is None or not rows:
        return gallery.replace(structure_rows=rows)
    atoms, ligand = drawn_atoms(molecule), ligand_atoms(molecule)
    if followed is None:
        largest = np.bincount(molecule.residue_of[ligand], minlength=1)
        followed = ligand[(molecule.residue_of[ligand] == largest.argmax()) & (largest.max() > 1)]
    fitted = np.setdiff1d(atoms, np.r_[ligand, followed])
    firsts = read(np.array([own[0] for own in rows.values()]))[:, fitted]
    reference = firsts[firsts.var(axis=1).sum(axis=1).argmin()]

    def placed(some: Array) -> Array:
        return superpose(read(some.ravel()), reference - reference.mean(axis=0), fitted)

    sizes = np.cumsum([len(own) for own in rows.values()])
    xyz = np.split(placed(np.concatenate(list(rows.values())))[:, atoms], sizes[:-1])
    paths = {
        name: uniform_filter1d(placed(own)[:, followed].mean(axis=1).reshape(*own.shape, 3), SMOOTHED_POINTS, axis=1)
        for name, own in (events or {}).items()
        if len(followed)
    }
    structures = dict(zip(rows, xyz, strict=True))
    return gallery.replace(molecule=molecule, structure_rows=rows, structures=structures, ligand_paths=paths)


def state_gallery(states: States, features: Features, dataset: Dataset) -> Gallery:
    """The gallery of a landscape, from the features and the runs that its states were found in."""
    model, typical = states.model, states.typical_rows[:, 0]
    rows = {name: ensemble_rows(typical[k], np.flatnonzero(model.cores == k)) for k, name in enumerate(states.names)}
    sample = sample_frames(replace(features, weights=states.weights), model)
    return with_structures(sample, dataset.reading.molecule, dataset.take, rows)


def route_gallery(result: Pathways, analysis: Analysis) -> Gallery:
    """The gallery of a result of `pathways`. One made in a landscape's modes takes that landscape's sample."""
    release_freed_memory()
    frames, dataset, landscape = result.frames, analysis.dataset, analysis.landscape
    model, followed = None if result.committor is None else analysis.model, None
    if landscape and landscape.gallery:
        sample = landscape.gallery.replace(molecule=None, structure_rows={}, structures={})
    elif isinstance(frames.featurizer, LigandFeatures):
        followed, features = frames.featurizer.locator.ligand, analysis.features.select(_ligand_columns(frames.points))
        sample = sample_frames(replace(features, weights=frames.weights), None, _route_rows(result))
    else:
        sample = sample_frames(replace(analysis.features, weights=frames.weights), model, _route_rows(result))
    # The model's times are not drawn if the runs were biased, or may have been steered.
    physical = frames.weights is None and result.routes is not None and result.routes["direction"].nunique() > 1
    sample, molecule, space = sample.replace(model=model if physical else None), frames.reading.molecule, frames.space
    if dataset and frames.reading.kind == "coordinates":
        return with_structures(sample, molecule, dataset.take, *_shown_rows(result), followed)
    if space and space.motions is not None:
        return with_structures(
            sample, molecule, lambda rows: space.structures(frames.points[rows]), *_shown_rows(result)
        )
    return sample


def _ligand_columns(points: Array) -> Array:
    """Of a ligand's features: its place, gap and depth, and its commonest contacts."""
    commonest = np.argsort(-sampled(points, SAMPLE_SIZE)[:, CONTACTS].mean(axis=0), kind="stable")
    return np.r_[: CONTACTS.start, CONTACTS.start + np.sort(commonest[: KEPT_FEATURES - CONTACTS.start])]


def _route_rows(result: Pathways) -> Array:
    """Some rows of each node and of each route's events, by which routes are drawn on a free-energy surface."""
    rows = [sampled(result.network.members(node), 50) for node in range(min(len(result.network.nodes), MOST_NODES))]
    taken = {
        row["route"]
        for row in records(result.routes)
        if typical_event(result.routes, result.events, row["route"]) is not None
    }
    return np.concatenate(rows + [sampled(result.route_rows(route), 1000) for route in taken])


def _shown_rows(result: Pathways) -> tuple[dict[str, Array], dict[str, Array]]:
    """The rows of each state, node and route's movie; and those along which a ligand is followed on each route."""
    network, rows, events = result.network, {}, {}
    for kinetics in result.kinetics:
        for state, row in enumerate(records(kinetics.states)):
            if row["row"] >= 0:
                name = row["state"] if row["graph"] == "both" else f"{row['state']} ({row['graph']})"
                rows[name] = ensemble_rows(row["row"], np.flatnonzero(kinetics.labels == state))
    for row in records(result.transition_states):
        members = np.sort(result.transition_state_rows(row["route"]))
        rows[f"transition state {row['route']}"] = ensemble_rows(row["row"], members)
    for row in records(network.nodes.head(MOST_NODES)):
        rows[f"node {row['node']}"] = ensemble_rows(row["row"], network.members(row["node"]), ENSEMBLE_SIZE // 2)
    for row in records(result.routes):
        name, event = f"route {row['route']}", typical_event(result.routes, result.events, row["route"])
        if event is not None:
            assert result.events is not None
            rows[name] = _along(result, event, MOVIE_FRAMES, repeat=False)
            followed = sampled(np.flatnonzero(result.events["route"] == row["route"]), FOLLOWED_EVENTS)
            events[name] = np.array([_along(result, own, PATH_POINTS, repeat=True) for own in followed])
        elif row.get("nodes"):
            rows[name] = network.nodes["row"].to_numpy()[np.array(row["nodes"].split(), int)]
    return rows, events


def _along(result: Pathways, event: int, n: int, *, repeat: bool) -> Array:
    """`n` evenly spaced rows from an event's first to its last. A shorter event gives fewer, unless they `repeat`."""
    rows = result.event_rows([event])
    return rows[np.linspace(0, len(rows) - 1, n if repeat else min(n, len(rows))).round().astype(int)]
