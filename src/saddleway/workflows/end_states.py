"""Choose the two end states: from a native structure, from native pairs, from the user's rules, or from the data."""

import operator
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from saddleway import io
from saddleway.errors import SaddlewayError, require
from saddleway.features import ContactMaps, contact_pairs
from saddleway.metrics import group_means, pack, take_columns, unpack
from saddleway.results import Frames
from saddleway.routes import END, START, Progress, basin_limits, core_labels
from saddleway.routes.ends import forming_contacts, progress_between, slowest_coordinate, state_means
from saddleway.routes.published import strict_cores
from saddleway.store import Array
from saddleway.table import counted, listed
from saddleway.workflows.contact_frames import default_cutoff, is_coarse_grained

NATIVE_SEPARATION = 4
"""Nearer residues touch in the unfolded state too."""

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}


@dataclass(frozen=True)
class Ends:
    """Which rows are in each end state, and how far along every row is."""

    cores: Array
    progress: Array
    low: float
    high: float
    """The stretch of progress that lies between the states."""
    description: str
    native: Array | None = None
    native_map: Array | None = None


def native_contacts(frames: Frames, native: Any, pairs: Any, topology: Any) -> tuple[Array | None, Array | None, str]:
    """The columns of the native contacts, the native map, and where they came from."""
    if native is None and pairs is None:
        return None, None, ""
    molecule, ours = frames.reading.molecule, frames.pairs
    require(ours is not None, "--native and --native-pairs need contact maps. For features, use --from and --to.")
    assert molecule and ours is not None
    native_map = None if native is None else _native_map(frames, native, topology)
    if pairs is None:
        assert native_map is not None
        columns = np.flatnonzero(native_map & (molecule.separations(ours) >= NATIVE_SEPARATION))
        require(len(columns), "The native structure has no contact between residues four or more apart. Is it folded?")
        return columns, pack(native_map[None])[0], "the native structure"
    wanted = molecule.find_pairs(pairs if isinstance(pairs, str) else ",".join(f"{a}-{b}" for a, b in pairs))
    columns = np.flatnonzero(np.isin(ours @ [molecule.n_residues, 1], wanted @ [molecule.n_residues, 1]))
    for first, second in wanted[molecule.separations(wanted) < 2]:
        raise SaddlewayError(
            f"Residues {molecule.tags[first]} and {molecule.tags[second]} are neighbours, not a contact."
        )
    return columns, None if native_map is None else pack(native_map[None])[0], "the pairs given"


def _native_map(frames: Frames, native: Any, topology: Any) -> Array:
    """The contacts that most models of a structure have, on our residues."""
    ours, pairs = frames.reading.molecule, frames.pairs
    assert ours and pairs is not None
    if isinstance(native, np.ndarray) and native.dtype == bool:
        require(native.shape == (len(pairs),), f"A native map needs shape ({len(pairs)},), not {native.shape}.")
        return native
    named = frames.reading.kind == "coordinates" and ours.names.any()
    theirs, xyz = io.read_structure(native, "heavy", topology, also=ours)
    if named:
        mine, atoms = ours.match_atoms(theirs)
        owners = ours.residue_of[mine]
        if is_coarse_grained(ours) != is_coarse_grained(theirs):  # they share no atoms, so the structure's own serve
            matched, partners, _ = ours.match(theirs)
            atoms = np.flatnonzero(np.isin(theirs.residue_of, partners))
            owners = matched[np.searchsorted(partners, theirs.residue_of[atoms])]
        require(
            ours.match(theirs)[2] >= 0.5 * min(ours.n_residues, theirs.n_residues) and len(atoms),
            f"The native structure ({listed(theirs.labels, 3)}) is not the runs' molecule ({listed(ours.labels, 3)}).",
        )
        residues, residue_of = np.unique(owners, return_inverse=True)
    else:
        require(
            theirs.n_residues == ours.n_residues,
            f"The native structure has {theirs.n_residues} residues and the runs have {ours.n_residues}.",
        )
        atoms = theirs.representatives if frames.reading.kind == "coordinates" else np.arange(theirs.n_atoms)
        residues, residue_of = np.arange(ours.n_residues), theirs.residue_of[atoms]
    alike = default_cutoff(theirs) <= default_cutoff(ours)  # else it has only Cα atoms, and the runs have more
    alike &= not named or is_coarse_grained(ours) == is_coarse_grained(theirs)
    cutoff = frames.cutoff if frames.cutoff and alike else default_cutoff(theirs)
    maps = ContactMaps(residue_of, ours.sequence[residues], cutoff)(xyz[:, atoms])
    own = contact_pairs(ours.sequence[residues])
    formed = residues[own[unpack(maps, len(own)).mean(axis=0) >= 0.5]]
    return np.isin(pairs @ [ours.n_residues, 1], formed @ [ours.n_residues, 1])


def folding_ends(frames: Frames, native: Array | None, native_map: Array | None, origin: str, strict: bool) -> Ends:
    """Unfolded and folded, by the share of native contacts. `strict` asks for the paper's all-or-none definition."""
    maps, molecule, pairs = frames.points, frames.reading.molecule, frames.pairs
    assert molecule and pairs is not None
    if native is None:
        native = forming_contacts(maps, frames.reading.runs, molecule.separations(pairs))
        origin = "the data, as those that form together in the slowest motion"
    progress = Progress(native)(maps)
    low, high = (0.0, 1.0) if strict else basin_limits(progress, len(native))
    cores = strict_cores(maps, pairs, native) if strict else core_labels(progress, low, high)
    fewest, most = int(np.floor(low * len(native) + 1e-6)), int(np.ceil(high * len(native) - 1e-6))
    unfolded = "no contact across them" if strict else f"at most {fewest} formed" if fewest else "none formed"
    description = (
        f"{counted(len(native), 'native contact')} from {origin} ({listed([frames.name(k) for k in native])}). "
        f"Unfolded: {unfolded}. Folded: {'all' if most == len(native) else f'at least {most}'} formed."
    )
    if native_map is None:
        native_map = pack(group_means(maps, cores - END, 1) > 0.5)[0]
    if len(native) < 4 and not strict and (cores == START).any() and (cores == END).any():
        return _between(frames, cores, description, native, native_map)  # so few contacts measure no progress
    return Ends(cores, progress, low, high, description, native, native_map)


def basin_ends(frames: Frames) -> Ends:
    """The two basins of the features' slowest motion."""
    slowest = slowest_coordinate(frames.points, frames.reading.runs)
    progress = slowest(frames.points)
    low, high = basin_limits(progress)
    cores, progress = core_labels(progress, low, high), (progress - np.float32(low)) / np.float32(high - low)
    assert slowest.axis is not None
    first, second = state_means(frames.points, cores)
    main = slowest.columns[abs(slowest.axis * (second - first)[slowest.columns]).argmax()]
    description = (
        f"The outer halves of the two basins of the slowest motion: 'unfolded' around {frames.name(main)} = "
        f"{first[main]:.3g} and 'folded' around {frames.name(main)} = {second[main]:.3g}."
    )
    return Ends(cores, progress, 0.0, 1.0, description)


def given_ends(frames: Frames, states: Any, description: str | None = None) -> Ends:
    """Two states that the user defines; see `pathways`."""
    require(len(states) == 2 and all(state is not None for state in states), "Give both --from and --to.")
    first, second = (_members(frames, state, flag) for state, flag in zip(states, ("--from", "--to"), strict=True))
    require(not (first & second).any(), f"{np.sum(first & second):,} frames are in both end states. Move them apart.")
    words = [state if isinstance(state, str) else "the frames given" for state in states]
    description = description or f"'Unfolded' is {words[0]} and 'folded' is {words[1]}."
    return _between(frames, (START * first + END * second).astype(np.int8), description)


def _between(frames: Frames, cores: Array, description: str, *native: Array) -> Ends:
    return Ends(cores, progress_between(frames.points, cores)(frames.points), 0.0, 1.0, description, *native)


def _members(frames: Frames, state: Any, flag: str) -> Array:
    if callable(state):
        members = np.asarray(state(frames.values()), bool)
    elif isinstance(state, str) and not state.endswith(".npy"):
        members = _by_rule(frames, state, flag)
    elif isinstance(state, np.ndarray) and state.shape == (frames.reading.n_frames,):
        members = state.astype(bool)
    else:
        state = np.load(state) if isinstance(state, str) else state
        members = io.read_per_frame(state, frames.reading, flag) != 0
    require(members.shape == (len(frames.points),), f"{flag} must give one truth value for each frame.")
    require(members.any(), f"No frame is in the state {state if isinstance(state, str) else flag}. Widen it.")
    return members


def _by_rule(frames: Frames, rule: str, flag: str) -> Array:
    """Conditions such as `x0<-0.7,x1>0` or `4-9=1`, or a ball such as `ball(-1,0;0.3)` in the first features."""
    text = rule.replace(" ", "")
    if ball := re.fullmatch(rf"ball\(({_NUMBER}(?:,{_NUMBER})*);({_NUMBER})\)", text):
        centre = np.array(ball[1].split(","), float)
        require(frames.pairs is None and len(centre) <= frames.n_columns, f"{flag} {rule} has too many coordinates.")
        return np.square(frames.points[:, : len(centre)] - centre).sum(axis=1) <= float(ball[2]) ** 2
    names = {frames.name(column): column for column in range(frames.n_columns)}
    members = np.ones(len(frames.points), bool)
    for condition in text.split(","):
        match = re.fullmatch(rf"(.+?)(<=|>=|<|>|=)({_NUMBER})", condition)
        require(
            match and match[1] in names,
            f"{flag} {rule!r} is neither conditions like '{frames.name(0)}<0.5' on {listed(list(names), 3)}, nor "
            "'ball(x0,x1;radius)', nor a .npy file of truth values.",
        )
        assert match
        values = take_columns(frames.points, np.array([names[match[1]]]))[:, 0]
        members &= _COMPARISONS[match[2]](values, float(match[3]))
    return members
