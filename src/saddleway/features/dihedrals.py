"""Backbone dihedral angles, as points on circles."""

import numpy as np

from saddleway.metrics.vectors import Vector, cross, dot
from saddleway.parallel import kernel
from saddleway.store import Array, read_only

TORSIONS = {
    "φ": ((-1, "C"), (0, "N"), (0, "CA"), (0, "C")),
    "ψ": ((0, "N"), (0, "CA"), (0, "C"), (1, "N")),
    "α": ((-1, "O3'"), (0, "P"), (0, "O5'"), (0, "C5'")),
    "β": ((0, "P"), (0, "O5'"), (0, "C5'"), (0, "C4'")),
    "γ": ((0, "O5'"), (0, "C5'"), (0, "C4'"), (0, "C3'")),
    "δ": ((0, "C5'"), (0, "C4'"), (0, "C3'"), (0, "O3'")),
    "ε": ((0, "C4'"), (0, "C3'"), (0, "O3'"), (1, "P")),
    "ζ": ((0, "C3'"), (0, "O3'"), (1, "P"), (1, "O5'")),
}
"""Each torsion's four atoms, as (residues further along the chain, atom name)."""

ALPHA_TRACE = {"τ": ((-1, "CA"), (0, "CA"), (1, "CA"), (2, "CA"))}
"""Used where there are only Cα atoms."""

MARTINI_TRACE = {"τ": ((-1, "BB"), (0, "BB"), (1, "BB"), (2, "BB"))}
"""The same for Martini's backbone beads."""


def backbone_torsions(
    atom_names: Array, residue_of: Array, sequence: Array, rings: Array | None = None
) -> tuple[Array, Array, list[str]]:
    """Find every backbone torsion whose four atoms are present. The arguments are the fields of a `Molecule`.

    Returns the atoms of each torsion, of shape (n, 4), its residue, of shape (n,), and its name.
    """
    atoms = {key: atom for atom, key in enumerate(zip(sequence[residue_of].tolist(), atom_names.tolist(), strict=True))}
    ring_of: dict[int, range] = {}
    for first, last in [] if rings is None else sequence[rings].tolist():
        ring = range(first, last + 1)
        ring_of |= dict.fromkeys(ring, ring)

    def find(place: int, offset: int, name: str) -> int | None:
        ring = ring_of.get(place)
        return atoms.get((ring[(ring.index(place) + offset) % len(ring)] if ring else place + offset, name))

    for definitions in (TORSIONS, ALPHA_TRACE, MARTINI_TRACE):
        candidates = [
            ([find(place, offset, atom) for offset, atom in members], residue, name)
            for residue, place in enumerate(sequence.tolist())
            for name, members in definitions.items()
        ]
        found = [candidate for candidate in candidates if None not in candidate[0]]
        if found:
            break
    quadruples = np.array([one[0] for one in found], int).reshape(-1, 4)
    return quadruples, np.array([one[1] for one in found], int), [one[2] for one in found]


def torsion_features(xyz: Array, quadruples: Array) -> Array:
    """The cosine and sine of each torsion, of shape (frames, 2 n), from coordinates (frames, atoms, 3)."""
    return _cosines_and_sines(read_only(np.ascontiguousarray(xyz, np.float32)), read_only(quadruples))


@kernel
def _bond(xyz: Array, start: int, end: int) -> Vector:
    return xyz[end, 0] - xyz[start, 0], xyz[end, 1] - xyz[start, 1], xyz[end, 2] - xyz[start, 2]


@kernel
def _cosines_and_sines(xyz: Array, quadruples: Array) -> Array:
    features = np.empty((len(xyz), 2 * len(quadruples)), np.float32)
    for frame in range(len(xyz)):
        for k in range(len(quadruples)):
            a, b, c, d = quadruples[k, 0], quadruples[k, 1], quadruples[k, 2], quadruples[k, 3]
            first, axis, last = _bond(xyz[frame], a, b), _bond(xyz[frame], b, c), _bond(xyz[frame], c, d)
            normal = cross(axis, last)
            x, y = dot(cross(first, axis), normal), np.sqrt(dot(axis, axis)) * dot(first, normal)
            length = np.sqrt(x * x + y * y) + 1e-30
            features[frame, 2 * k], features[frame, 2 * k + 1] = x / length, y / length
    return features
