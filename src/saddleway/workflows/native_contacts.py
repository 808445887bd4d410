"""The native contacts, from a structure or from a list of pairs."""

from typing import Any, NamedTuple

import numpy as np

from saddleway import io
from saddleway.errors import SaddlewayError, require
from saddleway.features import ContactMaps, contact_pairs
from saddleway.metrics import pack, unpack
from saddleway.paths.ends import NATIVE_SEPARATION
from saddleway.results import Frames
from saddleway.store import Array
from saddleway.table import listed
from saddleway.workflows.contact_frames import default_cutoff, is_coarse_grained


class NativeContacts(NamedTuple):
    columns: Array
    native_map: Array | None
    """All contacts of the native structure, packed, if one was given."""
    origin: str
    """"structure" or "pairs"."""


def native_contacts(frames: Frames, native: Any, pairs: Any, topology: Any) -> NativeContacts | None:
    """The native contacts among those of `frames`; None if neither a structure nor pairs are given."""
    if native is None and pairs is None:
        return None
    molecule, ours = frames.reading.molecule, frames.pairs
    require(ours is not None, "--native and --native-pairs need contact maps. For features, use --from and --to.")
    assert molecule and ours is not None
    native_map = None if native is None else _native_map(frames, native, topology)
    if pairs is None:
        assert native_map is not None
        columns = np.flatnonzero(native_map & (molecule.separations(ours) >= NATIVE_SEPARATION))
        require(len(columns), "The native structure has no contact between residues four or more apart. Is it folded?")
        return NativeContacts(columns, pack(native_map[None])[0], "structure")
    wanted = molecule.find_pairs(pairs if isinstance(pairs, str) else ",".join(f"{a}-{b}" for a, b in pairs))
    columns = np.flatnonzero(np.isin(ours @ [molecule.n_residues, 1], wanted @ [molecule.n_residues, 1]))
    for first, second in wanted[molecule.separations(wanted) < 2]:
        raise SaddlewayError(
            f"Residues {molecule.tags[first]} and {molecule.tags[second]} are neighbours, not a contact."
        )
    return NativeContacts(columns, None if native_map is None else pack(native_map[None])[0], "pairs")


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
