"""Which figures a result has, and saving them all."""

from typing import Any

from saddleway.atomic import PathLike, new_folder
from saddleway.errors import require
from saddleway.figures import landscapes, molecules, routes, states, synthetic
from saddleway.figures.chart import Chart, Figure
from saddleway.results import Landscape, Pathways

FORMATS = ("pdf", "svg", "png")


def colourings(result: Landscape) -> list[Any]:
    """What a landscape's projection can be coloured by."""
    return ["substate", *["energy"] * (result.energy is not None), "run", *["contacts"] * bool(result.binding)]


def charts(result: Landscape | Pathways) -> dict[str, Chart]:
    """Every figure that needs no choice of node or substate, by name."""
    found: dict[str, Chart] = {}

    def add(*figures: Figure[...], suffix: str = "", **options: Any) -> None:
        found.update({figure.chart.__name__ + suffix: figure.chart(result, **options) for figure in figures})

    if isinstance(result, Pathways):
        for name in (graphs := result.network.graph_names):
            own: list[Any] = [
                routes.graph,
                *[molecules.node_maps] * (result.frames.pairs is not None),
                *[routes.kinetic_diagram] * bool(result.kinetics),
            ]
            add(*own, suffix=f"_{name}" * (len(graphs) > 1), graph=name)
        if result.events is not None:
            add(routes.shares, routes.free_energy, *[routes.timeline] * bool(len(result.events)))
        return found
    if result.metastable:
        add(states.state_map, states.implied_timescales)
        if result.metastable.model.n_states > 1:
            add(states.chapman_kolmogorov)
    for colour in colourings(result):
        add(landscapes.projection, suffix=f"_{colour}", colour=colour)
    add(landscapes.mode_kurtosis, landscapes.kurtosis_over_time, landscapes.connectivity, landscapes.level_scores)
    if result.residues is not None:
        add(landscapes.rmsf, landscapes.residue_kurtosis)
    if result.coherence is not None:
        add(landscapes.energy_coherence)
    if result.dynamics:
        add(landscapes.transition_network, synthetic.ar_matrices, synthetic.decay_times, synthetic.memberships)
        add(synthetic.synthetic_populations, synthetic.synthetic_memory, synthetic.synthetic_kurtosis)
    return found


def save_all(result: Landscape | Pathways, folder: PathLike, format: str = "pdf", *, force: bool = False) -> None:
    """Write every figure of a result into a new folder, as "pdf", "svg" or "png"."""
    import matplotlib.figure

    from saddleway.figures import drawing

    require(format in FORMATS, f"Figures are saved as {', '.join(FORMATS)}, not {format!r}.")
    found = charts(result)
    if isinstance(result, Pathways):
        found |= {
            f"node_{node}": molecules.contact_map.chart(result, node)
            for node in range(min(len(result.network.nodes), 40))
        }
    elif result.dynamics and result.space.is_cartesian:
        found["ensemble"] = synthetic.ensemble.chart(result)
    with new_folder(folder, "set of figures", force=force, inputs=result.inputs) as draft:
        for name, chart in found.items():
            figure = matplotlib.figure.Figure(drawing.SIZE, layout="constrained")
            drawing.draw(chart, drawing.new_axes(chart, figure))
            figure.savefig(draft / f"{name}.{format}", dpi=200)
