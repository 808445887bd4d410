"""Structures from internal coordinates: each atom's bond length, bond angle and torsion (a Z-matrix)."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from saddleway.features import superpose_each, torsion_features
from saddleway.metrics.vectors import Vector, cross, dot
from saddleway.parallel import kernel
from saddleway.store import Array, Record, read_only
from saddleway.synthesis.geometry import Bonds

PIECE = 8
"""In residues. Errors of torsions add up along a chain, so a longer one is put in place in pieces of this length."""
ORIGIN = np.array([[0.0, 1.0, 1.0], [0.0, 0.0, 1.0], [0.0, 0.0, 0.0]], np.float32)
"""Three points that stand in for the atoms before the first ones of a fragment. Their indices are −3, −2 and −1."""


class ZMatrix(Record):
    """The order in which a molecule's atoms are placed, each from three earlier ones."""

    quadruples: Array
    """Shape (atoms, 4), in that order. The last of each is placed, and is bonded to the third."""
    fragments: Array
    """For each atom, the set of bonded atoms that it is in."""
    residue_of: Array
    bonds: Bonds

    @classmethod
    def of(cls, bonds: Bonds, residue_of: Array) -> Self:
        """Along a spanning tree of the shortest bonds. A branch is placed from its sibling, which keeps chirality."""
        n = len(residue_of)
        tree = minimum_spanning_tree(coo_array((bonds.lengths, tuple(bonds.pairs.T.astype(np.int32))), (n, n)))
        fragments = connected_components(tree, directed=False)[1]
        ends = np.flatnonzero(np.bincount(np.concatenate(tree.nonzero()), minlength=n) <= 1)
        quadruples = []
        for root in ends[np.unique(fragments[ends], return_index=True)[1]]:
            order, parents = breadth_first_order(tree, root, directed=False)
            parent = {-2: -3, -1: -2, int(root): -1} | {int(atom): int(parents[atom]) for atom in order[1:]}
            first_child: dict[int, int] = {}
            for atom in order.tolist():
                bonded, second = parent[atom], parent[parent[atom]]
                sibling = first_child.setdefault(bonded, atom)
                quadruples.append((parent[second] if sibling == atom else sibling, second, bonded, atom))
        return cls(np.array(quadruples), fragments, residue_of, bonds)

    def measure(self, xyz: Array) -> Array:
        """Shape (frames, 4 atoms), for `xyz` of shape (frames, atoms, 3) in Å.

        Each atom has the parts of its bond along and across the bond before it, and its torsion's cosine and sine.
        """
        values = np.zeros((len(xyz), len(self.quadruples), 4), np.float32)
        values[:, :, 1:3] = 1
        first, second, bonded, atom = self.quadruples.T
        bonds = xyz[:, atom] - xyz[:, bonded]
        axes = xyz[:, bonded] - xyz[:, np.maximum(second, 0)]
        along = np.sum(bonds * axes, axis=2) / np.maximum(np.linalg.norm(axes, axis=2), 1e-6) * (second >= 0)
        across = np.sqrt(np.maximum(np.sum(bonds**2, axis=2) - along**2, 0))
        values[:, :, 0], values[:, bonded >= 0, 1] = along, across[:, bonded >= 0]
        values[:, first >= 0, 2:] = self.torsions(xyz).reshape(len(xyz), -1, 2)
        return values.reshape(len(xyz), -1)

    def torsions(self, xyz: Array) -> Array:
        """The cosine and sine of each torsion that has four real atoms."""
        return torsion_features(xyz, self.quadruples[self.quadruples[:, 0] >= 0])

    def build(self, values: Array, outline: Array) -> Array:
        """Coordinates of shape (frames, atoms, 3) in Å, from `values` as `measure` gives them.

        Overlapping pieces are laid on `outline`, which has the same shape, and blended.
        """
        values = read_only(np.ascontiguousarray(values, np.float32).reshape(len(values), -1, 4))
        built, xyz = _place(values, self.quadruples, read_only(ORIGIN)), np.zeros(outline.shape, np.float32)
        for atoms, weights in self._pieces:
            xyz[:, atoms] += weights[:, None] * superpose_each(built[:, atoms], outline[:, atoms])
        return self.bonds.repair(xyz, np.zeros((xyz[0].size, 0)))

    @cached_property
    def _pieces(self) -> list[tuple[Array, Array]]:
        """The atoms of each piece, and their weights. Each atom's weights add up to 1."""
        pieces = []
        for fragment in range(self.fragments.max() + 1):
            atoms = np.flatnonzero(self.fragments == fragment)
            place = np.unique(self.residue_of[atoms], return_inverse=True)[1]
            half, length = PIECE / 2, place.max() + 1
            middles = np.linspace(half, length - half, max(int(np.ceil(length / half)) - 1, 1))
            for own in np.eye(len(middles)):
                weights = np.interp(place + 0.5, middles, own).astype(np.float32)
                pieces.append((atoms[weights > 0], weights[weights > 0]))
        return pieces


@kernel
def _unit(vector: Vector) -> Vector:
    length = np.sqrt(dot(vector, vector)) + np.float32(1e-20)
    return vector[0] / length, vector[1] / length, vector[2] / length


@kernel
def _place(values: Array, quadruples: Array, origin: Array) -> Array:
    """Each atom in the frame of the three before it (Parsons et al. 2005)."""
    xyz = np.empty((len(values), len(quadruples) + 3, 3), np.float32)
    for frame in range(len(values)):
        x = xyz[frame]
        for point in range(3):
            for k in range(3):
                x[point - 3, k] = origin[point, k]
        for step in range(len(quadruples)):
            a, b, c, atom = quadruples[step, 0], quadruples[step, 1], quadruples[step, 2], quadruples[step, 3]
            axis = _unit((x[c, 0] - x[b, 0], x[c, 1] - x[b, 1], x[c, 2] - x[b, 2]))
            normal = _unit(cross((x[b, 0] - x[a, 0], x[b, 1] - x[a, 1], x[b, 2] - x[a, 2]), axis))
            side, own = cross(normal, axis), values[frame, step]
            radius = own[1] / (np.sqrt(own[2] ** 2 + own[3] ** 2) + np.float32(1e-20))
            for k in range(3):
                x[atom, k] = x[c, k] + own[0] * axis[k] + radius * (own[2] * side[k] + own[3] * normal[k])
    return xyz[:, :-3]
