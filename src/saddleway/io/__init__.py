"""Reading files as simulators really have them, and writing structures and trajectories."""

from saddleway.io.dataset import Dataset
from saddleway.io.ensembles import ancestry_of
from saddleway.io.formats.text_writers import PDB_TITLE
from saddleway.io.formats.writers import copy_frames, evenly_spaced, format_of, write_atoms, write_pdb, write_xtc
from saddleway.io.inputs import Parts, has_tables
from saddleway.io.molecule.molecule import Molecule
from saddleway.io.molecule.selection import Detail
from saddleway.io.opening import ReadOptions, atoms_among, open_runs, read_structure, reopen, selected_molecule
from saddleway.io.provenance import named_files, remembers_inputs
from saddleway.io.reading import Headings, InputFile, Reading
from saddleway.io.survey import survey
from saddleway.io.tables.as_runs import headings_from
from saddleway.io.tables.columns import column_names, read_columns
from saddleway.io.tables.energies import read_energies
from saddleway.io.tables.per_frame import announced, read_per_frame
from saddleway.io.tables.weights import Weighting
from saddleway.io.tables.westpa import Ancestry
from saddleway.io.time.timeline import parse_time

__all__ = [
    "PDB_TITLE",
    "Ancestry",
    "Dataset",
    "Detail",
    "Headings",
    "InputFile",
    "Molecule",
    "Parts",
    "ReadOptions",
    "Reading",
    "Weighting",
    "ancestry_of",
    "announced",
    "atoms_among",
    "column_names",
    "copy_frames",
    "evenly_spaced",
    "format_of",
    "has_tables",
    "headings_from",
    "named_files",
    "open_runs",
    "parse_time",
    "read_columns",
    "read_energies",
    "read_per_frame",
    "read_structure",
    "remembers_inputs",
    "reopen",
    "selected_molecule",
    "survey",
    "write_atoms",
    "write_pdb",
    "write_xtc",
]
