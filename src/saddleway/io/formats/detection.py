"""Tell a trajectory's format from its first bytes, since suffixes such as `.crd`, `.trj` and `.dump` are ambiguous."""

import re
from pathlib import Path

from MDAnalysis.lib.util import guess_format, openany

_BINARY = {
    "XTC": rb"\0\0\x07[\xcb\xe7]",
    "TRR": rb"\0\0\x07\xc9",
    "DCD": rb"(?s:.{4}|.{8})CORD",
    "NC": rb"CDF[\x01\x02\x05]",
    "HDF5": rb"\x89HDF\r\n",
}
_TEXT = {
    "LAMMPSDUMP": rb"ITEM: (TIMESTEP|TIME|UNITS)\s",
    # After a title, Amber's trajectories have numbers of 8 characters, and its restarts a count and numbers of 12.
    "TRJ": rb".*\n((H?REMD|RXSGLD).*\n)?([ \d-]{4}\.\d{3}){3,10} *\r?\n",
    "RESTRT": rb".*\n *\d+( +\S+){0,2} *\r?\n([ \d-]{4}\.\d{7}){3,6} *\r?\n",
    "GRO": rb".*\n *\d+ *\r?\n[ \d-]{5}.{10}[ \d*]{5}( *-?\d+\.\d+){3}",
}
_SUFFIXES = {
    "NCDF": "NC",
    "NETCDF": "NC",
    "RST7": "RESTRT",
    "RST": "RESTRT",
    "MDCRD": "TRJ",
    "CRDBOX": "TRJ",
    "H5": "HDF5",
    "ENT": "PDB",
}
BINARY_FORMATS = frozenset(_BINARY)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in (".gz", ".bz2")


def format_of(path: Path) -> str:
    """The format under MDAnalysis's name for it, or "HDF5": by content where that tells, else by suffix."""
    with openany(str(path), "rb") if is_compressed(path) else path.open("rb") as file:
        head = file.read(1024)
    for name, pattern in (_BINARY | _TEXT).items():
        if re.match(pattern, head):
            return name
    by_suffix = guess_format(str(path)) if path.suffix else ""
    return _SUFFIXES.get(by_suffix, by_suffix)
