"""Figures of a molecule itself: its chain in space, and maps of its contacts."""

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.figures.chart import GREY, Bars, Chart, Figure, Grid, Line, Points, broken, some_ticks
from saddleway.io import Molecule
from saddleway.results import Pathways
from saddleway.runs import spaced
from saddleway.store import Array
from saddleway.table import take


def graph_suffix(table: DataFrame) -> str:
    """For a title: which direction's graph the rows belong to, if there is one for each."""
    return f" ({table['graph'][0]})" * (table["graph"][0] in ("folding", "unfolding"))


def trace(molecule: Molecule, at_most: int = 600) -> Array:
    """The atoms to draw a line through, with −1 wherever the chain breaks."""
    if molecule.n_residues < 4:
        return np.arange(molecule.n_atoms)
    residues = spaced(molecule.n_residues, at_most)
    gaps = np.flatnonzero(np.diff(molecule.sequence[residues]) > np.diff(residues)) + 1
    return np.insert(molecule.representatives[residues], gaps, -1)


def structure_chart(molecule: Molecule, xyz: Array, title: str, at_most: int = 600) -> Chart:
    """The chain, coloured along its length; with every bond, if the molecule is small."""
    atoms, marks = trace(molecule, at_most), []
    if molecule.n_residues < molecule.n_atoms <= at_most:
        bonded = np.argwhere(np.triu(np.linalg.norm(xyz[:, None] - xyz, axis=2) < 1.9, 1))
        marks.append(Line(broken(xyz[bonded]), colour="#b9bec6"))
    residues = molecule.residue_of[atoms[atoms >= 0]]
    chain = Line(list(np.where(atoms[:, None] < 0, np.nan, xyz[atoms]).T), colour=GREY, width=5)
    beads = Points(
        list(xyz[atoms[atoms >= 0]].T),
        colour=residues + 1,
        size=9,
        scale="Place in the chain",
        notes=[molecule.labels[k] for k in residues],
    )
    return Chart(title, (None, None, None), [*marks, chain, beads], equal=True)


@Figure
def structure(result: Pathways, node: int, at_most: int = 600) -> Chart:
    """The frame that represents a node."""
    result.network.members(node)
    xyz = result.structure(result.network.nodes["row"][node])
    assert result.reading.molecule
    return structure_chart(result.reading.molecule, xyz, f"A typical frame of node {node}", at_most)


def square_maps(result: Pathways, means: Array, at_most: int) -> tuple[Array, list[str]]:
    """Contact maps of shape (maps, pairs) as symmetric matrices of `at_most` cells a side, and the cells' names.

    A cell that holds several pairs of residues has the largest of their values.
    """
    molecule, pairs = result.reading.molecule, result.frames.pairs
    require(pairs is not None, "This result has features, not contact maps.")
    assert molecule and pairs is not None
    every = -(-molecule.n_residues // at_most)
    tags, (first, second) = molecule.tags[::every], (pairs // every).T
    maps = np.zeros((len(means), len(tags), len(tags)))
    for own, mean in zip(maps, means, strict=True):
        formed = np.flatnonzero(mean)
        np.maximum.at(own, (first[formed], second[formed]), mean[formed])
    return np.maximum(maps, maps.mT), tags


@Figure
def contact_map(result: Pathways, node: int, at_most: int = 1000) -> Chart:
    """A node's mean contact map (Yao et al., Figures 2b and 3). For features, its mean of each."""
    result.network.members(node)
    if result.frames.pairs is None:
        columns = np.arange(min(result.frames.n_columns, 60))
        ticks = {"x": some_ticks([result.frames.name(column) for column in columns], 8)}
        return Chart(
            f"Mean of node {node}",
            ("Feature", "Mean, in its own unit"),
            [Bars(columns, result.network.means[node, columns])],
            ticks,
        )
    maps, tags = square_maps(result, result.network.means[[node]], at_most)
    ticks = dict.fromkeys("xy", some_ticks(tags, 12 if max(map(len, tags)) < 3 else 6))
    return Chart(
        f"Mean contacts of node {node}",
        ("Residue", "Residue"),
        [Grid(maps[0], "Share of frames", (0, 1))],
        ticks,
        equal=True,
    )


@Figure
def node_maps(result: Pathways, graph: str | None = None, threshold: float = 0.4) -> Chart:
    """Every node's mean map, a column for each level, without contacts under `threshold` (Yao et al., Figure 3)."""
    nodes = result.network.graph_nodes(graph)
    levels = np.unique(nodes["level"], return_inverse=True)[1]
    rank = np.arange(len(nodes)) - np.searchsorted(levels, levels)
    nodes, levels, rank = take(nodes, rank < 5), levels[rank < 5], rank[rank < 5]
    maps, tags = square_maps(result, result.network.means[nodes["node"]], 40)
    n, pitch = len(tags), len(tags) + max(len(tags) // 6, 1)
    sheet = np.full(((rank.max() + 1) * pitch, (levels.max() + 1) * pitch), np.nan)
    for own, column, row in zip(maps, levels * pitch, (rank.max() - rank) * pitch, strict=True):
        sheet[row : row + n, column : column + n] = np.where(own >= threshold, own, 0)
    firsts = nodes["node"][rank == 0]
    ticks = {"x": ((np.arange(len(firsts)) * pitch + n / 2).tolist(), list(map(str, firsts)))}
    axes = ("First node of each level; later ones below", None)
    return Chart(
        f"Mean contact maps, residues {tags[0]} to {tags[-1]}{graph_suffix(nodes)}",
        axes,
        [Grid(sheet, "Share of frames", (0, 1))],
        ticks,
        equal=True,
    )
