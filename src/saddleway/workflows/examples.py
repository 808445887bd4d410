"""The small data sets that ship with the package."""

from pathlib import Path
from typing import Any

from saddleway.errors import require

DATA = Path(__file__).parent.parent / "data"


def example(name: str) -> dict[str, Any]:
    """Keywords for `pathways` ("hairpin") or for `landscape` ("ubiquitin").

    The hairpin is a structure-based model of the RNA 5′-GGGCGCAAGCCU-3′ near its melting point. The ubiquitin runs are
    Cα atoms from Amber ff99SB-ILDN in implicit solvent, with energies. Both were simulated with OpenMM.
    """
    require(name in ("hairpin", "ubiquitin"), f"The examples are 'hairpin' and 'ubiquitin', not {name!r}.")
    files = {"runs": sorted((DATA / name).glob("run*.xtc")), "topology": DATA / name / "topology.pdb"}
    if name == "hairpin":
        return files | {"native_pairs": "1-12,2-11,3-10,4-9", "cutoff": 4.0}
    return files | {"energy": sorted((DATA / name).glob("run*.csv"))}
