"""Unwrap molecules across periodic boundaries, moving only what is split.

No bonds are needed. Each residue's representative atom is linked to the one before it, and its other atoms to the
representative. The box is consulted only for a link that is longer than any residue allows. So fitted frames with a
stale box, whose links are all short, stay as they are.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from saddleway.io.molecule.complexes import assemble
from saddleway.metrics.lattice import edge_range, minimum_image_shift
from saddleway.metrics.vectors import ZERO, dot, plus, row
from saddleway.parallel import kernel
from saddleway.store import Array

LONGEST_LINK = 11.0
"""No atom is further than this, in Å, from its residue's representative atom, nor a representative from the next."""
TORN = 25.0
"""A link that is still longer than this after unwrapping, in Å, is damage."""


@dataclass(frozen=True)
class LinkTree:
    """How atoms hang together. A fragment is a ligand, or a stretch of a chain without a gap."""

    parents: Array
    """For each atom, the one that it is linked to. The first of a fragment is its own parent."""
    order: Array
    """All atoms, each after its parent."""
    fragment_of: Array
    """For each atom, its fragment. Those of the polymer come first."""
    sites: Array
    """The atoms by which fragments touch, fragment by fragment: representative atoms, and every atom of a ligand."""
    n_polymers: int
    """The number of fragments that are polymer."""


class Unwrapping(NamedTuple):
    """What `make_whole` found. Each is a mask of frames."""

    moved: Array
    torn: Array
    """A link is too long in every image."""
    stale_box: Array
    """The molecule would overlap its own image, so the box is not that of these coordinates."""


def make_whole(xyz: Array, boxes: Array, tree: LinkTree) -> Unwrapping:
    """Unwrap frames of shape (frames, atoms, 3) in place, given box vectors of shape (frames, 3, 3), both in Å."""
    moved, torn, stale_box = np.zeros((3, len(xyz)), bool)
    boxes = np.array(boxes, float, order="C")
    _unwrap_links(xyz, boxes, tree.order.astype(np.uint64), tree.parents.astype(np.uint64), moved, torn)
    bounds = np.flatnonzero(np.diff(tree.fragment_of[tree.sites], prepend=-1, append=-1))
    if len(bounds) > 2 and boxes.any() and not torn.any():
        assemble(xyz, boxes, tree.sites, bounds, tree.fragment_of, max(tree.n_polymers, 1), moved, stale_box)
    return Unwrapping(moved, torn, stale_box)


def link_lengths(vectors: Array, box: Array) -> Array:
    """The length of each vector of shape (n, 3), by minimum image where it is too long to be a link."""
    lengths, box = np.linalg.norm(vectors, axis=1), np.array(box, float, order="C")
    for k in np.flatnonzero(lengths > LONGEST_LINK):
        lengths[k] = np.linalg.norm(vectors[k] + minimum_image_shift(tuple(vectors[k].tolist()), box))
    return lengths


@kernel
def _has_long_link(xyz: Array, parents: Array, limit: float) -> bool:
    long = False
    for atom, parent in enumerate(parents):
        x, y, z = xyz[atom, 0] - xyz[parent, 0], xyz[atom, 1] - xyz[parent, 1], xyz[atom, 2] - xyz[parent, 2]
        long |= not x * x + y * y + z * z <= np.float32(limit * limit)  # NaN counts as long
    return long


@kernel
def _unwrap_links(frames: Array, boxes: Array, order: Array, parents: Array, moved: Array, torn: Array) -> None:
    shifts = np.empty((len(parents), 3))
    for frame in range(len(frames)):
        xyz, box = frames[frame], boxes[frame]
        if not _has_long_link(xyz, parents, LONGEST_LINK):
            continue
        # An image that does not close the link, or one many cells away, is a coincidence.
        furthest = 10 * edge_range(box)[1]
        for atom in order:
            parent = parents[atom]
            link = plus(row(xyz, atom), -1.0, row(xyz, parent))
            shift = ZERO if parent == atom else row(shifts, parent)
            if LONGEST_LINK**2 < dot(link, link) < furthest**2:
                jump = minimum_image_shift(link, box)
                link = plus(link, 1.0, jump)
                if dot(link, link) <= LONGEST_LINK**2:
                    shift, moved[frame] = plus(shift, 1.0, jump), True
            shifts[atom, 0], shifts[atom, 1], shifts[atom, 2] = shift
        for atom in range(len(parents)):
            xyz[atom, 0], xyz[atom, 1], xyz[atom, 2] = plus(row(xyz, atom), 1.0, row(shifts, atom))
        torn[frame] = _has_long_link(xyz, parents, TORN)
