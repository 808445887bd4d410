"""Place new frames on a saved graph or landscape, and flag those unlike any seen."""

import logging
from functools import partial
from typing import Any, Unpack

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.errors import SaddlewayError, require
from saddleway.kinetics import SlowCoordinates
from saddleway.metrics import distinct, nearest, pack
from saddleway.notices import Notice
from saddleway.paths.binding import is_free
from saddleway.results import Landscape, Pathways, Space, States
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.table import made_from
from saddleway.workflows.contact_frames import contact_maps
from saddleway.workflows.featurizing import Wanted, outside_values
from saddleway.workflows.options import Options, applied
from saddleway.workflows.substate_models import label_frames

log = logging.getLogger("saddleway")

REFERENCES = 20_000
VOTERS = 5
"""The nearest frames that vote on a new frame's state. One alone may still carry the state that its run had left."""


def assign(
    result: Landscape | Pathways, runs: Any, *, features: Wanted = None, **options: Unpack[Options]
) -> DataFrame:
    """One row for each new frame: where it falls, its distance to the nearest frame seen, and whether it is `novel`.

    On a landscape a frame gets a state, a substate and mode coordinates; on a graph, a node and a state. It is novel
    if it is further from everything seen than 99.9% of the original frames are from the rest of their own data.

    Parameters
    ----------
    runs
        As for `pathways` or `landscape`, of the same molecule. They may hold more atoms than were analysed.
    features
        The user's own function again, if the result was made with one. Other features are saved in the result.
    **options
        `topology`, `select`, `start`, `stop`, `step`, `dt`, `threads`, `scheduler`, `device`.
    """
    space = result.space if isinstance(result, Landscape) else result.frames.space
    with applied(options) as reading_options:
        old = result.reading
        dataset, states = _open_like(result, runs, reading_options)
        reading = dataset.reading
        for line in reading.lines:
            log.info("%s", line)
        for warning in reading.warnings:
            log.warning("warning: %s", warning)
        require(reading.kind == old.kind, f"The result was made from {old.kind}, and these runs hold {reading.kind}.")
        if old.kind != "coordinates":
            width = len(space.modes.mean) if space else result.frames.n_columns  # type: ignore[union-attr]
            width = dataset.shape[0] if features and not space else width
            require(dataset.shape == (width,), f"The result has {width} {old.kind}, and these runs {dataset.shape[0]}.")
        if old.headings and "columns" not in options:
            old.headings.require_same(reading.headings, "the result", reading.files[0].name)
        inputs = io.named_files([result, runs, features, options.get("topology")])
        table = reading.origins(np.arange(reading.n_frames))
        featurizer = states.model.slow.featurizer if states else None
        if isinstance(result, Pathways):
            featurizer = result.frames.featurizer
        values = outside_values(result.settings, old, features, dataset, featurizer) if featurizer else None
        if isinstance(result, Landscape):
            return made_from(DataFrame(table | _place_new_frames(result, states, dataset, values)), inputs)
        molecule, cutoff = old.molecule, result.frames.cutoff
        reduce: Any = space.project if space else pack if old.kind == "contacts" else np.asarray
        if molecule and cutoff:
            reduce = contact_maps(molecule, cutoff)
        if space or values is None:
            values = dataset.collect(result.frames.featurizer or reduce, "Reading")
        return made_from(DataFrame(table | _place_on_graph(result, values)), inputs)


def _open_like(result: Landscape | Pathways, runs: Any, options: io.ReadOptions) -> tuple[io.Dataset, States | None]:
    """The runs with the result's atoms, and its states if the runs also have the atoms that tell those apart."""
    old = result.reading.molecule if result.reading.kind == "coordinates" else None
    if result.reading.headings and io.has_tables(runs):
        options = options | {"columns": options.get("columns") or result.reading.headings.names.tolist()}
    states = result.metastable if isinstance(result, Landscape) else None
    if not (states and states.molecule and old and states.molecule.n_atoms > old.n_atoms):
        return io.open_runs(runs, "all", old, **options), states
    try:
        return io.open_runs(runs, "all", states.molecule, **options), states
    except SaddlewayError:
        dataset = io.open_runs(runs, "all", old, **options)
        log.warning("warning: %s", Notice("states.lacking_atoms"))
        return dataset, None


def _place_new_frames(
    result: Landscape, states: States | None, dataset: io.Dataset, values: Array | None
) -> dict[str, Array]:
    """`values` are the states' features, if these are not computed from the frames."""
    ours, read = result.reading.molecule, dataset.reading.molecule
    atoms = ours.match_atoms(read)[1] if ours and read and read.n_atoms > ours.n_atoms else slice(None)
    placed = dataset.collect(
        partial(_project, result.space, atoms, states.model.slow if states and values is None else None), "Projecting"
    )
    w, residuals, slow = np.split(placed, [len(result.modes), len(result.modes) + 1], axis=1)
    columns = place_on_landscape(result, w, residuals[:, 0])
    if states and values is not None:
        slow = states.model.slow.transform(values)
    if result.metastable:
        labels = states.model.assign(slow, dataset.reading.runs) if states else np.full(len(w), -1)
        columns["state"] = np.array([*result.metastable.names, ""], object)[labels]
    return columns


def _project(space: Space, atoms: Array | slice, slow: SlowCoordinates | None, frames: Array) -> Array:
    """Columns for the mode coordinates of the `atoms`, their residual, and any slow coordinates."""
    return np.column_stack([*space.place(frames[:, atoms]), *([slow.transform(frames)] if slow else [])])


def place_on_landscape(result: Landscape, w: Array, residuals: Array) -> dict[str, Array]:
    """Columns for frames with mode coordinates `w` that lie `residuals` away from the space of the modes."""
    points = result.coordinates[result.landmarks]
    closest, distances = (values[:, 0] for values in nearest(w, points))
    novel = (distances > novelty_limit(points)) | (residuals > result.space.largest_residual)
    columns = {"substate": label_frames(result, w, result.level, closest), "distance": distances, "novel": novel}
    return columns | {f"w{mode + 1}": values for mode, values in enumerate(w.T)}


def novelty_limit(points: Array) -> float:
    """How far points, in order of time, can be from those of other time blocks."""
    odd = np.arange(len(points)) * min(40, len(points)) // len(points) % 2 == 1
    if odd.all() or not odd.any():
        return 0.0
    tested = sampled(points[odd], 5000)
    return float(np.quantile(nearest(tested, points[~odd])[1], 0.999, method="higher"))


def _place_on_graph(result: Pathways, points: Array) -> dict[str, Array]:
    network, seen = result.network, result.frames.points
    # Crossings are rare, so the frames in nodes are sampled apart from the rest.
    in_nodes = np.concatenate(
        [sampled(own, REFERENCES // len(network.nodes) + 1) for own in network.extents.split(network.rows)]
    )
    rows = np.union1d(in_nodes, spaced(len(seen), REFERENCES))
    first, kind = distinct(points)
    known, known_kind = distinct(seen[rows])
    closest, apart = nearest(points[first], seen[rows[known]], min(VOTERS, len(known)))
    distances = apart[:, 0]
    weights = ((distances[:, None] + 1e-9) / (apart + 1e-9)) ** 2  # so that an identical frame decides alone
    columns = {}
    for kinetics in result.kinetics:
        # Identical maps may have been in different states; the commonest wins.
        votes = np.zeros((len(known), len(kinetics.states)))
        np.add.at(votes, (known_kind, kinetics.labels[rows]), 1 / (1 + 50 * np.isin(rows, in_nodes)))
        graph = kinetics.states["graph"][0]
        winners, tally = votes.argmax(axis=1)[closest], np.zeros((len(first), len(kinetics.states)), np.float32)
        np.add.at(tally, (np.arange(len(first))[:, None], winners), weights)
        names = kinetics.states["state"].to_numpy()
        columns["state" if graph == "both" else f"{graph}_state"] = names[tally.argmax(axis=1)]
    for graph in network.graph_names:
        nodes = np.flatnonzero(network.nodes["graph"] == graph)
        means, new = network.means[nodes], result.frames.replace(points=points)
        values = np.concatenate([new.values(part) @ means.T for part in np.array_split(first, len(first) // 4096 + 1)])
        best = nodes[np.argmax(2 * values - np.square(means).sum(axis=1), axis=1)]
        columns["node" if len(nodes) == len(network.nodes) else f"{graph}_node"] = best
    columns |= {"distance": distances, "novel": distances > novelty_limit(seen[rows])}
    if site := result.frames.site:  # a ligand's bulk is one state, wherever in the box it is
        unbound = is_free(points[first], site.bulk_gap)
        columns["state"][unbound], columns["node"][unbound] = result.names[1], len(network.nodes) - 1
        columns["distance"][unbound], columns["novel"][unbound] = 0, False
    return {name: values[kind] for name, values in columns.items()}
