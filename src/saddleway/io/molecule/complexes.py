"""Choose the periodic image of each chain and ligand, so that complexes are whole.

Fragments are joined along a maximum spanning tree (Prim's algorithm) whose weights are the numbers of touching sites.
This holds for a complex of any length, which placing chains by their centres does not. Fragments that touch as they
are stored stay together, unless the frame was wrapped atom by atom. One that touches nothing goes to the image
nearest the centre of the others.
"""

from typing import NamedTuple

import numpy as np

from saddleway.metrics.lattice import fractional_extents, is_periodic, minimum_image_shift, overlapping_images
from saddleway.metrics.vectors import ZERO, Vector, dot, plus, row
from saddleway.parallel import kernel
from saddleway.store import Array

TOUCHING = 10.0
"""Sites this near, in Å, touch: the Cα atoms of residues in contact are, and a solvated molecule's image is not."""
OVERLAPPING = 3.0
"""The representative atoms of two residues that are not bonded never come this near, in Å."""


class _Sites(NamedTuple):
    """One frame's sites. Those of fragment f are the rows `bounds[f]` to `bounds[f + 1]`."""

    xyz: Array
    bounds: Array
    box: Array
    extents: Array
    """Each fragment's range of fractional coordinates, widened by half of `TOUCHING`."""
    spheres: Array
    """Each fragment's centre and radius, of shape (fragments, 4)."""


@kernel
def assemble(
    frames: Array,
    boxes: Array,
    site_atoms: Array,
    bounds: Array,
    fragment_of: Array,
    n_polymers: int,
    moved: Array,
    stale_box: Array,
) -> None:
    """Translate whole fragments in place. The arguments are as in `LinkTree`.

    `moved` comes in marking the frames whose fragments were split, and gains those that are changed here.
    """
    n = len(bounds) - 1
    points, extents, spheres = np.empty((len(site_atoms), 3), np.float32), np.empty((n, 3, 2)), np.empty((n, 4))
    for frame in range(len(frames)):
        xyz, box, was_split = frames[frame], boxes[frame], moved[frame]
        if not is_periodic(box):
            continue
        for site, atom in enumerate(site_atoms):
            points[site, 0], points[site, 1], points[site, 2] = xyz[atom, 0], xyz[atom, 1], xyz[atom, 2]
        sites = _Sites(points, bounds, box, extents, spheres)
        _bound_fragments(sites)
        shifts = np.zeros((n, 3))
        one_complex = _choose_images(sites, n_polymers, not was_split, shifts)
        if not was_split and _overlaps_image(sites, n_polymers, one_complex):
            stale_box[frame] = True
            continue
        shifted = False
        for fragment in range(n):
            shifted |= row(shifts, fragment) != ZERO
        moved[frame] |= shifted
        for atom in range(len(xyz) if shifted else 0):
            xyz[atom, 0], xyz[atom, 1], xyz[atom, 2] = plus(row(xyz, atom), 1.0, row(shifts, fragment_of[atom]))


@kernel
def _bound_fragments(sites: _Sites) -> None:
    fractional_extents(sites.xyz, sites.bounds, sites.box, TOUCHING / 2, sites.extents)
    for fragment, sphere in enumerate(sites.spheres):
        start, stop = sites.bounds[fragment], sites.bounds[fragment + 1]
        centre, squared_radius = ZERO, 0.0
        for site in range(start, stop):
            centre = plus(centre, 1 / (stop - start), row(sites.xyz, site))
        for site in range(start, stop):
            arm = plus(row(sites.xyz, site), -1.0, centre)
            squared_radius = max(squared_radius, dot(arm, arm))
        sphere[0], sphere[1], sphere[2] = centre
        sphere[3] = np.sqrt(squared_radius)


@kernel
def _choose_images(sites: _Sites, n_polymers: int, trust_stored: bool, shifts: Array) -> bool:
    """Set each fragment's translation in `shifts` (zeros). True if the polymers are one complex as stored."""
    n = len(shifts)
    weights, placed = np.zeros(n), np.zeros(n, np.bool_)
    total, n_sites, one_complex = ZERO, 0, True
    for step in range(n):
        fragment = step  # ligands come last, in order, and hold no polymers together
        if step < n_polymers:
            heaviest = -1.0
            for polymer in range(n_polymers):
                if not placed[polymer] and weights[polymer] > heaviest:
                    fragment, heaviest = polymer, weights[polymer]
            one_complex &= step == 0 or weights[fragment] == np.inf
        elif weights[fragment] == 0:  # it may be the next residue of a glycan or of another unknown polymer
            _offer_image(sites, fragment - 1, fragment, trust_stored, weights, shifts)
        if step > 0 and weights[fragment] == 0:
            offset = plus(row(sites.spheres, fragment), -1 / n_sites, total)
            shifts[fragment, 0], shifts[fragment, 1], shifts[fragment, 2] = minimum_image_shift(offset, sites.box)
        placed[fragment] = True
        size = sites.bounds[fragment + 1] - sites.bounds[fragment]
        total = plus(total, 1.0 * size, plus(row(sites.spheres, fragment), 1.0, row(shifts, fragment)))
        n_sites += size
        for other in range(n if step < n_polymers else 0):
            if not placed[other] and weights[other] < np.inf:
                _offer_image(sites, fragment, other, trust_stored, weights, shifts)
    return one_complex


@kernel
def _offer_image(sites: _Sites, placed: int, other: int, trust_stored: bool, weights: Array, shifts: Array) -> None:
    """Give `other` the image that touches `placed` most, if that outweighs the image that it has."""
    if trust_stored and _count_pairs(sites, placed, other, ZERO, TOUCHING, 1.0):
        weights[other] = np.inf
        shifts[other, 0], shifts[other, 1], shifts[other, 2] = row(shifts, placed)
        return
    for shift in overlapping_images(sites.extents, placed, other, sites.box):
        count = _count_pairs(sites, placed, other, shift, TOUCHING, np.inf)
        if count > weights[other]:
            weights[other] = count
            shifts[other, 0], shifts[other, 1], shifts[other, 2] = plus(shift, 1.0, row(shifts, placed))


@kernel
def _overlaps_image(sites: _Sites, n_polymers: int, one_complex: bool) -> bool:
    """Whether a polymer overlaps its own image or, if all are one complex, the image of another."""
    for fixed in range(n_polymers):
        for other in range(fixed, n_polymers if one_complex else fixed + 1):
            for shift in overlapping_images(sites.extents, fixed, other, sites.box):
                if shift != ZERO and _count_pairs(sites, fixed, other, shift, OVERLAPPING, 1.0):
                    return True
    return False


@kernel
def _count_pairs(sites: _Sites, fixed: int, other: int, shift: Vector, distance: float, enough: float) -> int:
    """The pairs of sites within `distance` when `other` is translated by `shift`. Counting stops at `enough`."""
    xyz, centre = sites.xyz, row(sites.spheres, fixed)
    reach = sites.spheres[fixed, 3] + distance
    between = plus(plus(row(sites.spheres, other), 1.0, shift), -1.0, centre)
    if dot(between, between) > (reach + sites.spheres[other, 3]) ** 2:
        return 0
    count, limit = 0, np.float32(distance**2)
    for site in range(sites.bounds[other], sites.bounds[other + 1]):
        point = plus(row(xyz, site), 1.0, shift)
        arm = plus(point, -1.0, centre)
        if dot(arm, arm) <= reach**2:
            x, y, z = np.float32(point[0]), np.float32(point[1]), np.float32(point[2])
            for k in range(np.uint64(sites.bounds[fixed]), np.uint64(sites.bounds[fixed + 1])):
                count += (xyz[k, 0] - x) ** 2 + (xyz[k, 1] - y) ** 2 + (xyz[k, 2] - z) ** 2 <= limit
            if count >= enough:
                break
    return count
