"""Make a molecule whole across periodic boundaries, moving only what is broken.

No bonds are needed. Each residue's anchor follows the one before it, and its other atoms follow the anchor. A link
longer than any residue allows is broken, and the box is consulted only then: so fitted frames with a stale box, whose
links are all short, stay as they are.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from saddleway.metrics.vectors import ZERO, Vector, cross, dot, plus, row
from saddleway.parallel import kernel
from saddleway.store import Array

REACH = 11.0
"""No atom is further than this, in Å, from its anchor, nor an anchor from the next."""
TORN = 25.0
"""A link still longer than this after repair is damage."""
TOUCHING = 9.0
"""Two chains with anchors this near are where they belong."""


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
    boxes = np.array(boxes, float, order="C")
    spine, hub, parents = (indices.astype(np.uint64) for indices in (scaffold.spine, scaffold.hub, scaffold.parents))
    _mend_links(xyz, boxes, spine, hub, parents, repaired, torn)
    if len(scaffold.starts) > 1 and not torn.any():
        _gather_chains(xyz, boxes, spine, hub, np.r_[scaffold.starts, len(spine)], repaired)
    return repaired, torn


def shortest_lengths(vectors: Array, box: Array) -> Array:
    """The length of each vector, taken across the box where it is too long to be a link."""
    lengths, box = np.linalg.norm(vectors, axis=1), np.array(box, float, order="C")
    for k in np.flatnonzero(lengths > REACH):
        lengths[k] = np.linalg.norm(vectors[k] + _image_shift(tuple(vectors[k].tolist()), box))
    return lengths


@kernel
def _move(xyz: Array, atom: int, shift: Vector) -> None:
    xyz[atom, 0], xyz[atom, 1], xyz[atom, 2] = plus(row(xyz, atom), 1.0, shift)


@kernel
def _edges(box: Array) -> tuple[float, float]:
    """The shortest and the longest edge."""
    a, b, c = row(box, 0), row(box, 1), row(box, 2)
    return np.sqrt(min(dot(a, a), dot(b, b), dot(c, c))), np.sqrt(max(dot(a, a), dot(b, b), dot(c, c)))


@kernel
def _image_shift(vector: Vector, box: Array) -> Vector:
    """The lattice vector that makes a vector shortest; zero where the box is absent or a placeholder."""
    a, b, c = row(box, 0), row(box, 1), row(box, 2)
    volume, edge, shift = dot(a, cross(b, c)), _edges(box)[0], ZERO
    if not (edge > REACH and abs(volume) > REACH**3 / 2 and np.isfinite(dot(vector, vector))):
        return shift
    for along, normal in ((a, cross(b, c)), (b, cross(c, a)), (c, cross(a, b))):
        shift = plus(shift, -np.rint(dot(vector, normal) / volume), along)
    image, rounded = plus(vector, 1.0, shift), shift
    shortest = dot(image, image)
    # In a skewed cell, rounding the fractional coordinates only gets next to the nearest image.
    for cell in range(27 if shortest > (edge / 4) ** 2 else 0):
        other = plus(plus(plus(rounded, cell // 9 - 1.0, a), cell // 3 % 3 - 1.0, b), cell % 3 - 1.0, c)
        image = plus(vector, 1.0, other)
        if dot(image, image) < shortest:
            shift, shortest = other, dot(image, image)
    return shift


@kernel
def _has_long_link(xyz: Array, parents: Array, limit: float) -> bool:
    long = False
    for atom, parent in enumerate(parents):
        x, y, z = xyz[atom, 0] - xyz[parent, 0], xyz[atom, 1] - xyz[parent, 1], xyz[atom, 2] - xyz[parent, 2]
        long |= not x * x + y * y + z * z <= np.float32(limit * limit)  # NaN counts as long
    return long


@kernel
def _mend_links(
    frames: Array, boxes: Array, spine: Array, hub: Array, parents: Array, repaired: Array, torn: Array
) -> None:
    shifts, carried = np.empty((len(parents), 3)), np.empty((len(spine), 3))
    for frame in range(len(frames)):
        xyz, box = frames[frame], boxes[frame]
        if not _has_long_link(xyz, parents, REACH):
            continue
        for atom, parent in enumerate(parents):
            link, shift = plus(row(xyz, atom), -1.0, row(xyz, parent)), ZERO
            # An image that does not close the link, or one many cells away, is a coincidence and not a repair.
            if dot(link, link) > REACH**2 and dot(link, link) < (10 * _edges(box)[1]) ** 2:
                jump = _image_shift(link, box)
                link = plus(link, 1.0, jump)
                if dot(link, link) <= REACH**2:
                    shift, repaired[frame] = jump, True
            shifts[atom, 0], shifts[atom, 1], shifts[atom, 2] = shift
        total = ZERO  # each anchor takes all later ones along
        for place, atom in enumerate(spine):
            carried[place, 0], carried[place, 1], carried[place, 2] = total = plus(total, 1.0, row(shifts, atom))
            shifts[atom, 0], shifts[atom, 1], shifts[atom, 2] = ZERO
        for atom in range(len(parents)):
            _move(xyz, atom, plus(row(shifts, atom), 1.0, row(carried, hub[atom])))
        torn[frame] = _has_long_link(xyz, parents, TORN)


@kernel
def _gather_chains(frames: Array, boxes: Array, spine: Array, hub: Array, bounds: Array, moved: Array) -> None:
    """Move each chain to its image nearest those before it, unless it touches them already."""
    for frame in range(len(frames)):
        xyz, box, earlier = frames[frame], boxes[frame], ZERO
        for chain in range(len(bounds) - 1):
            start, stop, centre, shift = bounds[chain], bounds[chain + 1], ZERO, ZERO
            for atom in spine[start:stop]:
                centre = plus(centre, 1 / (stop - start), row(xyz, atom))
            offset = plus(centre, -1 / max(start, 1), earlier)
            if start and dot(offset, offset) > (_edges(box)[0] / 2) ** 2:
                shift = _image_shift(offset, box)
            if dot(shift, shift) and not _touches(xyz, spine[start:stop], centre, spine[:start]):
                centre, moved[frame] = plus(centre, 1.0, shift), True
                for atom in range(len(hub)):
                    if start <= hub[atom] < stop:
                        _move(xyz, atom, shift)
            earlier = plus(earlier, 1.0 * (stop - start), centre)


@kernel
def _touches(xyz: Array, ours: Array, centre: Vector, theirs: Array) -> bool:
    radius = 0.0
    for atom in ours:
        arm = plus(row(xyz, atom), -1.0, centre)
        radius = max(radius, np.sqrt(dot(arm, arm)))
    for other in theirs:
        gap = plus(row(xyz, other), -1.0, centre)
        if dot(gap, gap) <= (radius + TOUCHING) ** 2:
            for atom in ours:
                gap = plus(row(xyz, other), -1.0, row(xyz, atom))
                if dot(gap, gap) <= TOUCHING**2:
                    return True
    return False
