"""Small systems with planted answers, for the tests of figures and reports."""

import molecules
import numpy as np
from scipy.spatial.transform import Rotation

BENDS = (30, 0, 60)
"""Of the hinge in each of its states, in degrees."""


def switching(n_frames, populations, stay, rng):
    """A state for each frame, drawn anew from `populations` once in `stay` frames."""
    draws = np.cumsum(rng.random(n_frames) < 1 / stay)
    return rng.choice(len(populations), draws[-1] + 1, p=populations)[draws]


def hinge(folder, n_residues=30, n_frames=1500, n_runs=2, atoms=("N", "CA", "C")):
    """A coil whose last third swings between three angles. Returns the keywords of its runs, and their states."""
    u = molecules.universe(molecules.residues(n_residues, atoms={name: molecules.AMINO[name] for name in atoms}))
    arm, rng, runs, states = u.atoms.resindices >= 2 * n_residues // 3, np.random.default_rng(0), [], []
    pivot = u.atoms.positions[arm][0]
    for run in range(n_runs):
        states.append(switching(n_frames, [0.6, 0.3, 0.1], 25, rng))
        bends = np.take(BENDS, states[-1])
        xyz, turns = (
            molecules.wobble(u, n_frames, run, 0.4, 0.5),
            Rotation.from_rotvec(np.outer(bends, [1, 0, 0]), True),
        )
        xyz[:, arm] = (xyz[:, arm] - pivot) @ turns.as_matrix() + pivot
        runs.append(molecules.write(folder / f"run{run + 7:02}.xtc", u, xyz, dt=100.0))
    return {"runs": runs, "topology": molecules.write(folder / "hinge.pdb", u), "ordered": True}, states


def two_exits(folder, n_runs=20, n_frames=60):
    """A ligand that leaves a coil along +x in even runs and −x in odd ones. Returns the keywords of `pathways`."""
    ligand = ("LIG", 99, "B", {f"C{k}": np.array([0, 1.5 * k - 1.5, 16]) for k in range(3)})
    u = molecules.universe([*molecules.residues(20), ligand])
    moving, runs = u.atoms.resindices == 20, []
    way_out = np.clip(np.linspace(-8, 26, n_frames), 0, 20)
    for run in range(n_runs):
        xyz = molecules.wobble(u, n_frames, run, 0.1)
        xyz[:, moving, 0] += (-1) ** run * way_out[:, None]
        runs.append(molecules.write(folder / f"exit{run}.xtc", u, xyz))
    return {"runs": runs, "topology": molecules.write(folder / "complex.pdb", u), "ligand": "resname LIG"}
