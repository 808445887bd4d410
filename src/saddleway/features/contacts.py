"""Residue contact maps, one bit per pair."""

import numpy as np

from saddleway.errors import require
from saddleway.metrics.lanes import WIDTH, at_most, first_lanes, load, lowest_bit, splat
from saddleway.parallel import for_blocks, kernel
from saddleway.store import Array, Record, read_only

HEAVY_ATOM_CUTOFF = 4.5
ALPHA_CARBON_CUTOFF = 7.3


def contact_pairs(sequence: Array) -> Array:
    """The residue pairs of a map, of shape (pairs, 2): all but neighbours in a chain.

    For one unbroken chain this is the order of `numpy.triu_indices(n_residues, 2)`.
    """
    first, second = np.triu_indices(len(sequence), 1)
    return np.column_stack([first, second])[sequence[second] - sequence[first] >= 2].astype(np.int32)


class ContactMaps(Record):
    """Two residues are in contact if their closest atoms are nearer than `cutoff`, in Å.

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
    """The place of each residue along the polymer, ascending."""
    cutoff: float

    def __call__(self, xyz: Array) -> Array:
        """Packed maps, in the order of `contact_pairs`, of coordinates of shape (frames, atoms, 3)."""
        n = len(self.sequence)
        require(xyz.shape[1:] == (len(self.residue_of), 3), f"Expected {len(self.residue_of)} atoms, not {xyz.shape}.")
        xyz = read_only(np.ascontiguousarray(xyz, np.float32))
        atoms = np.searchsorted(self.residue_of, np.arange(n + 1))
        partners = np.searchsorted(self.sequence, self.sequence + 2)
        bits = np.cumsum([0, *(n - partners)])
        maps = np.zeros((len(xyz), -(-bits[-1] // 64)), np.uint64)
        cutoff = float(self.cutoff)
        for_blocks(lambda rows: _contacts(xyz[rows], atoms, partners, bits, cutoff, maps[rows]), len(xyz), 2048)
        return maps


@kernel
def _squared_distances(columns: Array, start: int, x: float, y: float, z: float) -> Array:
    """From one point to the `WIDTH` columns from `start` on, of an array whose rows are x, y and z."""
    dx = load(columns, start) - splat(x)
    dy = load(columns, start + columns.shape[1]) - splat(y)
    dz = load(columns, start + 2 * columns.shape[1]) - splat(z)
    return dx * dx + dy * dy + dz * dz


@kernel
def _contacts(xyz: Array, atoms: Array, partners: Array, bits: Array, cutoff: float, maps: Array) -> None:
    """Look only at residues whose bounding spheres come near, and only at atoms near the other's sphere."""
    n = len(partners)
    columns = np.zeros((3, xyz.shape[1] + WIDTH), np.float32)
    spheres = np.zeros((4, n + WIDTH), np.float32)
    reach, limit = np.float32(cutoff + 0.01), splat(np.nextafter(np.float32(cutoff * cutoff), np.float32(0)))
    for frame in range(len(xyz)):
        _bound_residues(xyz[frame], atoms, columns, spheres)
        for i in range(n):
            for start in range(partners[i], n, WIDTH):
                apart = load(spheres, start + 3 * spheres.shape[1]) + splat(spheres[3, i] + reach)
                squared = _squared_distances(spheres, start, spheres[0, i], spheres[1, i], spheres[2, i])
                near = at_most(squared, apart * apart) & first_lanes(n - start)
                while near:
                    j = start + lowest_bit(near)
                    near &= near - 1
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
                    bit = bits[i] + j - partners[i]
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
