"""Where a ligand is: its place in its receptor's frame, its distance from it, and the residues that it touches."""

from typing import ClassVar, Self

import numpy as np
from scipy.spatial import ConvexHull

from saddleway.features.base import Featurizer
from saddleway.features.superposition import mean_structure, superpose
from saddleway.io import Molecule
from saddleway.metrics import pack, take_columns
from saddleway.metrics.lattice import is_periodic, minimum_image_shift
from saddleway.metrics.vectors import ZERO, dot, plus, row
from saddleway.parallel import kernel
from saddleway.store import Array, Record, read_only

SOLVENT_GAP = 4.5
"""Beyond the contact cutoff, in Å: over a layer of water, past which the receptor hardly holds the ligand."""
NEIGHBOURHOOD = 14.0
"""Residues this near the ligand, in Å, define the receptor's frame, so that a far domain's motion does not."""
FEWEST_FITTED = 12
MOBILE = 2.5
"""Residues that fluctuate this many times more than the median one, as tails do, are no part of the outline."""

PLACE, GAP, BURIAL, CONTACTS = slice(0, 3), 3, 4, slice(5, None)
"""The columns of `LigandFeatures`."""


class LigandLocator(Record):
    """Measures a ligand against its receptor, in the periodic image that is nearest to the receptor's atoms."""

    uses_boxes: ClassVar[bool] = True

    ligand: Array
    """Its atoms."""
    receptor: Array
    """The other atoms, residue by residue."""
    bounds: Array
    """The first of `receptor` in each residue, and then their number."""
    fitted: Array
    """The receptor's atoms that are superposed."""
    reference: Array
    """Their positions in the receptor's frame, of shape (fitted, 3)."""
    outline: Array
    """The faces of the receptor's convex hull, which holds its cavities and clefts: a normal and an offset each."""
    cutoff: float
    """Of a contact, between the closest atoms, in Å."""

    @classmethod
    def of(cls, molecule: Molecule, is_ligand: Array, cutoff: float, xyz: Array) -> Self:
        """For a mask of a molecule's residues, from a sample of its frames of shape (frames, atoms, 3)."""
        ligand, receptor = (np.flatnonzero(own[molecule.residue_of]) for own in (is_ligand, ~is_ligand))
        bounds = np.flatnonzero(np.diff(molecule.residue_of[receptor], prepend=-1, append=-1))
        sites = np.intersect1d(molecule.representatives, np.intersect1d(receptor, molecule.polymer_atoms))
        sites = sites if len(sites) >= FEWEST_FITTED else receptor
        centres = xyz[:, ligand].mean(axis=1, keepdims=True)
        nearby = np.mean(np.linalg.norm(xyz[:, sites] - centres, axis=2) < NEIGHBOURHOOD, axis=0)
        fitted = sites[nearby >= nearby.max() / 2]
        fitted = fitted if len(fitted) >= FEWEST_FITTED else sites
        reference = mean_structure(xyz[:, fitted])
        placed = superpose(xyz, reference, fitted)[:, sites]
        fluctuations = np.sqrt(placed.var(axis=0).sum(axis=1))
        ordered = placed.mean(axis=0)[fluctuations <= MOBILE * np.median(fluctuations) + 1e-3]
        ordered = ordered if len(ordered) >= FEWEST_FITTED else placed.mean(axis=0)
        outline = ConvexHull(ordered, qhull_options="QJ").equations  # QJ allows a flat receptor
        return cls(ligand, receptor, bounds, fitted, reference, outline.astype(np.float32), cutoff)

    @property
    def reach(self) -> float:
        """The gap is measured up to this, in Å."""
        return self.cutoff + SOLVENT_GAP

    def __call__(self, frames: Array, boxes: Array | None = None) -> Array:
        """A structured array with an entry for each frame of shape (atoms, 3), given box vectors (frames, 3, 3).

        Its fields are `geometry`, the columns of `LigandFeatures` before the contacts; `contacts`, a packed bit for
        each residue of the receptor; and `volume`, of the box in Å³, or 0 without one.
        """
        frames = read_only(np.ascontiguousarray(frames, np.float32))
        boxes = np.zeros((len(frames), 3, 3)) if boxes is None else np.array(boxes, float, order="C")
        gaps, centres = np.empty((len(frames), len(self.bounds) - 1), np.float32), np.empty((len(frames), 3))
        _residue_gaps(frames, boxes, self.ligand, self.receptor, self.bounds, self.reach, gaps, centres)
        together = np.concatenate([frames[:, self.fitted], centres[:, None]], axis=1)
        places = superpose(together, self.reference, np.arange(len(self.fitted)))[:, -1]
        burial = np.maximum(-(places @ self.outline[:, :3].T + self.outline[:, 3]).max(axis=1), 0)
        contacts = pack(gaps < self.cutoff)
        fields = [("geometry", "f4", CONTACTS.start), ("contacts", "u8", contacts.shape[1:]), ("volume", "f4")]
        found = np.empty(len(frames), fields)
        found["geometry"], found["contacts"] = np.column_stack([places, gaps.min(axis=1), burial]), contacts
        found["volume"] = abs(np.linalg.det(boxes)) * [is_periodic(box) for box in boxes]
        return found


class LigandFeatures(Featurizer):
    """The place of a ligand's geometric centre, its gap to the receptor, its depth in that, and its contacts.

    The gap is between the closest atoms. The depth is below the receptor's outline, and 0 outside it.
    """

    uses_boxes: ClassVar[bool] = True

    locator: LigandLocator
    residues: Array
    """Those of the receptor whose contacts are features."""
    labels: Array
    """Their names."""

    @property
    def names(self) -> list[str]:
        geometry = ["ligand x", "ligand y", "ligand z", "gap to the receptor", "depth in the receptor"]
        return [*geometry, *(f"contact with {label}" for label in self.labels)]

    @property
    def units(self) -> list[str]:
        return ["Å"] * CONTACTS.start + [""] * len(self.labels)

    def __call__(self, frames: Array, boxes: Array | None = None) -> Array:
        return self.of_located(self.locator(frames, boxes))

    def of_located(self, located: Array) -> Array:
        """The features of what the `locator` gives."""
        contacts = take_columns(np.ascontiguousarray(located["contacts"]), self.residues)
        return np.hstack([located["geometry"], contacts], dtype=np.float32)


@kernel
def _residue_gaps(
    frames: Array,
    boxes: Array,
    ligand: Array,
    receptor: Array,
    bounds: Array,
    reach: float,
    gaps: Array,
    centres: Array,
) -> None:
    """Fill in each residue's distance from the ligand, up to `reach`, and the centre of the ligand's nearest image."""
    for frame in range(len(frames)):
        xyz, box, centre, radius = frames[frame], boxes[frame], ZERO, 0.0
        for atom in ligand:
            centre = plus(centre, 1 / len(ligand), row(xyz, atom))
        for atom in ligand:
            arm = plus(row(xyz, atom), -1.0, centre)
            radius = max(radius, np.sqrt(dot(arm, arm)))
        periodic, closest, nearest_image = is_periodic(box), np.inf, centre
        for residue in range(len(bounds) - 1):
            arm = plus(centre, -1.0, row(xyz, receptor[bounds[residue]]))
            shift = minimum_image_shift(arm, box) if periodic else ZERO
            image, squared = plus(centre, 1.0, shift), reach**2
            for atom in receptor[bounds[residue] : bounds[residue + 1]]:
                arm = plus(image, -1.0, row(xyz, atom))
                if dot(arm, arm) < closest:
                    closest, nearest_image = dot(arm, arm), image
                if dot(arm, arm) < (reach + radius) ** 2:
                    point = plus(row(xyz, atom), -1.0, shift)
                    for own in ligand:
                        arm = plus(row(xyz, own), -1.0, point)
                        squared = min(squared, dot(arm, arm))
            gaps[frame, residue] = np.sqrt(squared)
        centres[frame, 0], centres[frame, 1], centres[frame, 2] = nearest_image
