"""Make a molecule whole across periodic boundaries, moving only what is broken.

No bonds are needed. Each residue's anchor follows the one before it, and its other atoms follow the anchor. A link
longer than any residue allows is broken, and the box is consulted only then: so fitted frames with a stale box, whose
links are all short, stay as they are.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np
from scipy.spatial import KDTree

from saddleway.parallel import kernel
from saddleway.store import Array

REACH = 11.0
"""No atom is further than this, in Å, from its anchor, nor an anchor from the next."""
TORN = 25.0
"""A link still longer than this after repair is damage."""
TOUCHING = 9.0
"""Two chains with anchors this near are where they belong."""

_CELLS = np.array(list(product((0, -1, 1), repeat=3)), float)


@dataclass(frozen=True)
class Scaffold:
    """How atoms hang together."""

    spine: Array
    """The anchors, in chain order."""
    hub: Array
    """For each atom, the place in `spine` of its anchor."""
    starts: Array
    """The places in `spine` where a chain starts, or goes on after a gap."""

    @cached_property
    def parents(self) -> Array:
        """The atom that each atom follows; the first of a chain follows itself."""
        parents = self.spine[self.hub]
        parents[self.spine[1:]] = self.spine[:-1]
        parents[self.spine[self.starts]] = self.spine[self.starts]
        return parents


def make_whole(xyz: Array, boxes: Array, scaffold: Scaffold) -> tuple[Array, Array]:
    """Repair frames of shape (n, atoms, 3) in place; say which were repaired, and which are torn beyond repair."""
    repaired, torn = np.zeros(len(xyz), bool), np.zeros(len(xyz), bool)
    suspect = np.flatnonzero(_has_long_link(xyz, scaffold.parents, REACH))
    if len(suspect):
        frames = xyz[suspect]
        shifts = _link_shifts(frames, boxes[suspect], scaffold)
        frames += shifts
        xyz[suspect] = frames
        repaired[suspect] = shifts.any(axis=(1, 2))
        torn[suspect] = _has_long_link(frames, scaffold.parents, TORN)
    if len(scaffold.starts) > 1 and not torn.any():
        repaired |= _gather_chains(xyz, boxes, scaffold)
    return repaired, torn


def shortest_lengths(vectors: Array, box: Array) -> Array:
    """The length of each vector, taken across the box where it is too long to be a link."""
    lengths = np.linalg.norm(vectors, axis=1)
    shifts = _image_shifts(vectors, np.broadcast_to(box, (len(vectors), 3, 3)))
    return np.where(lengths > REACH, np.linalg.norm(vectors + shifts, axis=1), lengths)


@kernel
def _has_long_link(xyz: Array, parents: Array, limit: float) -> Array:
    found = np.zeros(len(xyz), np.bool_)
    for frame in range(len(xyz)):
        long = False
        for atom in range(len(parents)):
            parent = np.uint64(parents[atom])
            x = xyz[frame, atom, 0] - xyz[frame, parent, 0]
            y = xyz[frame, atom, 1] - xyz[frame, parent, 1]
            z = xyz[frame, atom, 2] - xyz[frame, parent, 2]
            long |= not x * x + y * y + z * z <= np.float32(limit * limit)  # NaN counts as long
        found[frame] = long
    return found


def _image_shifts(vectors: Array, boxes: Array) -> Array:
    """The lattice vector that makes each vector shortest; zero where the box is absent or a placeholder."""
    shifts = np.zeros(vectors.shape)
    with np.errstate(invalid="ignore"):
        real = (np.linalg.norm(boxes, axis=2).min(axis=1) > REACH) & (abs(np.linalg.det(boxes)) > REACH**3 / 2)
    real &= np.isfinite(vectors).all(axis=1)
    vectors, boxes = vectors[real, None].astype(float), boxes[real].astype(float)
    # In a skewed cell, rounding the fractional coordinates only gets next to the nearest image.
    candidates = (_CELLS - np.round(vectors @ np.linalg.inv(boxes))) @ boxes
    shifts[real] = candidates[np.arange(len(boxes)), np.square(vectors + candidates).sum(axis=2).argmin(axis=1)]
    return shifts


def _link_shifts(xyz: Array, boxes: Array, scaffold: Scaffold) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        links = xyz - xyz[:, scaffold.parents]
        frames, atoms = np.nonzero(np.einsum("fak,fak->fa", links, links) > REACH**2)
    links = links[frames, atoms]
    jumps = _image_shifts(links, boxes[frames])
    # An image that does not close the link, or one many cells away, is a coincidence and not a repair.
    near = np.linalg.norm(links, axis=1) < 10 * np.linalg.norm(boxes[frames], axis=2).max(axis=1)
    closes = near & (np.linalg.norm(links + jumps, axis=1) <= REACH)
    shifts = np.zeros_like(xyz)
    shifts[frames[closes], atoms[closes]] = jumps[closes]
    carried = np.cumsum(shifts[:, scaffold.spine], axis=1)
    shifts[:, scaffold.spine] = 0
    return shifts + carried[:, scaffold.hub]


def _gather_chains(xyz: Array, boxes: Array, scaffold: Scaffold) -> Array:
    """Move each chain to its image nearest those before it, unless it touches them already."""
    moved = np.zeros(len(xyz), bool)
    anchors = xyz[:, scaffold.spine]
    half_box = np.linalg.norm(boxes, axis=2).min(axis=1) / 2
    sums = np.add.reduceat(anchors, scaffold.starts, axis=1)
    for chain, (start, stop) in enumerate(pairwise([*scaffold.starts[1:], len(scaffold.spine)]), 1):
        offsets = sums[:, chain] / (stop - start) - sums[:, :chain].sum(axis=1) / start
        far = np.flatnonzero((half_box > 0) & (np.linalg.norm(offsets, axis=1) > half_box))
        members = (start <= scaffold.hub) & (scaffold.hub < stop)
        for frame, shift in zip(far, _image_shifts(offsets[far], boxes[far]), strict=True):
            if shift.any() and KDTree(anchors[frame, :start]).query(anchors[frame, start:stop])[0].min() > TOUCHING:
                xyz[frame, members] += shift
                anchors[frame, start:stop] += shift
                sums[frame, chain] += (stop - start) * shift
                moved[frame] = True
    return moved
