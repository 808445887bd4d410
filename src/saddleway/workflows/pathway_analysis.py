"""By which routes, through which rare intermediates, does a molecule get from A to B? (Yao et al. 2009)"""

import dataclasses
import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Unpack

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.features import superpose
from saddleway.mapper import Mapper, equal_width_edges
from saddleway.notices import Notice, wording
from saddleway.paths import START
from saddleway.results import Frames, Landscape, Pathways
from saddleway.store import Array
from saddleway.workflows import end_states
from saddleway.workflows.conditions import group_of_runs
from saddleway.workflows.end_states import Ends
from saddleway.workflows.ensemble_ends import recycling_ends, with_ancestors
from saddleway.workflows.featurizing import FeatureChoice, Wanted
from saddleway.workflows.gallery import route_gallery
from saddleway.workflows.native_contacts import NativeContacts, native_contacts
from saddleway.workflows.options import Options, applied, plain
from saddleway.workflows.pathway_frames import open_frames, with_weights
from saddleway.workflows.published import PaperRecipe, published_pathways, unordered_network
from saddleway.workflows.route_search import Analysis, Recipe, search_routes

log = logging.getLogger("saddleway")


@io.remembers_inputs
def pathways(
    runs: Any,
    *,
    native: Any = None,
    native_pairs: str | Sequence[tuple[int | str, int | str]] | None = None,
    states: tuple[Any, Any] | None = None,
    features: Wanted = None,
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
        Paths of trajectories, tables or weighted ensembles, MDAnalysis universes or atom groups, MDTraj trajectories,
        or arrays; one, or a list. Boolean arrays of shape (frames, pairs) are contact maps and real ones are features.
        Or a `Landscape`, to work in its modes.
    native
        A folded structure. Its contacts between residues four or more apart are the native ones.
    native_pairs
        The native contacts themselves, by the topology's residue numbers: "1-12,2-11".
    states
        Any two end states, in place of unfolded and folded.
        Each is a rule such as "x0<-0.7,x1>0" or "ball(-1,0;0.3)", a function from an array of features or maps to a
        truth value per frame, such truth values for each run, or a `Landscape`'s state ("S2") or substate (7).
        With none of `native`, `native_pairs` and `states`, two well-separated metastable states are taken.
    features
        In place of contact maps: one or more of "distances", "dihedrals" (of the backbone), "sidechains", "torsions"
        (both), "coordinates" and "contacts"; or a function from a block of frames to named columns.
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
        For the cells and for resampling.
    **options
        `topology`, `select`, `columns`, `start`, `stop`, `step`, `dt`, `ordered`, `threads`, `scheduler`, `device`.

    Examples
    --------
    >>> from saddleway import example
    >>> result = pathways(**example("hairpin"))
    >>> result.routes["from"][0], result.routes["to"][0]
    ('unfolded', 'folded')
    """
    paper = recipe if isinstance(recipe, PaperRecipe) else PaperRecipe() if recipe == "paper" else None
    require(paper or recipe == "default", f"--recipe is 'default' or 'paper', not {recipe!r}.")
    require(
        states is None or (native is None and native_pairs is None), "Give native contacts or two states, not both."
    )
    weighting = io.Weighting(weights, weight_column, log_weights, bias, temperature)
    choice = FeatureChoice.of(features)
    equal_width_edges(0, 1, levels, overlap)  # refuse bad settings before reading
    settings: dict[str, Any] = {
        "recipe": "paper" if paper else "default",
        "levels": levels,
        "overlap": overlap,
        "seed": seed,
    }
    with applied(options) as reading_options, ExitStack() as scratch:
        require(not isinstance(runs, Pathways), "--landscape needs the result of landscape, not of pathways.")
        landscape = runs if isinstance(runs, Landscape) else None
        if landscape:
            require(not choice, "--landscape works in that result's modes. Leave out --features.")
            dataset, frames = None, Frames(runs.reading, runs.coordinates, space=runs.space)
        else:
            dataset, frames = open_frames(
                runs, choice, cutoff, reading_options, None if paper else scratch, weighted=bool(weighting)
            )
        ancestry = io.ancestry_of(dataset) if dataset else None
        require(not (ancestry and paper), "The paper's recipe has no weighted ensembles. Leave out --recipe paper.")
        frames = with_weights(frames, weighting, ancestry)
        settings |= {"cutoff": frames.cutoff, "weighted": frames.weights is not None, **reading_options}
        settings |= {"features": str(choice) or None}
        settings = plain(settings | (dataclasses.asdict(paper) if paper else {}))
        contacts = native_contacts(frames, native, native_pairs, options.get("topology"))
        analysis = Analysis(frames, dataset, landscape, Recipe.of(levels, overlap, seed))
        result = _analyse(analysis, states, contacts, group_of_runs(frames.reading, groups), paper, settings, ancestry)
        return _with_structures(result, dataset).replace(gallery=route_gallery(result, analysis))


def _analyse(
    analysis: Analysis,
    states: tuple[Any, Any] | None,
    contacts: NativeContacts | None,
    groups: Array | None,
    paper: PaperRecipe | None,
    settings: dict[str, Any],
    ancestry: io.Ancestry | None,
) -> Pathways:
    """The routes by either recipe; or, where there is no transition to follow, the density graph of all frames."""
    frames, mapper = analysis.frames, Mapper(n_levels=settings["levels"], overlap=settings["overlap"])
    notices, answer = list(frames.reading.warnings), ""
    if not frames.reading.ordered:
        require(
            states is None,
            "--from and --to ask for routes, and these frames are not taken to follow one another in time. "
            "If they do, give --ordered. For a graph of their density alone, leave out --from and --to.",
        )
        notices += [Notice("pathways.native_unused")] * (contacts is not None)
    elif ends := _published_ends(analysis, states, contacts) if paper else _ends(analysis, states, contacts, ancestry):
        ends = with_ancestors(ends, frames, ancestry)
        log.info("End states: %s", ends.description)
        if paper:
            return published_pathways(frames, ends, groups, paper, mapper, settings)
        if result := search_routes(analysis, ends, groups, settings):
            return result
        if states is not None or contacts is not None:
            raise end_states.no_event(frames, ends)
    if frames.reading.ordered:
        answer = wording("pathways").no_transition(analysis.model)
    network, sampling = unordered_network(frames, paper or PaperRecipe(), mapper, settings["seed"])
    return Pathways(settings, (*notices, *sampling), frames, network, end_states=answer)


def _ends(
    analysis: Analysis, states: tuple[Any, Any] | None, contacts: NativeContacts | None, ancestry: io.Ancestry | None
) -> Ends | None:
    frames, points = analysis.frames, analysis.points
    if states is not None:
        return end_states.given_ends(frames, points, states, analysis.landscape)
    if contacts is not None:
        ends = end_states.folding_ends(frames, *contacts)
        unfolds = (ends.states.cores == START).any()
        return ends if unfolds else end_states.steered_ends(frames, points) or ends
    if ancestry and (recycling := recycling_ends(frames, points, ancestry)):
        return recycling
    if steered := end_states.steered_ends(frames, points):
        return steered
    return end_states.metastable_ends(frames, points, analysis.model) if analysis.model else None


def _published_ends(analysis: Analysis, states: tuple[Any, Any] | None, contacts: NativeContacts | None) -> Ends:
    frames = analysis.frames
    if states is not None:
        return end_states.given_ends(frames, frames.points, states, analysis.landscape)
    return end_states.folding_ends(frames, *contacts, strict=True) if contacts else end_states.slowest_ends(frames)


def _with_structures(result: Pathways, dataset: io.Dataset | None) -> Pathways:
    """Keep the coordinates that represent nodes and states, so that the result can show them without its inputs."""
    tables = (result.network.nodes, result.states, result.transition_states)
    rows = np.unique(np.concatenate([table["row"] for table in tables if table is not None and len(table)]))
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
