"""Figures of a `landscape` result's modes and substates."""

from typing import Any, Literal

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.figures.chart import (
    GREY,
    PALETTE,
    Bars,
    Chart,
    Figure,
    Grid,
    Line,
    Mark,
    Points,
    broken,
    colour_of,
    some_ticks,
)
from saddleway.results import Landscape
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.table import records, take


def _axes(result: Landscape, modes: tuple[int, ...]) -> tuple[list[int], list[str]]:
    """Columns and labels for the modes that exist. A lone mode is shown against itself."""
    columns = [mode - 1 for mode in modes if 1 <= mode <= len(result.modes)] or [0]
    columns = columns * (2 if len(columns) == 1 else 1)
    return columns, [f"Mode {column + 1} (σ)" for column in columns]


@Figure
def projection(
    result: Landscape,
    colour: Literal["substate", "energy", "run", "contacts"] = "substate",
    level: int | None = None,
    modes: tuple[int, ...] = (1, 2, 3),
) -> Chart:
    """Frames in two or three modes (Savol et al., Figures 2 and 5B), with any projected structures."""
    rows, (columns, labels) = result.shown_rows(), _axes(result, modes)
    w = result.coordinates[rows]
    style: dict[str, Any]
    if colour == "energy":
        require(result.energy is not None, "This landscape has no energies. Give --energy.")
        assert result.energy is not None
        known = np.flatnonzero(np.isfinite(result.energy))
        rows = sampled(known, len(rows))
        w, style = result.coordinates[rows], {"colour": result.energy[rows], "scale": "Energy (kJ/mol)"}
    elif colour == "contacts":
        require(result.binding, "This landscape has no binding contacts. Run binding on it.")
        assert result.binding
        made = spaced(len(result.binding.synthetic), len(rows) // 3)
        own = take(result.binding.conformers, np.r_[rows, len(result.labels) + made])
        w = np.vstack([w, result.binding.synthetic[made]])
        style = {"colour": np.where(own["clashes"] == 0, own["contacts"], 0), "scale": "Contacts (0 if it clashes)"}
    else:
        require(colour in ("substate", "run"), f"Colour by 'substate', 'energy', 'run' or 'contacts', not {colour!r}.")
        level = result.level if level is None else level
        kinds = result.reading.runs.locate(rows)[0] if colour == "run" else result.labels_at(level)[rows]
        style = {
            "colour": [colour_of(kind) for kind in kinds.tolist()],
            "notes": [f"{colour} {kind}" for kind in kinds.tolist()],
        }
    marks = [Points(list(w[:, columns].T), size=3.5, **style)]
    structures = () if result.projected is None else result.projected.groupby("structure", sort=False)
    for k, (name, own) in enumerate(structures):
        marks.append(
            Points([own[f"w{column + 1}"] for column in columns], name, ("#000", "#d7191c", "#5e3c99")[k % 3], 7)
        )
    title = (
        f"The {result.hierarchy.sizes[level]} substates of level {level}"
        if level is not None and colour == "substate"
        else f"Frames by {colour}"
    )
    return Chart(title, labels, marks)


@Figure
def connectivity(result: Landscape) -> Chart:
    """The neighbour graph that the hierarchy starts from, in order of time (Savol et al., Figure 3)."""
    links = np.log10(1 + result.hierarchy.connectivity)
    places = np.unique(np.linspace(0, len(links) - 1, 4).astype(int))
    ticks = dict.fromkeys(
        "xy", (places.tolist(), [f"{place * len(result.labels) // len(links):,}" for place in places])
    )
    axis = "Frame, over all runs"
    return Chart(
        "Links between neighbouring frames",
        (axis, axis),
        [Grid(links, "log₁₀(1 + links)", (0, links.max()))],
        ticks,
        equal=True,
    )


@Figure
def mode_kurtosis(result: Landscape) -> Chart:
    """Each mode's excess kurtosis and status, beside that of the principal component of the same rank."""
    colours = {"reproducible": PALETTE[2], "not reproduced": PALETTE[1], "Gaussian": GREY}
    marks: list[Mark] = [
        Bars(own["mode"], own["kurtosis"], status, colour)
        for status, colour in colours.items()
        if len(own := take(result.modes, result.modes["status"] == status))
    ]
    marks.append(Points([result.modes["mode"], result.modes["pca_kurtosis"]], "PCA", "#222", 6))
    return Chart("How anharmonic each mode is", ("Mode", "Excess kurtosis (0 if Gaussian)"), marks)


def _residues(result: Landscape) -> tuple[DataFrame, Array, dict[str, tuple[list[float], list[str]]]]:
    require(result.residues is not None, "This landscape has features, not residues.")
    assert result.residues is not None and result.reading.molecule
    return result.residues, np.arange(len(result.residues)), {"x": some_ticks(result.reading.molecule.tags, 8)}


@Figure
def rmsf(result: Landscape) -> Chart:
    """Each residue's fluctuation: all of it, the part within the modes, and that of synthetic runs."""
    residues, x, ticks = _residues(result)
    marks = [Line([x, residues["rmsf"]], "real", GREY)]
    if (within := result.synthetic_rmsf()) is not None:
        marks += [
            Line([x, within[0]], "real, in the modes"),
            Line([x, within[1]], "synthetic", PALETTE[1], dashed=True),
        ]
    return Chart("Fluctuation of each residue", ("Residue", "RMSF (Å)"), marks, ticks)


@Figure
def residue_kurtosis(result: Landscape) -> Chart:
    """Each residue's excess kurtosis along its main direction of motion."""
    residues, x, ticks = _residues(result)
    return Chart(
        "Anharmonicity of each residue",
        ("Residue", "Excess kurtosis (0 if Gaussian)"),
        [Bars(x, residues["kurtosis"])],
        ticks,
    )


@Figure
def kurtosis_over_time(result: Landscape, n_windows: int = 300) -> Chart:
    """The mean of w⁴ − 3 in consecutive windows, which peaks during rare excursions."""
    rarity = result.rarity() - 3
    starts = spaced(len(rarity), n_windows)
    means = np.add.reduceat(rarity, starts) / np.diff(starts, append=len(rarity))
    return Chart(
        "Anharmonicity over time",
        ("Frame, over all runs", "Mean w⁴ − 3 (0 if Gaussian)"),
        [Line([starts, means], width=1.5)],
    )


@Figure
def level_scores(result: Landscape) -> Chart:
    """How well each level of the hierarchy predicts held-out frames."""
    levels = take(result.levels, np.isfinite(result.levels["held_out_score"]))
    x, y, error = levels["substates"], levels["held_out_score"], levels["score_error"]
    chosen = levels["level"] == result.level
    marks: list[Mark] = [
        Line([x, y], band=(y - error, y + error)),
        Points([x[chosen], y[chosen]], "level in use", PALETTE[1], 11),
    ]
    axes = ("Number of substates", "Log-likelihood per frame (nats)")
    return Chart("Prediction of held-out frames", axes, marks, {"x": (x.tolist(), list(map(str, x)))}, log="x")


@Figure
def transition_network(result: Landscape, n_links: int = 200) -> Chart:
    """Substates at their centres, as large as their populations, and the `n_links` links with most traffic."""
    require(result.dynamics, "These frames have no time order, so there are no transitions.")
    assert result.dynamics
    columns, labels = _axes(result, (1, 2))
    links, share = result.dynamics.transitions, result.substates["population"].to_numpy()
    centres = result.dynamics.autoregression.centres[:, columns]
    links = take(links, links["source"] < links["target"])
    busiest = np.argsort(-links["rate"].to_numpy() * share[links["source"]], kind="stable")[:n_links]
    pairs = np.column_stack([links["source"], links["target"]])[busiest]
    marks: list[Mark] = [
        Line(broken(centres[part]), colour="#a9aeb7", width=width)
        for part, width in zip(np.array_split(pairs, [len(pairs) // 5]), (2.5, 0.7), strict=True)
    ]
    notes = [
        f"substate {row['substate']}: {row['population']:.1%}, group {row['group']}"
        for row in records(result.substates)
    ]
    colours = [colour_of(group) for group in result.substates["group"].tolist()]
    marks.append(Points(list(centres.T), colour=colours, size=4 + 22 * np.sqrt(share / share.max()), notes=notes))
    return Chart("Transitions; substates of one colour can reach one another", labels, marks)


@Figure
def energy_coherence(result: Landscape) -> Chart:
    """The share of the energy's variance that the substates explain, beside the controls."""
    require(result.coherence is not None, "This landscape has no energies. Give --energy.")
    assert result.coherence is not None
    bars = Bars(np.arange(4), 100 * result.coherence["variance_explained"], colour=[PALETTE[0], GREY, GREY, GREY])
    ticks = {"x": ([0, 1, 2, 3], ["substates", "on PCA", "k-means", "shifted"])}
    return Chart("Energetic coherence", ("Partition", "Energy variance explained (%)"), [bars], ticks)
