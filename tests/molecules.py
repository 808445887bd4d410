"""Small molecules and files for tests, written with MDAnalysis and not with Saddleway."""

import warnings

import MDAnalysis as mda
import numpy as np
from MDAnalysis.lib.mdamath import triclinic_vectors
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

AMINO = {"N": (-1.2, 0.6, 0), "CA": (0, 0, 0), "HA": (0, -0.6, 0.9), "CB": (0, -0.9, -1.2), "C": (1.2, 0.7, 0)}
SEQUENCE = ["MET", "GLN", "ILE", "PHE", "VAL", "LYS", "THR", "LEU", "GLY", "SER", "ASP", "TRP", "ALA", "TYR"]


def residues(n=12, chain="A", first=1, origin=(0, 0, 0), names=SEQUENCE, atoms=AMINO, rise=3.8):
    """A coil, as a list of (name, number, chain, {atom: position})."""
    turn = np.arange(n) * 0.9
    centres = np.column_stack([3.9 * np.cos(turn), 3.9 * np.sin(turn), 1.71 * np.arange(n)]) * rise / 3.8 + origin
    return [
        (names[k % len(names)], first + k, chain, {a: centres[k] + at for a, at in atoms.items()}) for k in range(n)
    ]


def universe(parts):
    sizes = [len(part[3]) for part in parts]
    u = mda.Universe.empty(
        sum(sizes), len(parts), atom_resindex=np.repeat(np.arange(len(parts)), sizes), trajectory=True
    )
    u.add_TopologyAttr("names", [atom for part in parts for atom in part[3]])
    u.add_TopologyAttr("resnames", [part[0] for part in parts])
    u.add_TopologyAttr("resids", [part[1] for part in parts])
    u.add_TopologyAttr("chainIDs", np.repeat([part[2] for part in parts], sizes))
    u.atoms.positions = [at for part in parts for at in part[3].values()]
    return u


def wobble(u, n_frames=200, seed=0, size=0.35, memory=0.9):
    """Frames in which each residue moves smoothly about its place."""
    noise = np.random.default_rng(seed).normal(size=(n_frames + 50, len(u.residues), 3))
    moves = lfilter([size * np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[50:]
    return (u.atoms.positions + moves[:, u.atoms.resindices]).astype(np.float32)


def write(path, u, xyz=None, cell=None, times=None, dt=2.0):
    """Write frames, or the universe's own one, in the format of the suffix."""
    frames, kept = u.atoms.positions[None] if xyz is None else xyz, u.atoms.positions
    times = dt * np.arange(len(frames)) if times is None else times
    options = {"multiframe": len(frames) > 1} if ".pdb" in path.name else {"dt": dt} if path.suffix == ".dcd" else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with mda.Writer(str(path), len(u.atoms), **options) as writer:
            for frame, time in zip(frames, times, strict=True):
                u.atoms.positions, u.dimensions, u.trajectory.ts.time = frame, cell, time
                writer.write(u.atoms)
    u.atoms.positions = kept
    return path


def wrap(xyz, cell):
    """Every atom put back in the cell, by itself."""
    box = triclinic_vectors(cell).astype(float)
    return (xyz @ np.linalg.inv(box) % 1 @ box).astype(np.float32)


def tumble(xyz, seed=0):
    """Each frame turned and moved at random."""
    rng = np.random.default_rng(seed)
    return (xyz @ Rotation.random(len(xyz), rng).as_matrix() + rng.normal(0, 20, (len(xyz), 1, 3))).astype(np.float32)


def shape_of(xyz):
    """All distances within each frame."""
    return np.linalg.norm(xyz[:, :, None] - xyz[:, None], axis=3)
