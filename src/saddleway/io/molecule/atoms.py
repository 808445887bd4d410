"""What a topology says of each atom, in the same terms for every format."""

from typing import Any

import numpy as np

from saddleway.io.molecule.molecule import AMINO_ACIDS
from saddleway.store import Array

CALCIUM = {"CA", "CAL", "CA2", "CA2+", "CA+2", "CA+", "C0"}
"""Residue names of the ion whose atom is named like Cα."""


class AtomTable:
    """Arrays with one entry per atom of an MDAnalysis universe, blank where its format stores nothing."""

    def __init__(self, universe: Any) -> None:
        atoms = universe.atoms

        def column(name: str) -> Array:
            return np.strings.strip(getattr(atoms, name, np.full(len(atoms), "")).astype(str))

        self.names = np.strings.replace(column("names"), "*", "'")
        self.resnames, self.insertions = column("resnames"), column("icodes")
        self.numbers = atoms.resids
        self.segments, chains = column("segids"), column("chainIDs")
        self.chains = chains if len(set(chains)) >= len(set(self.segments)) and any(chains) else self.segments
        self.molecules = getattr(atoms, "molnums", np.zeros(len(atoms), int))
        self.locations = np.strings.strip(column("altLocs"), ".\0")
        self.occupancies = getattr(atoms, "occupancies", np.ones(len(atoms)))
        self.residue_bounds = self._residue_bounds()
        # Names in a polymer start with their element, which most formats do not store.
        initials = np.strings.lstrip(self.names, "0123456789").astype("U1")
        stored = np.strings.capitalize(column("elements"))
        self.elements = np.where(stored == "", initials, stored)
        alpha_carbons = (self.names == "CA") & ~np.isin(self.resnames, list(CALCIUM))
        self.elements[alpha_carbons] = "C"  # some files say calcium
        # Martini's Gō model doubles each backbone bead with a virtual site, and its polarisable model adds charges.
        martini = "BB" in self.names and "N" not in self.names
        self.martini_sites = martini & (alpha_carbons | np.isin(self.names, ["SCP", "SCN", "SCD"]))
        # An initial tells no element in the name of a bead or an ion: MG, HIS, DS.
        sizes = np.diff(self.residue_bounds)
        amino_acids = np.isin(self.resnames[self.residue_bounds[:-1]], list(AMINO_ACIDS))
        self.one_bead_per_residue = bool(amino_acids.any() and (sizes[amino_acids] == 1).all())
        beads = martini | np.isin(self.names, ["DP", "DS", "DB"])
        beads |= np.repeat(sizes == 1, sizes) & (self.one_bead_per_residue | (self.resnames == self.names))
        light = np.isin(self.elements, ["H", "D", "M", "Vs"]) | np.strings.startswith(self.names, "LP")
        self.heavy = (beads | ~light) & ~self.martini_sites

    def _residue_bounds(self) -> Array:
        """Bounds of the stretches of atoms that share a chain, a number and (alternates aside) a residue name."""
        keys = (self.numbers, self.insertions, self.chains, self.segments, self.molecules)
        changed = np.any([key[1:] != key[:-1] for key in keys], axis=0)
        alternate = self.locations != ""
        changed |= (self.resnames[1:] != self.resnames[:-1]) & ~alternate[1:] & ~alternate[:-1]
        return np.flatnonzero(np.r_[True, changed, True])
