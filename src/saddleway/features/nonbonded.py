"""Electrostatic plus van der Waals energy in vacuum (Savol et al., section 5), through OpenMM."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from saddleway.errors import explained
from saddleway.store import Array

FORCE_FIELD = "amber14-all.xml"


@dataclass(frozen=True)
class NonbondedEnergy:
    """Called with all-atom frames in Å, returns kJ/mol. It holds OpenMM's system as text, so workers can take it."""

    system: str

    @classmethod
    def of_pdb(cls, path: Path, force_field: str = FORCE_FIELD) -> "NonbondedEnergy":
        """For the molecule in a PDB file, without a cutoff."""
        with explained("Computing energies needs OpenMM (Saddleway's 'energy' extra)"):
            import openmm
            from openmm import app
        with explained(f"Computing energies needs every atom, hydrogens too, of residues that {force_field} knows"):
            system = app.ForceField(force_field).createSystem(app.PDBFile(str(path)).topology)
        for index in reversed(range(system.getNumForces())):
            if not isinstance(system.getForce(index), openmm.NonbondedForce | openmm.CustomNonbondedForce):
                system.removeForce(index)
        return cls(openmm.XmlSerializer.serialize(system))

    def __call__(self, xyz: Array) -> Array:
        import openmm

        system, platform = openmm.XmlSerializer.deserialize(self.system), openmm.Platform.getPlatformByName("CPU")
        context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Threads": "1"})
        energies = np.empty(len(xyz))
        for frame, positions in enumerate(xyz):
            context.setPositions(positions.astype(float) / 10)
            energy = context.getState(getEnergy=True).getPotentialEnergy()
            energies[frame] = energy.value_in_unit(openmm.unit.kilojoule_per_mole)
        return energies
