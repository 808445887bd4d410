"""From coordinates to what is analysed: contact maps, superposed coordinates, dihedrals and energies."""

from saddleway.features.base import Features, Featurizer, InMemory
from saddleway.features.columns import Columns, array_features, column_features
from saddleway.features.contacts import ContactMaps, contact_pairs
from saddleway.features.dihedrals import backbone_torsions, torsion_features
from saddleway.features.interface import count_contacts
from saddleway.features.molecular import Distances, Joined, Torsions, kinetic_featurizer
from saddleway.features.structural import Contacts, Coordinates
from saddleway.features.superposition import mean_structure, superpose, superpose_each

__all__ = [
    "Columns",
    "ContactMaps",
    "Contacts",
    "Coordinates",
    "Distances",
    "Features",
    "Featurizer",
    "InMemory",
    "Joined",
    "Torsions",
    "array_features",
    "backbone_torsions",
    "column_features",
    "contact_pairs",
    "count_contacts",
    "kinetic_featurizer",
    "mean_structure",
    "superpose",
    "superpose_each",
    "torsion_features",
]
