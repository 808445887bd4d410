"""Figures of the tables that compare Mapper with other methods."""

from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.figures.chart import PALETTE, Bars, Chart, Figure, Line, Points


@Figure
def kmeans_sweep(table: DataFrame) -> Chart:
    """The table from `saddleway.kmeans_sweep` (Yao et al., Figure 5)."""
    line = Line([table["k"], table["median"]], "median, and 10% to 90%", band=(table["low"], table["high"]))
    return Chart("k-means clusters that look like the node", ("k", "Number of clusters"), [line])


@Figure
def kmeans_split(table: DataFrame) -> Chart:
    """The table from `saddleway.kmeans_split` (Yao et al., Figure 6)."""
    x = np.arange(len(table))
    marks = [
        Bars(x - 0.2, 100 * table["share_of_node"], "of the node in the cluster", PALETTE[0], 0.4),
        Bars(x + 0.2, 100 * table["share_of_cluster"], "of the cluster in the node", PALETTE[1], 0.4),
    ]
    ticks = {"x": (x.tolist(), list(map(str, table["cluster"])))}
    return Chart("How k-means scatters the node", ("k-means cluster", "Share of frames (%)"), marks, ticks)


@Figure
def embedding(table: DataFrame) -> Chart:
    """The table from `saddleway.embed`."""
    colour: dict[str, Any] = (
        {"colour": table["progress"].to_numpy(), "scale": "Progress"} if "progress" in table.columns else {}
    )
    return Chart(
        "Nonlinear embedding", ("First coordinate", "Second coordinate"), [Points([table["x"], table["y"]], **colour)]
    )
