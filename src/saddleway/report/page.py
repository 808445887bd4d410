"""Assemble the report: its words, tables and plots, with the scripts inlined."""

import json
from dataclasses import dataclass, field
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from saddleway.atomic import REPORT_FILE, PathLike, new_file
from saddleway.figures import landscapes, molecules
from saddleway.figures.catalogue import charts, colourings
from saddleway.modes.trust import SAME_MODE
from saddleway.report.methods import CITATIONS, methods
from saddleway.report.plots import numbers, plot
from saddleway.results import Landscape, Pathways
from saddleway.table import readable, records

SHOWN_ROWS = 40
ANIMATED_MODES = 10
HIDDEN_COLUMNS = {"row", "nodes", "real", "unit", "reference"}
UNITS = {"rmsf": "Å", "energy": "kJ/mol", "held_out_score": "nats", "score_error": "nats"}


@dataclass
class Section:
    """A titled part of the page, with the names of its plots and its tables as text."""

    title: str
    note: str = ""
    widget: str = ""
    """An interactive part of the template."""
    plots: list[str] = field(default_factory=list)
    tables: list[dict[str, Any]] = field(default_factory=list)


def write_report(result: Landscape | Pathways, path: PathLike, *, force: bool = False) -> None:
    """Write the report of a result. Its size does not grow with the number of frames."""
    plots = {name: plot(chart) for name, chart in charts(result).items()}
    sections, extra = _pathways(result, plots) if isinstance(result, Pathways) else _landscape(result, plots)
    assets, plotly = files("saddleway.report"), find_spec("plotly")  # importing Plotly itself would take long
    assert plotly and plotly.origin
    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        (assets / "report.html").read_text("utf-8")
    )
    page = template.render(
        name=type(result).__name__,
        result=result,
        sections=[section for section in sections if section.widget or section.plots or section.tables],
        extra=extra,
        methods=methods(result),
        citations=CITATIONS[type(result)],
        data=json.dumps({"plots": plots, **extra}, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        style=(assets / "report.css").read_text("utf-8"),
        script=(assets / "report.js").read_text("utf-8"),
        plotly=Path(plotly.origin).with_name("package_data").joinpath("plotly.min.js").read_text("utf-8"),
    )
    with new_file(path, force=force, inputs=result.inputs, kind=REPORT_FILE) as draft:
        draft.write_text(page, "utf-8")


def _tables(result: Landscape | Pathways, **captions: str) -> list[dict[str, Any]]:
    """Those of the named tables that the result has, cut to a readable length and with units in their headers."""
    time = result.reading.time_unit
    units = (
        UNITS
        | dict.fromkeys(("lifetime", "lifetime_low", "lifetime_high", "time", "crossing_time", "first_passage"), time)
        | {"rate": f"per {time.removesuffix('s') if time == 'frames' else time}"}
    )
    if isinstance(result, Landscape) and result.space.is_cartesian:
        units["amplitude"] = "Å"
    shown = []
    for name, table in result.tables().items():
        if name in captions and len(table):
            kept = [
                key
                for key in table.columns
                if key not in HIDDEN_COLUMNS and not (key == "graph" and len(set(table[key])) == 1)
            ]
            headers = [key.replace("_", " ") + (f" ({units[key]})" if key in units else "") for key in kept]
            more = f" The first {SHOWN_ROWS} of {len(table):,} rows; all are in {name}.csv." * (len(table) > SHOWN_ROWS)
            rows = [list(map(readable, row.values())) for row in records(table[kept].head(SHOWN_ROWS))]
            shown.append({"caption": captions[name] + more, "headers": headers, "rows": rows})
    return shown


def _named(plots: dict[str, Any], *prefixes: str) -> list[str]:
    """The names of the plots that start with any of `prefixes`, in the order of these."""
    return [name for prefix in prefixes for name in plots if name.startswith(prefix)]


def _pathways(result: Pathways, plots: dict[str, Any]) -> tuple[list[Section], dict[str, Any]]:
    """The sections of a `pathways` report, and the data for the panel of each node."""
    nodes, panels = result.network.nodes, []
    # The more nodes there are, the coarser each one's map and structure, so that the file stays small.
    cells, atoms = int(np.clip(np.sqrt(4e5 / len(nodes)), 10, 100)), int(np.clip(20_000 / len(nodes), 20, 600))
    for row in records(nodes):
        run, frame = result.reading.run_frames(row.pop("row"))
        facts = {key.replace("_", " "): readable(value) for key, value in row.items() if key not in ("node", "graph")}
        panel = {
            "facts": facts | {"typical frame": f"run {run}, frame {frame}"},
            "map": plot(molecules.contact_map.chart(result, row["node"], cells)),
        }
        if result.structures is not None:
            panel["structure"] = plot(molecules.structure.chart(result, row["node"], atoms))
        panels.append(panel)
    sections = [
        Section("The graph", "Click a node to see its contacts, statistics and structure.", "graph"),
        Section(
            "Routes",
            "",
            "",
            _named(plots, "shares", "free_energy", "node_maps"),
            _tables(
                result,
                routes="Shares, with 95% intervals from low to high.",
                transition_states="The transition-state ensemble of each route: frames with a committor near one half.",
                contact_order="The progress, from 0 to 1, by which each contact has changed on each route.",
                conditions="Shares in each group, and shifts from the first.",
            ),
        ),
        Section(
            "Intermediates and traps",
            "Runs rest in a resting state on their way, and only pass through a passing one. A trap leads nowhere. "
            f"The committor is the chance of reaching '{result.names[1]}' before '{result.names[0]}'.",
            "",
            _named(plots, "kinetic_diagram"),
            _tables(result, states="Every state."),
        ),
        Section(
            "Events and rates",
            "",
            "",
            _named(plots, "timeline"),
            _tables(result, rates="Rates, with 95% intervals from low to high."),
        ),
        Section(
            "How well it holds",
            "",
            "",
            [],
            _tables(
                result,
                stability="Again with other levels. Agreement is the share of events that keep their route.",
            ),
        ),
    ]
    return sections, {"nodes": panels, "graphs": _named(plots, "graph")}


def _landscape(result: Landscape, plots: dict[str, Any]) -> tuple[list[Section], dict[str, Any]]:
    """The sections of a `landscape` report, and the data for its widgets. Adds the plots of other levels to `plots`."""
    del plots["projection_substate"]
    levels = {level: size for level, size in enumerate(result.hierarchy.sizes) if size <= 1000 or level == result.level}
    levels = dict(sorted(sorted(levels.items(), key=lambda item: abs(item[0] - result.level))[:10]))
    plots |= {f"projection_level{level}": plot(landscapes.projection.chart(result, level=level)) for level in levels}
    extra: dict[str, Any] = {"colourings": colourings(result), "levels": levels, "level": result.level}
    molecule, space = result.reading.molecule, result.space
    if molecule and space.mean_structure is not None and space.motions is not None:
        plots["mean"], atoms = (
            plot(molecules.structure_chart(molecule, space.mean_structure, "")),
            molecules.trace(molecule),
        )
        moves = np.where(atoms[:, None, None] < 0, np.nan, space.motions.reshape(molecule.n_atoms, 3, -1)[atoms])
        extra["modes"] = [
            {"status": row["status"], "xyz": numbers(moves[:, :, k].T, 3)}
            for k, row in enumerate(records(result.modes.head(ANIMATED_MODES)))
        ]
    sections = [
        Section(
            "Metastable states",
            "",
            "",
            _named(plots, "state_map", "implied_timescales", "chapman_kolmogorov"),
            _tables(
                result,
                states="The states, with 95% intervals from low to high, and a typical frame of each.",
                passages="Mean first-passage times. Where the time is missing, low is a lower bound.",
            ),
        ),
        Section("The landscape", "Frames in the largest modes, in standard deviations. Drag to turn.", "projection"),
        Section(
            "Binding",
            "",
            "",
            [],
            _tables(
                result,
                binding="Substates by mean contacts, counting none for frames that clash.",
                best_conformers="The best conformers; run −1 is synthetic.",
            ),
        ),
        Section(
            "Modes",
            f"A mode is reproducible if it is not Gaussian, and fits on two halves of the data agree on it with a "
            f"cosine of at least {SAME_MODE:g}.",
            "modes" * ("modes" in extra),
            _named(plots, "mode_kurtosis", "kurtosis_over_time", "rmsf", "residue_kurtosis"),
            _tables(result, modes="The modes, largest first."),
        ),
        Section(
            "Substates",
            "",
            "",
            _named(plots, "transition_network", "connectivity", "level_scores", "energy_coherence"),
            _tables(result, substates="Populations, with 95% intervals from low to high, and a representative frame."),
        ),
        Section(
            "Synthetic against real", "", "", _named(plots, "synthetic", "memberships", "ar_matrices", "decay_times")
        ),
    ]
    return sections, extra
