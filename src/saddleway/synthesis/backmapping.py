"""From synthetic frames of a few atoms, such as Cα, to frames of every atom.

The most similar real frame is bent into each synthetic one. Its small rigid groups are only ever moved and turned
(shape matching, Müller et al. 2005), which keeps bond angles, chirality and planes, and leaves single bonds to rotate.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import gemmi
import numpy as np
from MDAnalysis.lib.distances import calc_dihedrals
from scipy.spatial import KDTree

from saddleway.features import superpose
from saddleway.io import Molecule
from saddleway.metrics import nearest
from saddleway.metrics.vectors import ZERO, Vector, cross, dot, plus, row
from saddleway.parallel import for_blocks, kernel
from saddleway.runs import Runs, sampled
from saddleway.store import Array
from saddleway.synthesis.geometry import Bonds

BOND_SLACK = 0.4
"""Atoms are bonded if their mean distance is within so many Å of the sum of their covalent radii."""
BOND_TOLERANCE = 0.06
"""In Å: twice a bond's thermal spread. With an XTC file's rounding, it stays within 0.1 Å of its mean."""
PLANAR = 0.75
"""A torsion θ is held flat if the real mean of cos 2θ exceeds this: within about 20° of cis or trans."""
HEAVY_RADIUS, HYDROGEN_RADIUS = 1.55, 1.0
"""In Å. Two atoms are kept the sum of these apart, or as far as in the real frame if they are nearer there."""
STAGE = 1.5
"""No atom is led further than this, in Å, before its neighbours are sought again."""
SWEEPS = 12
"""Over all groups, in each stage: two for each quarter of an Å."""
SETTLING = (0.2, 0.05, 0.01, 0.0)
"""The pull on the guide atoms in the last stages. It fades, since synthetic frames are not quite possible ones."""
MOST_STRAIN = 0.35
"""In Å: how much a distance within a group may change. That is about 25° of a bond angle."""
LEAST_ROOM = 0.7
"""A frame is refused if two atoms end nearer than this share of the distance that they should keep."""
FLAT_VOLUME, HANDED = 0.3, 0.95
"""An atom keeps its handedness if its bonds span more than this volume, in Å³, in this share of the real frames."""
ATTEMPTS = ((0, 1.0), (1, 1.0), (2, 1.0), (0, 0.6), (0, 0.3), (0, 0.0))
"""Until a frame is sound: which of the nearest real frames is bent, and what share of the way."""


@dataclass(frozen=True)
class Backmapping:
    """Called with frames of the guide atoms, of shape (frames, guides, 3) in Å, gives (frames, atoms, 3)."""

    molecule: Molecule
    """With every atom."""
    guides: Array
    """The atoms of `molecule` that synthetic frames have."""
    templates: Array
    """Real frames, superposed by their guides; shape (templates, atoms, 3) in Å."""
    bonds: Bonds
    group_atoms: Array
    """The atoms of the rigid groups, laid end to end."""
    groups: Runs
    spans: Array
    """Every pair of atoms that share a group."""
    chiral: Array
    """Each chiral atom and three of its neighbours, in right-handed order; shape (centres, 4)."""

    @classmethod
    def of(cls, molecule: Molecule, guides: Array, frames: Array) -> Self:
        """From real `frames` of the whole `molecule`, of shape (frames, atoms, 3) in Å. No force field is needed."""
        sample = sampled(frames, 200)
        bonds = covalent_bonds(molecule, sample)
        neighbours: list[list[int]] = [[] for _ in range(molecule.n_atoms)]
        for first, second in bonds.pairs.tolist():
            neighbours[first].append(second)
            neighbours[second].append(first)
        groups = _rigid_groups(bonds.pairs, neighbours, sample)
        spans = np.array([pair for group in groups for pair in combinations(group, 2)], int).reshape(-1, 2)
        atoms = np.array([atom for group in groups for atom in group], np.int64)
        templates = superpose(frames, frames[0, guides], guides)
        chiral = _chiral_centres(neighbours, sample)
        return cls(molecule, guides, templates, bonds, atoms, Runs.of(map(len, groups)), spans, chiral)

    def __call__(self, xyz: Array) -> Array:
        known = self.templates[:, self.guides]
        shapes, n_near = superpose(xyz, known[0]).reshape(len(xyz), -1), min(len(known), 3)
        closest = nearest(shapes, known.reshape(len(known), -1), n_near)[0]
        whole = np.empty((len(xyz), self.molecule.n_atoms, 3), np.float32)

        def fill(frames: slice) -> None:
            for frame in range(frames.start, frames.stop):
                for rank, share in ATTEMPTS:
                    template = self.templates[closest[frame, rank % n_near]]
                    whole[frame] = self._bend(template, xyz[frame].astype(float), share)
                    if self._is_sound(whole[frame], template):
                        break

        for_blocks(fill, len(xyz), 16)
        return self.bonds.repair(whole, np.zeros((whole[0].size, 0)))

    @cached_property
    def _radii(self) -> Array:
        return np.where(np.isin(self.molecule.elements, ["H", "D"]), HYDROGEN_RADIUS, HEAVY_RADIUS)

    def _bend(self, template: Array, target: Array, share: float) -> Array:
        """A real frame with its guides led a `share` of the way to `target`."""
        real = superpose(template[None], target, self.guides)[0].astype(float)
        moves = share * (target - real[self.guides])
        n_stages = int(np.linalg.norm(moves, axis=1).max() / STAGE) + 1
        leaders = self._leaders(real)
        step = moves / (n_stages * SWEEPS)
        xyz, goal, turns = real.copy(), real[self.guides], np.tile([1.0, 0, 0, 0], (len(self.groups), 1))
        for stage, pull in enumerate([SETTLING[0]] * n_stages + list(SETTLING)):
            if stage <= n_stages:
                pairs = KDTree(xyz).query_pairs(2 * HEAVY_RADIUS + STAGE / 2, output_type="ndarray")
                limits = _least_distances(pairs, real, self._radii)
            for _ in range(SWEEPS):
                advance = step * (stage < n_stages)
                lead = advance + pull * (goal - xyz[self.guides])
                goal += advance
                _sweep(xyz, real, lead, leaders, pairs, limits, self.group_atoms, self.groups.bounds, turns)
        return xyz

    def _is_sound(self, xyz: Array, template: Array) -> bool:
        """False if a frame was forced through itself, which leaves overlaps, or a group out of shape or flattened."""
        both = np.array([xyz, template])
        bent, real = np.linalg.norm(both[:, self.spans[:, 0]] - both[:, self.spans[:, 1]], axis=2)
        near = KDTree(xyz).query_pairs(2 * HEAVY_RADIUS * LEAST_ROOM, output_type="ndarray")
        gaps = np.linalg.norm(xyz[near[:, 0]] - xyz[near[:, 1]], axis=1)
        roomy = (gaps > LEAST_ROOM * _least_distances(near, template.astype(float), self._radii)).all()
        handed = (_volumes(xyz, self.chiral) > FLAT_VOLUME).all()
        return bool(roomy and handed and (abs(bent - real) < MOST_STRAIN).all())

    def _leaders(self, xyz: Array) -> Array:
        """The place in `guides` of the atom that each atom moves with: the nearest, of its own residue if it can be."""
        residue_of, leaders = self.molecule.residue_of, np.empty(len(xyz), int)
        own = np.isin(residue_of, residue_of[self.guides])
        apart = np.column_stack([xyz, 1000.0 * residue_of])
        leaders[own] = KDTree(apart[self.guides]).query(apart[own])[1]
        leaders[~own] = KDTree(xyz[self.guides]).query(xyz[~own])[1]
        return leaders


def covalent_bonds(molecule: Molecule, xyz: Array) -> Bonds:
    """The bonds in real frames of shape (frames, atoms, 3) in Å, with their mean lengths."""
    elements, kind = np.unique(molecule.elements, return_inverse=True)
    radii = np.array([gemmi.Element(str(element)).covalent_r for element in elements])[kind]
    pairs = KDTree(xyz[0]).query_pairs(2 * radii.max() + 2 * BOND_SLACK, output_type="ndarray")
    lengths = np.linalg.norm(xyz[:, pairs[:, 0]] - xyz[:, pairs[:, 1]], axis=2).mean(axis=0)
    bonded = lengths < radii[pairs].sum(axis=1) + BOND_SLACK
    return Bonds(pairs[bonded], lengths[bonded], np.full(bonded.sum(), BOND_TOLERANCE, np.float32))


def _rigid_groups(bonds: Array, neighbours: list[list[int]], xyz: Array) -> list[list[int]]:
    """Each atom with those bonded to it; and two such groups as one, if their bond stays flat in the real frames."""
    groups, centres = [], {atom for atom, own in enumerate(neighbours) if len(own) > 1}
    for first, second in bonds.tolist():
        if {len(neighbours[first]), len(neighbours[second])} <= {2, 3}:
            before, after = min(set(neighbours[first]) - {second}), min(set(neighbours[second]) - {first})
            torsions = calc_dihedrals(*(xyz[:, atom] for atom in (before, first, second, after)))
            if np.cos(2 * torsions).mean() > PLANAR:
                groups.append(sorted({*neighbours[first], *neighbours[second]}))
                centres -= {first, second}
    return sorted(groups + [sorted([atom, *neighbours[atom]]) for atom in centres])


def _chiral_centres(neighbours: list[list[int]], xyz: Array) -> Array:
    """`Backmapping.chiral`, from real frames. A flat atom has volumes near zero, of either sign."""
    centres = np.array([[atom, *own[:3]] for atom, own in enumerate(neighbours) if len(own) > 2], int).reshape(-1, 4)
    volumes = _volumes(xyz, centres)
    centres = np.where(volumes.mean(axis=0)[:, None] > 0, centres, centres[:, [0, 1, 3, 2]])
    return centres[(_volumes(xyz, centres) > FLAT_VOLUME).mean(axis=0) >= HANDED]


def _volumes(xyz: Array, centres: Array) -> Array:
    """The triple product, in Å³, of the bonds from each centre to its three neighbours."""
    return np.linalg.det(xyz[..., centres[:, 1:], :] - xyz[..., centres[:, :1], :])


@kernel
def _least_distances(pairs: Array, real: Array, radii: Array) -> Array:
    """How near each pair may come. Staying short of the real distance leaves bonds and angles to the groups."""
    limits = np.zeros(len(pairs))
    for k in range(len(pairs)):
        offset = plus(row(real, pairs[k, 0]), -1.0, row(real, pairs[k, 1]))
        limits[k] = min(0.95 * np.sqrt(dot(offset, offset)), radii[pairs[k, 0]] + radii[pairs[k, 1]])
    return limits


@kernel
def _sweep(
    xyz: Array,
    real: Array,
    lead: Array,
    leaders: Array,
    pairs: Array,
    limits: Array,
    atoms: Array,
    bounds: Array,
    turns: Array,
) -> None:
    """Move each atom by the `lead` of its leader, part the pairs that overlap, and give each group its real shape."""
    for atom, leader in enumerate(leaders):
        _move(xyz, atom, 1.0, row(lead, leader))
    for k in range(len(pairs)):
        offset = plus(row(xyz, pairs[k, 0]), -1.0, row(xyz, pairs[k, 1]))
        if dot(offset, offset) < limits[k] ** 2:
            push = 0.5 * (limits[k] / np.sqrt(dot(offset, offset) + 1e-12) - 1)
            _move(xyz, pairs[k, 0], push, offset)
            _move(xyz, pairs[k, 1], -push, offset)
    for group in range(len(turns)):
        first, last = bounds[group], bounds[group + 1]
        centre, origin, share = ZERO, ZERO, 1 / (last - first)
        for k in range(first, last):
            centre, origin = plus(centre, share, row(xyz, atoms[k])), plus(origin, share, row(real, atoms[k]))
        # One step from the group's last rotation, a quaternion, towards the best (Müller et al. 2016).
        w, v = turns[group, 0], (turns[group, 1], turns[group, 2], turns[group, 3])
        torque, size = ZERO, 1e-9
        for k in range(first, last):
            ideal = _rotated(w, v, plus(row(real, atoms[k]), -1.0, origin))
            torque = plus(torque, 1.0, cross(ideal, plus(row(xyz, atoms[k]), -1.0, centre)))
            size += dot(ideal, ideal)
        half = plus(ZERO, 0.75 / size, torque)
        w, v = w - dot(half, v), plus(plus(v, w, half), 1.0, cross(half, v))
        scale = 1 / np.sqrt(w * w + dot(v, v))
        w, v = scale * w, plus(ZERO, scale, v)
        turns[group, 0], turns[group, 1], turns[group, 2], turns[group, 3] = w, v[0], v[1], v[2]
        for k in range(first, last):
            ideal = plus(centre, 1.0, _rotated(w, v, plus(row(real, atoms[k]), -1.0, origin)))
            xyz[atoms[k], 0], xyz[atoms[k], 1], xyz[atoms[k], 2] = ideal


@kernel
def _rotated(w: float, v: Vector, point: Vector) -> Vector:
    """By the unit quaternion (w, v)."""
    return plus(point, 2.0, cross(v, plus(cross(v, point), w, point)))


@kernel
def _move(xyz: Array, atom: int, scale: float, direction: Vector) -> None:
    xyz[atom, 0], xyz[atom, 1], xyz[atom, 2] = plus(row(xyz, atom), scale, direction)
