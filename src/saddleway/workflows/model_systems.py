"""Two small bead models with known answers, simulated for the guides: a ligand with two exits, and two hinges."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from saddleway.io import Molecule
from saddleway.parallel import kernel
from saddleway.store import Array

SPACING = 3.8
"""Between neighbouring beads, in Å, as between Cα atoms."""
RESIDUES = ("ALA", "LEU", "SER", "PHE", "VAL", "THR", "TYR", "ILE", "ASN", "MET", "GLN")

RADIUS, CAVITY, TUNNEL, SURFACE = 12.0, 2.5, 1.8, 2.0
"""Of the receptor, and of the spaces that the ligand's centre can move in, in Å."""
BOX = 46.0
SITE_ENERGY, SURFACE_ENERGY, POCKET_ENERGY, TUNNEL_ENERGIES = -8.5, -2.0, -7.5, (-4.0, -3.2)
"""In kT above the bulk. The tunnels lie along +x and +y, and the first has a pocket."""
POCKET = (6.5, 8.5)


class Simulation(NamedTuple):
    molecule: Molecule
    xyz: Array
    """Of shape (frames, atoms, 3), in Å."""


def two_tunnels(
    n_frames: int, seed: int, box: float = BOX, tumbling: float = 0.1, steps: int = 40
) -> tuple[Simulation, Array]:
    """A ligand that begins in the centre of a ball of beads, and diffuses through two tunnels and a periodic box.

    Parameters
    ----------
    box
        The edge of the cubic box, in Å. Every atom is wrapped into it.
    tumbling
        The angle by which the receptor turns about each axis from frame to frame, in radians.
    steps
        Monte Carlo steps in each frame.

    Returns
    -------
    The frames, and the ligand's centre in the receptor's own frame.
    """
    rng = np.random.default_rng(seed)
    turns = Rotation.from_rotvec(rng.normal(0, tumbling, (n_frames, 3))).as_matrix()
    orientations, places = diffuse(turns, box, steps, rng)
    beads = _ball_of_beads()
    triangle = np.array([[0.8, 0, 0], [-0.4, 0.7, 0], [-0.4, -0.7, 0]])
    own = np.concatenate([beads + rng.normal(0, 0.25, (n_frames, *beads.shape)), places[:, None] + triangle], axis=1)
    drift = box / 2 + np.cumsum(rng.normal(0, 0.3, (n_frames, 1, 3)), axis=0)
    return Simulation(_molecule(len(beads), ligand=3), (own @ orientations.mT + drift) % box), places


def two_hinges(n_frames: int, seed: int) -> tuple[Simulation, Array]:
    """A helix with an arm on a hinge at each end. Both arms are closed or both open, and either can move first.

    Returns the frames, and the closed and the open structure, of shape (2, atoms, 3).
    """
    rng, phase, phases = np.random.default_rng(seed), 0.0, np.empty(n_frames)
    for frame, kick in enumerate(rng.normal(0, 0.17, n_frames)):
        phases[frame] = phase = phase - 0.04 * np.sin(2 * phase) + kick
    # Around a circle in the plane of the two angles: closed at the phase 0, and open at π.
    phases = np.r_[0, np.pi, phases]
    openings = (1 - np.column_stack([np.cos(phases) + np.sin(phases), np.cos(phases) - np.sin(phases)]).clip(-1, 1)) / 2
    openings[2:] += rng.normal(0, 0.04, (n_frames, 2))
    turn = np.radians(100) * np.arange(36)
    helix = np.column_stack([2.3 * np.cos(turn), 2.3 * np.sin(turn), 1.5 * np.arange(36)])
    xyz = np.repeat(helix[None], len(phases), axis=0)
    for arm, hinge, axis, opening in (
        (slice(0, 11), 11, (0, 1, 0), openings[:, 0]),
        (slice(25, 36), 24, (0, -1, 0), openings[:, 1]),
    ):
        bend = Rotation.from_rotvec(np.outer(np.radians(125 - 85 * opening), axis)).as_matrix()
        xyz[:, arm] = (helix[arm] - helix[hinge]) @ bend.mT + helix[hinge]
    return Simulation(_molecule(36), xyz[2:] + rng.normal(0, 0.2, xyz[2:].shape)), xyz[:2]


def _molecule(n_beads: int, ligand: int = 0) -> Molecule:
    """A chain of Cα beads, and then a residue LIG of so many atoms."""
    n = n_beads + bool(ligand)
    names = np.r_[np.resize(RESIDUES, n_beads), ["LIG"] * bool(ligand)]
    atoms = np.array(["CA"] * n_beads + [f"C{k + 1}" for k in range(ligand)])
    index, residue_of = np.arange(n), np.minimum(np.arange(len(atoms)), n - 1)
    return Molecule(
        atoms, np.full(len(atoms), "C"), residue_of, names, index + 1, np.full(n, ""), np.full(n, "A"), index, index
    )


def _ball_of_beads() -> Array:
    """A chain that snakes through a cubic lattice. The tunnels run between its rows."""
    line = SPACING * (np.arange(6) - 2.5)
    layers = [[(x, y, z) for j, y in enumerate(line) for x in line[:: (-1) ** j]] for z in line]
    lattice = np.array([point for k, layer in enumerate(layers) for point in layer[:: (-1) ** k]])
    return lattice[np.linalg.norm(lattice, axis=1) < RADIUS - 0.5]


@kernel
def _energy(place: Array) -> float:
    """Of the ligand at a place in the receptor's frame, in kT."""
    x, y, z = place
    distance = np.sqrt(x * x + y * y + z * z)
    if distance >= RADIUS:
        return SURFACE_ENERGY if distance < RADIUS + SURFACE else 0.0
    if distance < CAVITY:
        return SITE_ENERGY + 0.5 * distance**2
    if x > 0 and np.hypot(y, z) < TUNNEL:
        return POCKET_ENERGY if POCKET[0] < x < POCKET[1] else TUNNEL_ENERGIES[0]
    return TUNNEL_ENERGIES[1] if y > 0 and np.hypot(x, z) < TUNNEL else np.inf


@kernel
def diffuse(turns: Array, box: float, steps: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The receptor's orientation and the ligand's place in its frame after each of the `turns`, by Metropolis steps."""
    orientations, places = np.empty_like(turns), np.empty((len(turns), 3))
    orientation, place = np.eye(3), np.zeros(3)
    for frame in range(len(turns)):
        orientation = orientation @ turns[frame]
        if place @ place >= RADIUS**2:  # the receptor turns under a free ligand, and carries any other along
            place = place @ turns[frame]
        for _ in range(steps):
            trial = place + rng.normal(0, 0.5, 3)
            in_box = orientation @ trial
            trial = (in_box - box * np.rint(in_box / box)) @ orientation
            if rng.exponential() > _energy(trial) - _energy(place):
                place = trial
        orientations[frame], places[frame] = orientation, place
    return orientations, places
