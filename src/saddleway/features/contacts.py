"""Residue contact maps, one bit per pair."""

from typing import ClassVar

import numpy as np

from saddleway.errors import require
from saddleway.metrics.lanes import WIDTH, at_most, first_lanes, load, lowest_bit, splat
from saddleway.metrics.lattice import fractional_extents, is_periodic, overlapping_images
from saddleway.metrics.vectors import ZERO, Vector
from saddleway.parallel import for_blocks, kernel
from saddleway.store import Array, Record, read_only

HEAVY_ATOM_CUTOFF = 4.5
"""The usual contact distance between heavy atoms, in Å."""
ALPHA_CARBON_CUTOFF = 7.3
"""The second paper's contact distance between Cα atoms, in Å."""
BEAD_CUTOFF = 6.0
"""The distance between Martini beads, in Å, that gives about the contacts of the heavy atoms."""


def contact_pairs(sequence: Array, rings: Array | None = None) -> Array:
    """The residue pairs of a map, of shape (pairs, 2): all but those that are bonded along a chain.

    `sequence` and `rings` are as in `ContactMaps`. For one linear chain the order is that of
    `numpy.triu_indices(n_residues, 2)`.
    """
    first, second = np.triu_indices(len(sequence), 1)
    bonded = sequence[second] - sequence[first] < 2
    bonded |= _ring_ends(sequence, rings)[first] == second
    return np.column_stack([first, second])[~bonded].astype(np.int32)


def _ring_ends(sequence: Array, rings: Array | None) -> Array:
    """For each residue that starts a ring of three or more, the ring's last residue; for the others, `n_residues`."""
    ends = np.full(len(sequence), len(sequence))
    for first, last in () if rings is None else rings:
        if sequence[last] - sequence[first] >= 2:
            ends[first] = last
    return ends


class ContactMaps(Record):
    """Two residues are in contact if their closest atoms are nearer than `cutoff`, in Å.

    Residues of different chains also touch across the periodic box, if boxes are given. A chain never touches its
    own image.

    Examples
    --------
    >>> from saddleway.metrics import unpack
    >>> contacts = ContactMaps(residue_of=np.arange(3), sequence=np.arange(3), cutoff=7.3)
    >>> bent, straight = [[0, 0, 0], [3.8, 0, 0], [3.8, 3.8, 0]], [[0, 0, 0], [3.8, 0, 0], [7.6, 0, 0]]
    >>> unpack(contacts(np.array([bent, straight])), 1)
    array([[ True],
           [False]])
    """

    residue_of: Array
    """The residue of each atom, ascending from 0."""
    sequence: Array
    """The position of each residue along the polymer, ascending. Bonded residues differ by 1."""
    cutoff: float
    rings: Array | None = None
    """The first and the last residue of each cyclic chain, of shape (rings, 2)."""
    chain_bounds: Array | None = None
    """The first residue of each chain, and then the number of residues. By default there is one chain."""

    uses_boxes: ClassVar[bool] = True
    """Asks a `Dataset` for the boxes as well as the coordinates."""

    def __call__(self, xyz: Array, boxes: Array | None = None) -> Array:
        """Packed maps, in the order of `contact_pairs`.

        `xyz` has shape (frames, atoms, 3), with each chain whole. `boxes` has shape (frames, 3, 3).
        """
        n = len(self.sequence)
        require(xyz.shape[1:] == (len(self.residue_of), 3), f"Expected {len(self.residue_of)} atoms, not {xyz.shape}.")
        xyz = read_only(np.ascontiguousarray(xyz, np.float32))
        atoms = np.searchsorted(self.residue_of, np.arange(n + 1))
        first_partners = np.searchsorted(self.sequence, self.sequence + 2)
        ring_ends = _ring_ends(self.sequence, self.rings)
        first_bits = np.cumsum([0, *(n - first_partners - (ring_ends < n))])
        layout = np.column_stack([first_partners, first_bits[:-1], ring_ends])
        chains = np.array([0, n] if self.chain_bounds is None else self.chain_bounds, int)
        cells = np.zeros((len(xyz), 3, 3)) if boxes is None else np.array(boxes, float, order="C")
        maps = np.zeros((len(xyz), -(-first_bits[-1] // 64)), np.uint64)
        cutoff = float(self.cutoff)

        def fill(rows: slice) -> None:
            _contacts(xyz[rows], atoms, layout, cutoff, maps[rows])
            if len(chains) > 2 and cells[rows].any():
                _image_contacts(xyz[rows], cells[rows], atoms, chains, atoms[chains], layout, cutoff, maps[rows])

        for_blocks(fill, len(xyz), 2048)
        return maps


@kernel
def _squared_distances(columns: Array, start: int, x: float, y: float, z: float) -> Array:
    """From one point to the `WIDTH` columns from `start` on, of an array whose rows are x, y and z."""
    dx = load(columns, start) - splat(x)
    dy = load(columns, start + columns.shape[1]) - splat(y)
    dz = load(columns, start + 2 * columns.shape[1]) - splat(z)
    return dx * dx + dy * dy + dz * dz


@kernel
def _contacts(xyz: Array, atoms: Array, layout: Array, cutoff: float, maps: Array) -> None:
    """Look only at residues whose bounding spheres come near, and only at atoms near the other's sphere.

    A row of `layout` holds a residue's first partner, that pair's bit, and the partner to skip since it closes a ring.
    """
    n = len(layout)
    columns = np.zeros((3, xyz.shape[1] + WIDTH), np.float32)
    spheres = np.zeros((4, n + WIDTH), np.float32)
    reach, limit = np.float32(cutoff + 0.01), splat(np.nextafter(np.float32(cutoff * cutoff), np.float32(0)))
    for frame in range(len(xyz)):
        _bound_residues(xyz[frame], atoms, columns, spheres)
        for i in range(n):
            first_partner, first_bit, ring_end = layout[i, 0], layout[i, 1], layout[i, 2]
            for start in range(first_partner, n, WIDTH):
                apart = load(spheres, start + 3 * spheres.shape[1]) + splat(spheres[3, i] + reach)
                squared = _squared_distances(spheres, start, spheres[0, i], spheres[1, i], spheres[2, i])
                near = at_most(squared, apart * apart) & first_lanes(n - start)
                while near:
                    j = start + lowest_bit(near)
                    near &= near - 1
                    if j == ring_end:
                        continue
                    touching, around = 0, splat((spheres[3, j] + reach) ** 2)
                    for ours in range(atoms[i], atoms[i + 1], WIDTH):
                        squared = _squared_distances(columns, ours, spheres[0, j], spheres[1, j], spheres[2, j])
                        close = at_most(squared, around) & first_lanes(atoms[i + 1] - ours)
                        while close and not touching:
                            a = np.uint64(ours + lowest_bit(close))
                            close &= close - 1
                            for theirs in range(atoms[j], atoms[j + 1], WIDTH):
                                squared = _squared_distances(
                                    columns, theirs, columns[0, a], columns[1, a], columns[2, a]
                                )
                                touching |= at_most(squared, limit) & first_lanes(atoms[j + 1] - theirs)
                    bit = first_bit + j - first_partner - (j > ring_end)
                    maps[frame, bit >> 6] |= np.uint64(touching != 0) << np.uint64(bit & 63)


@kernel
def _bound_residues(xyz: Array, atoms: Array, columns: Array, spheres: Array) -> None:
    """Copy a frame into `columns`, and give each residue's centre and radius as a column of `spheres`."""
    for residue in range(len(atoms) - 1):
        first, last = np.uint64(atoms[residue]), np.uint64(atoms[residue + 1])
        x = y = z = radius = np.float32(0)
        for atom in range(first, last):
            columns[0, atom], columns[1, atom], columns[2, atom] = xyz[atom, 0], xyz[atom, 1], xyz[atom, 2]
            x, y, z = x + xyz[atom, 0], y + xyz[atom, 1], z + xyz[atom, 2]
        share = np.float32(1) / np.float32(last - first)
        x, y, z = x * share, y * share, z * share
        for atom in range(first, last):
            radius = max(radius, (xyz[atom, 0] - x) ** 2 + (xyz[atom, 1] - y) ** 2 + (xyz[atom, 2] - z) ** 2)
        spheres[0, residue], spheres[1, residue], spheres[2, residue], spheres[3, residue] = x, y, z, np.sqrt(radius)


@kernel
def _image_contacts(
    xyz: Array, boxes: Array, atoms: Array, chains: Array, chain_atoms: Array, layout: Array, cutoff: float, maps: Array
) -> None:
    """Add the contacts of each chain with the periodic images of every later one."""
    columns = np.zeros((3, xyz.shape[1] + WIDTH), np.float32)
    spheres = np.zeros((4, len(layout) + WIDTH), np.float32)
    extents = np.empty((len(chains) - 1, 3, 2))
    for frame in range(len(xyz)):
        if not is_periodic(boxes[frame]):
            continue
        fractional_extents(xyz[frame], chain_atoms, boxes[frame], cutoff / 2, extents)
        bounded = False
        for ours in range(len(extents)):
            for theirs in range(ours + 1, len(extents)):
                for shift in overlapping_images(extents, theirs, ours, boxes[frame]):
                    if shift == ZERO:
                        continue
                    if not bounded:
                        _bound_residues(xyz[frame], atoms, columns, spheres)
                        bounded = True
                    moved, fixed = chains[ours : ours + 2], chains[theirs : theirs + 2]
                    _shifted_contacts(columns, spheres, atoms, moved, fixed, shift, layout, cutoff, maps[frame])


@kernel
def _shifted_contacts(
    columns: Array,
    spheres: Array,
    atoms: Array,
    moved: Array,
    fixed: Array,
    shift: Vector,
    layout: Array,
    cutoff: float,
    words: Array,
) -> None:
    """Add the contacts between two ranges of residues, the first translated by `shift`."""
    dx, dy, dz = np.float32(shift[0]), np.float32(shift[1]), np.float32(shift[2])
    reach, limit = np.float32(cutoff + 0.01), splat(np.nextafter(np.float32(cutoff * cutoff), np.float32(0)))
    for i in range(moved[0], moved[1]):
        for start in range(fixed[0], fixed[1], WIDTH):
            apart = load(spheres, start + 3 * spheres.shape[1]) + splat(spheres[3, i] + reach)
            squared = _squared_distances(spheres, start, spheres[0, i] + dx, spheres[1, i] + dy, spheres[2, i] + dz)
            near = at_most(squared, apart * apart) & first_lanes(fixed[1] - start)
            while near:
                j = start + lowest_bit(near)
                near &= near - 1
                touching = 0
                for atom in range(atoms[i], atoms[i + 1]):
                    x, y, z = columns[0, atom] + dx, columns[1, atom] + dy, columns[2, atom] + dz
                    for theirs in range(atoms[j], atoms[j + 1], WIDTH):
                        squared = _squared_distances(columns, theirs, x, y, z)
                        touching |= at_most(squared, limit) & first_lanes(atoms[j + 1] - theirs)
                bit = layout[i, 1] + j - layout[i, 0] - (j > layout[i, 2])
                words[bit >> 6] |= np.uint64(touching != 0) << np.uint64(bit & 63)
