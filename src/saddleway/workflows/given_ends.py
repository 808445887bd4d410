"""End states as the user gives them: structures, rules, masks, functions, or metastable states; and their names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from os.path import isfile
from pathlib import Path
from typing import Any, NamedTuple

import MDAnalysis
import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.kinetics import KineticModel
from saddleway.notices import Notice, wording
from saddleway.paths import END, START, EndStates
from saddleway.paths.structures import FURTHEST_APPROACH, between_structures, closest_approaches, near_structure
from saddleway.results import Frames, Landscape
from saddleway.store import Array
from saddleway.workflows.end_states import Ends, along_line, default_names
from saddleway.workflows.quantities import Quantities
from saddleway.workflows.rules import frames_by_rule

FLAGS = ("--from", "--to")
SAME_STRUCTURE = 0.01
"""An RMSD in Å that the rounding of a PDB file's coordinates can give."""
MASK_SUFFIX = ".npy"


class _State(NamedTuple):
    members: Array
    """A mask of the rows."""
    description: str | None


def checked_names(names: Sequence[str] | None) -> tuple[str, str] | None:
    """The user's names for the end states, which must tell them from each other and from the other states."""
    if names is None:
        return None
    require(not isinstance(names, str) and len(names) == 2, "--names takes two names, one for each end state.")
    first, second = (str(name).strip() for name in names)
    require(
        _can_name(first, second),
        f"--names needs two different names of one line each, other than those of intermediates (I1, I2, …) and traps "
        f"(T1, …), not {first!r} and {second!r}.",
    )
    return first, second


def is_structure(state: Any) -> bool:
    """Whether an end state is given as a structure: a universe, or a file other than a mask."""
    if isinstance(state, str | PathLike):
        return not str(state).endswith(MASK_SUFFIX) and (isinstance(state, PathLike) or isfile(state))  # noqa: PTH113
    return isinstance(state, MDAnalysis.Universe | MDAnalysis.AtomGroup) or hasattr(state, "unitcell_vectors")


def structure_names(given: Any) -> tuple[str, str] | None:
    """The stems of two structure files, if the end states are given so and those can serve as names."""
    if not all(isinstance(state, str | PathLike) and is_structure(state) for state in given):
        return None
    first, second = (Path(str(state).removesuffix(".gz")).stem for state in given)
    return (first, second) if _can_name(first, second) else None


def _can_name(*names: str) -> bool:
    return len({name.casefold() for name in names}) == len(names) and all(
        name and name.isprintable() and not re.fullmatch(r"[IT]\d+", name) for name in names
    )


@dataclass(frozen=True)
class GivenEnds:
    """Turns what the user gave into frames."""

    frames: Frames
    quantities: Quantities
    landscape: Landscape | None
    model: Callable[[], KineticModel | None]
    """Gives the kinetic model of the runs, which is fitted only if a state of it is asked for."""

    def ends(self, given: Any, points: Array, names: tuple[str, str] | None) -> Ends:
        """The two `given` states; see `pathways`. `points` are the frames with any angles embedded."""
        first, second = self._two_structures(given) if all(map(is_structure, given)) else self._one_by_one(given)
        shared = np.sum(first.members & second.members)
        require(not shared, f"{shared:,} frames are in both end states. Move them apart.")
        states = EndStates.of(first.members, second.members, self.frames.reading.runs)
        own = (str(given[0]), str(given[1])) if all(map(_is_metastable, given)) else None
        names = names or own or default_names(self.frames, states)
        description = wording("ends").given_ends(names, (first.description, second.description))
        ends = along_line(points, states, names, description)
        return replace(ends, notices=(Notice("pathways.driven"),) * states.paths.are_one_way(len(states.runs)))

    def _two_structures(self, given: Any) -> list[_State]:
        references, rmsds = self.quantities.references(list(given))
        first, second = (reference.name for reference in references)
        separation = references[0].rmsd_of(references[1])
        require(separation > SAME_STRUCTURE, f"{first} and {second} are the same structure, in the atoms analysed.")
        for name, approach, own in zip((first, second), closest_approaches(rmsds, separation), rmsds.T, strict=True):
            require(
                approach <= FURTHEST_APPROACH,
                f"No run reaches {name}: the nearest frame is {own.min():.1f} Å from it, and the two structures are "
                f"{separation:.1f} Å apart. To follow a part of the change, give a rule such as 'rmsd({name})<"
                f"{np.quantile(own, 0.05):.1f}'.",
            )
        cores = between_structures(rmsds, self.frames.reading.runs).cores
        return [
            _near(name, cores == end, own)
            for name, end, own in zip((first, second), (START, END), rmsds.T, strict=True)
        ]

    def _one_by_one(self, given: Any) -> list[_State]:
        """At most one is a structure, and its core depends on where the other state lies."""
        states = {k: self._state(state, FLAGS[k]) for k, state in enumerate(given) if not is_structure(state)}
        for k in {0, 1} - set(states):
            (reference,), rmsds = self.quantities.references([given[k]])
            rmsd, other = rmsds[:, 0], states[1 - k].members
            require(
                not other[rmsd.argmin()],
                f"The frame nearest to {reference.name}, at {rmsd.min():.1f} Å, is in the state of {FLAGS[1 - k]}. "
                "Move them apart.",
            )
            states[k] = _near(reference.name, near_structure(rmsd, other, self.frames.reading.runs), rmsd)
        return [states[0], states[1]]

    def _state(self, state: Any, flag: str) -> _State:
        frames = self.frames
        if _is_metastable(state):
            return self._metastable(state)
        if self.landscape and isinstance(state, str | int | np.integer) and str(state).isdigit():
            return _substate(self.landscape, int(state))
        is_text = isinstance(state, str | PathLike)
        if is_text and not str(state).endswith(MASK_SUFFIX):
            return _State(frames_by_rule(frames, self.quantities, state, flag), state)
        if callable(state):
            members = np.asarray(state(frames.values()), bool)
        elif isinstance(state, np.ndarray) and state.shape == (frames.reading.n_frames,):
            members = state.astype(bool)
        else:
            members = io.read_per_frame(np.load(state) if is_text else state, frames.reading, flag) != 0
        require(members.shape == (len(frames.points),), f"{flag} must give one truth value for each frame.")
        require(members.any(), f"No frame is in the state {flag}. Widen it.")
        return _State(members, Path(state).name if is_text else None)

    def _metastable(self, state: str) -> _State:
        """The core of a state such as "S2": the landscape's, or else the one that `landscape` gives for these runs."""
        model = self.landscape.required_states().model if self.landscape else self.model()
        require(model, f"These runs are too short to show metastable states, so there is no {state}.")
        assert model
        names = [f"S{k + 1}" for k in range(model.n_states)]
        require(state in names, f"There is no state {state}, only {', '.join(names)}.")
        return _State(model.cores == names.index(state), wording("ends").core_of(state))


def _is_metastable(state: Any) -> bool:
    return isinstance(state, str) and bool(re.fullmatch(r"S\d+", state))


def _near(structure: str, members: Array, rmsd: Array) -> _State:
    return _State(members, wording("ends").basin_of(structure, float(np.median(rmsd[members]))))


def _substate(landscape: Landscape, substate: int) -> _State:
    """The half of its frames that are nearest to its centre, so that flicker at its edge is no event."""
    rows, members = landscape.substate_rows(substate), np.zeros(len(landscape.labels), bool)
    distances = np.square(landscape.coordinates[rows] - landscape.coordinates[rows].mean(axis=0)).sum(axis=1)
    members[rows[distances <= np.median(distances)]] = True
    return _State(members, wording("ends").inner_half(substate))
