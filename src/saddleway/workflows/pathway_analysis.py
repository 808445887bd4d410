"""By which routes, through which rare intermediates, does a molecule get from A to B? (Yao et al. 2009)"""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from saddleway import io
from saddleway.errors import SaddlewayError, require
from saddleway.features import superpose
from saddleway.mapper import Mapper, equal_width_edges
from saddleway.results import Frames, Landscape, Pathways
from saddleway.routes import END, START, find_crossings
from saddleway.routes.ends import narrowed
from saddleway.routes.places import Journeys
from saddleway.store import Array
from saddleway.table import counted
from saddleway.workflows import end_states
from saddleway.workflows.contact_frames import read_frames
from saddleway.workflows.end_states import Ends
from saddleway.workflows.options import Options, applied, plain
from saddleway.workflows.published import PaperRecipe, published_routes, unordered_network
from saddleway.workflows.route_search import search_routes
from saddleway.workflows.tallies import Tallies, group_of_runs

log = logging.getLogger("saddleway")


@io.remembers_inputs
def pathways(
    runs: Any,
    *,
    native: Any = None,
    native_pairs: str | Sequence[tuple[int | str, int | str]] | None = None,
    states: tuple[Any, Any] | None = None,
    cutoff: float | None = None,
    groups: Sequence[str] | None = None,
    weights: Any = None,
    weight_column: str | int | None = None,
    log_weights: bool = False,
    bias: str | Sequence[str] | None = None,
    temperature: float | None = None,
    recipe: str | PaperRecipe = "default",
    levels: int = 8,
    overlap: float = 0.25,
    seed: int = 0,
    **options: Unpack[Options],
) -> Pathways:
    """Find the routes between two end states, the intermediates on them, and how sure these are.

    Parameters
    ----------
    runs
        Paths, MDAnalysis universes or atom groups, MDTraj trajectories, or arrays; one, or a list. Boolean arrays of
        shape (frames, pairs) are contact maps and real ones are features. Or a `Landscape`, to work in its modes.
    native
        A folded structure. Its contacts between residues four or more apart are the native ones.
    native_pairs
        The native contacts themselves, by the topology's residue numbers: "1-12,2-11".
    states
        Any two end states, in place of folded and unfolded; events from the first to the second are called "folding".
        Each is a rule such as "x0<-0.7,x1>0" or "ball(-1,0;0.3)", a function from an array of features or maps to a
        truth value per frame, such truth values for each run, or the number of a substate of a `Landscape`.
        With none of `native`, `native_pairs` and `states`, the data decide.
    cutoff
        In Å. By default 4.5 between closest heavy atoms, 6 between coarse-grained beads, or 7.3 if there
        are only Cα atoms.
    groups
        A label for each run, such as "wild type" or "mutant". Shifts are measured from the first label.
    weights
        A weight for each frame, to undo biased sampling: an array, `.npy` file or text table for each file.
    weight_column
        The name or number of the tables' column, if that is unclear.
    log_weights
        Whether the values are logarithms of weights. A column that is named so needs no flag.
    bias, temperature
        The tables' column of a bias potential V (or several, to add), and T in K. The weights are then exp(V / RT).
    recipe
        "default", "paper", or a `PaperRecipe`.
    levels, overlap
        The cover of the filter.
    seed
        For resampling.
    **options
        `topology`, `select`, `start`, `stop`, `step`, `dt`, `ordered`, `threads`, `scheduler`, `device`.

    Examples
    --------
    >>> from saddleway import example
    >>> result = pathways(**example("hairpin"))
    >>> result.routes["description"][0].startswith("4-9, then 3-10")
    True
    """
    paper = recipe if isinstance(recipe, PaperRecipe) else PaperRecipe() if recipe == "paper" else None
    require(paper or recipe == "default", f"--recipe is 'default' or 'paper', not {recipe!r}.")
    require(
        states is None or (native is None and native_pairs is None), "Give native contacts or two states, not both."
    )
    weighting = io.Weighting(weights, weight_column, log_weights, bias, temperature)
    equal_width_edges(0, 1, levels, overlap)  # refuse bad settings before reading
    settings: dict[str, Any] = {
        "recipe": "paper" if paper else "default",
        "levels": levels,
        "overlap": overlap,
        "seed": seed,
    }
    with applied(options) as reading_options:
        dataset, description = None, None
        require(not isinstance(runs, Pathways), "--landscape needs the result of landscape, not of pathways.")
        if isinstance(runs, Landscape):
            require(states, "Name two substates of the landscape with --from and --to.")
            frames = Frames(runs.reading, runs.coordinates, space=runs.space)
            states, description = _substate_cores(runs, states)
        else:
            dataset, frames = read_frames(runs, cutoff, reading_options)
        if weights is not None:
            per_frame, notices = weighting.read(frames.reading)
            reading = frames.reading.replace(notes=(*frames.reading.notes, *notices))
            frames = frames.replace(weights=per_frame, reading=reading)
        settings |= {"cutoff": frames.cutoff, "weighted": weights is not None, **reading_options}
        settings = plain(settings | (dataclasses.asdict(paper) if paper else {}))
        mapper = Mapper(n_levels=levels, overlap=overlap)
        contacts = end_states.native_contacts(frames, native, native_pairs, options.get("topology"))
        if not frames.reading.ordered:
            require(
                states is None,
                "--from and --to ask for routes, and these frames are not taken to follow one another in time. "
                "If they do, give --ordered. For a graph of their density alone, leave out --from and --to.",
            )
            network, lines = unordered_network(frames, paper or PaperRecipe(), mapper, seed)
            return _with_structures(Pathways(settings, (*frames.reading.warnings, *lines), frames, network), dataset)
        if states is not None:
            ends = end_states.given_ends(frames, states, description)
        elif frames.pairs is None:
            ends = end_states.basin_ends(frames)
        else:
            ends = end_states.folding_ends(frames, *contacts, strict=bool(paper))
        log.info("End states: %s", ends.description)
        return _with_structures(_analyse(frames, ends, group_of_runs(frames, groups), paper, mapper, settings), dataset)


def _analyse(
    frames: Frames,
    ends: Ends,
    groups: Array | None,
    paper: PaperRecipe | None,
    mapper: Mapper,
    settings: dict[str, Any],
) -> Pathways:
    runs, seed = frames.reading.runs, settings["seed"]
    crossings = find_crossings(ends.cores, runs)
    if not len(crossings):
        raise _no_event(frames, ends, bool(paper))
    points = frames.points if paper else narrowed(frames.points, crossings.rows()[0])
    journeys, starts = Journeys(points, runs, ends.progress, ends.cores, crossings), crossings.start
    if paper:  # its refoldings include the whole stay in the unfolded state
        starts = np.where(crossings.direction == 0, crossings.arrived, crossings.start)
        routing = published_routes(frames, ends, journeys, starts, paper, mapper, seed)
    else:
        routing = search_routes(frames, ends, journeys, mapper.n_levels, mapper.overlap, seed)
    tallies = Tallies(frames, journeys, routing, groups, np.random.default_rng(seed))
    routes = tallies.routes()
    return Pathways(
        settings,
        (*frames.reading.warnings, *routing.warnings, *tallies.caveats(routes)),
        frames,
        routing.network,
        end_states=ends.description,
        native=ends.native,
        progress=ends.progress,
        events=tallies.events(starts),
        routes=routes,
        kinetics=routing.kinetics,
        rates=tallies.rates(),
        profile=tallies.profile(ends),
        conditions=None if groups is None else tallies.conditions(),
        stability=routing.stability,
    )


def _no_event(frames: Frames, ends: Ends, strict: bool) -> SaddlewayError:
    first, second = (counted(int(np.sum(ends.cores == state)), "frame") for state in (START, END))
    if ends.native is None:
        seen, remedy = f"{first} in the first and {second} in the second", "Choose other states with --from and --to"
    else:
        reached = f"{ends.progress.min():.0%} to {ends.progress.max():.0%} of the native contacts"
        seen = f"{first} unfolded and {second} folded, with {reached}"
        remedy = "Check --native or --native-pairs" + (f", and --cutoff ({frames.cutoff:g} Å)" if frames.cutoff else "")
        remedy += ", or leave out --recipe paper, whose end states are strict" * strict
    return SaddlewayError(
        f"No complete event: no run goes from one end state to the other. Seen: {seen}. {remedy}. If files are parts "
        "of one run, give --join. For the substates of runs that stay folded, use landscape."
    )


def _substate_cores(landscape: Landscape, states: Any) -> tuple[Any, str | None]:
    """A substate's core is the half of its frames nearest its centre, so that flicker at its edge is no event."""
    if not all(str(state).isdigit() for state in states):
        return states, None
    cores = []
    for substate in map(int, states):
        rows = landscape.substate_rows(substate)
        distances = np.square(landscape.coordinates[rows] - landscape.coordinates[rows].mean(axis=0)).sum(axis=1)
        cores.append(np.isin(np.arange(len(landscape.labels)), rows[distances <= np.median(distances)]))
    require(int(states[0]) != int(states[1]), "--from and --to name the same substate.")
    a, b = (landscape.substates["group"][int(state)] if landscape.dynamics else 0 for state in states)
    require(
        a == b,
        f"No run joins substates {states[0]} and {states[1]}: they are in groups {a} and {b}, which never exchange. "
        "Choose two of one group.",
    )
    return tuple(cores), f"'Unfolded' is the inner half of substate {states[0]} and 'folded' that of {states[1]}."


def _with_structures(result: Pathways, dataset: io.Dataset | None) -> Pathways:
    """Keep the coordinates that represent nodes and states, so that the result can show them without its inputs."""
    rows = np.unique(np.concatenate([result.network.nodes["row"], *(own.states["row"] for own in result.kinetics)]))
    rows, frames = rows[rows >= 0], result.frames
    if frames.space and frames.space.motions is not None:
        return result.replace(structures=frames.space.structures(frames.points[rows]), structure_rows=rows)
    if dataset is None or frames.reading.kind != "coordinates":
        return result
    xyz = dataset.take(rows)
    most_folded = 0 if result.progress is None else result.progress[rows].argmax()
    return result.replace(
        structures=superpose(xyz, xyz[most_folded] - xyz[most_folded].mean(axis=0)), structure_rows=rows
    )
