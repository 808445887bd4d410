"""From coordinates to what is analysed: contact maps, superposed coordinates, dihedrals and energies."""

from saddleway.features.contacts import ContactMaps, contact_pairs
from saddleway.features.dihedrals import backbone_torsions, torsion_features
from saddleway.features.interface import count_contacts
from saddleway.features.superposition import mean_structure, superpose

__all__ = [
    "ContactMaps",
    "backbone_torsions",
    "contact_pairs",
    "count_contacts",
    "mean_structure",
    "superpose",
    "torsion_features",
]
