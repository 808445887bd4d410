from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import saddleway as sw
from saddleway import io
from saddleway.synthesis.backmapping import Backmapping

openmm, app, mdtraj = (pytest.importorskip(name) for name in ("openmm", "openmm.app", "mdtraj"))


@pytest.fixture(scope="module")
def villin(tmp_path_factory):
    """The PDB file of OpenMM's villin without its water, a simulation of it, and 60 frames in Å."""
    solvated = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    protein, path = app.Modeller(solvated.topology, solvated.positions), tmp_path_factory.mktemp("villin") / "top.pdb"
    protein.delete([residue for residue in protein.topology.residues() if residue.index >= 35])
    protein.topology.setPeriodicBoxVectors(None)
    app.PDBFile.writeFile(protein.topology, protein.positions, str(path))
    system = app.ForceField("amber14-all.xml").createSystem(protein.topology)
    integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.001)
    integrator.setRandomNumberSeed(1)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("CPU"), {"Threads": "1"})
    context.setPositions(protein.positions)
    frames = []
    for _ in range(60):
        integrator.step(10)
        frames.append(context.getState(getPositions=True).getPositions(asNumpy=True)._value * 10)
    return path, context, np.array(frames, np.float32)


def check_chemistry(path, real, made):
    """Bonds, chirality and peptide bonds, by MDTraj's own topology."""
    topology = mdtraj.load_topology(path)
    real, made = (mdtraj.Trajectory(xyz / 10, topology) for xyz in (real, made))
    bonds = [(first.index, second.index) for first, second in topology.bonds]
    assert abs(mdtraj.compute_distances(made, bonds) - mdtraj.compute_distances(real, bonds).mean(axis=0)).max() < 0.01
    centres = [[r.atom(name).index for name in ("CA", "N", "C", "CB")] for r in topology.residues if r.name != "GLY"]
    assert (mdtraj.compute_dihedrals(made, centres) > 0).all()
    assert np.degrees(abs(mdtraj.compute_omega(made)[1])).min() > 130


def test_a_bent_chain_gets_every_atom_with_sound_chemistry_and_an_ordinary_energy(villin):
    path, context, real = villin
    molecule, rng = io.read_structure(path, "all")[0], np.random.default_rng(0)
    targets = real[::20, molecule.representatives].astype(float)
    for target in targets:
        target[29:] = target[29] + Rotation.from_rotvec(rng.normal(0, 0.2, 3)).apply(target[29:] - target[29])
        target[:] = Rotation.random(None, rng).apply(target + rng.normal(0, 0.15, target.shape)) + 30
    made = Backmapping.of(molecule, molecule.representatives, real)(targets)
    assert np.sqrt(np.square(made[:, molecule.representatives] - targets).sum(axis=2).mean()) < 0.35
    check_chemistry(path, real, made)

    def minimised(xyz):
        context.setPositions(xyz.astype(float) / 10)
        openmm.LocalEnergyMinimizer.minimize(context, 10, 60)
        return context.getState(getEnergy=True).getPotentialEnergy()._value

    assert max(map(minimised, made)) < minimised(real[0]) + 200


def test_an_impossible_frame_does_not_break_the_molecule(villin):
    path, _, real = villin
    molecule = io.read_structure(path, "all")[0]
    scrambled = np.random.default_rng(0).permutation(real[0, molecule.representatives])
    check_chemistry(path, real, Backmapping.of(molecule, molecule.representatives, real)(scrambled[None]))


def test_the_command_writes_the_polymer_and_its_ligand_but_no_water(villin, tmp_path, command):
    path, _, real = villin
    topology = mdtraj.load_topology(path)
    chain, carbon, oxygen = topology.add_chain(), mdtraj.element.carbon, mdtraj.element.oxygen
    ligand = topology.add_residue("LIG", chain, 36)
    for name, residue in (("C1", ligand), ("C2", ligand), ("O", topology.add_residue("HOH", chain, 37))):
        topology.add_atom(name, oxygen if name == "O" else carbon, residue)
    others = real.max(axis=1, keepdims=True) + np.array([[0, 0, 0], [1.5, 0, 0], [5, 0, 0]])
    run = mdtraj.Trajectory(np.hstack([real, others]) / 10, topology, np.arange(len(real)) * 0.01)
    run[0].save(tmp_path / "top.pdb")
    run.save(tmp_path / "run.trr")
    sw.save(sw.landscape(tmp_path / "run.trr", topology=tmp_path / "top.pdb", modes=5, ordered=True), tmp_path / "L")
    assert command("synthesize", tmp_path / "L", "-n", 10, "--runs", 2, "--atoms", "all", "-o", tmp_path / "S")[0] == 0
    made = mdtraj.load(tmp_path / "S/run1.xtc", top=tmp_path / "S/topology.pdb")
    assert [atom.name for atom in made.topology.atoms] == [atom.name for atom in topology.atoms][:-1]
    check_chemistry(path, real, 10 * made.xyz[:, :-2])
    np.testing.assert_allclose(np.linalg.norm(made.xyz[:, -1] - made.xyz[:, -2], axis=1), 0.15, atol=0.01)
