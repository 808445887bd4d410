"""End states among runs that have weights, and so may share their past."""

from dataclasses import replace

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.notices import wording
from saddleway.paths import EndStates
from saddleway.paths.kinship import histories
from saddleway.paths.lineages import TracedEndStates
from saddleway.paths.progress import progress_between
from saddleway.results import Frames
from saddleway.store import Array
from saddleway.workflows.end_states import Ends


def with_ancestors(ends: Ends, frames: Frames, ancestry: io.Ancestry | None) -> Ends:
    """The same end states, which now know the weight of each frame and which runs share it."""
    if ancestry:
        return replace(ends, states=TracedEndStates.along(ends.states, ancestry))
    if frames.weights is None:
        return ends
    identities = histories(frames.points, frames.reading.runs)
    return replace(ends, states=replace(ends.states, weights=frames.weights, identities=identities))


def recycling_ends(frames: Frames, points: Array, ancestry: io.Ancestry) -> Ends | None:
    """The basis and the target states of a weighted ensemble; None if it recycles no walker.

    The target is the frames at which walkers were recycled. The basis is the frames whose progress coordinate is at
    least as far from there, along the line between the two, as that of some walker's first frame.
    """
    if not ancestry.recycled.any():
        return None
    names = [name for name in io.column_names(frames.reading) if name.partition("_")[0] == "pcoord"]
    progress, born = io.read_columns(frames.reading, names)[0], ancestry.previous < 0
    reborn = born & (ancestry.iteration > ancestry.iteration.min())
    born = reborn if reborn.any() else born  # the first walkers may have been spread out by hand
    standard = progress / np.maximum(progress.std(axis=0), 1e-30)
    along = standard @ (standard[ancestry.recycled].mean(axis=0) - standard[born].mean(axis=0))
    require(
        along[born].max() < along[ancestry.recycled].min(),
        "This ensemble's targets do not all lie on one side of its basis states. Give --from and --to.",
    )
    states = EndStates.of(along <= along[born].max(), ancestry.recycled, frames.reading.runs)
    description = wording("ensembles").recycling_ends(
        names, *(progress[own].mean(axis=0) for own in (born, ancestry.recycled))
    )
    return Ends(states, ("basis", "target"), description, progress_between(points, states.cores)(points))
