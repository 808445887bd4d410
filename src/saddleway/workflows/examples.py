"""The small data sets that ship with the package."""

from pathlib import Path
from typing import Any

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

from saddleway import io
from saddleway.atomic import PathLike, new_folder
from saddleway.errors import require
from saddleway.workflows.model_systems import BOX, two_hinges, two_tunnels

DATA = Path(__file__).parent.parent / "data"
N_RUNS, N_FRAMES, TIME_STEP = 4, 5000, 100.0
"""Of a simulated example. The step is in ps."""


def example(name: str, folder: PathLike | None = None) -> dict[str, Any]:
    """Keywords for `pathways` ("hairpin", "hinges", "tunnels") or for `landscape` ("ubiquitin").

    The hairpin is a structure-based model of the RNA 5′-GGGCGCAAGCCU-3′ near its melting point. The ubiquitin runs are
    Cα atoms from Amber ff99SB-ILDN in implicit solvent, with energies. Both were simulated with OpenMM.

    "hinges" (a conformational change) and "tunnels" (a ligand) are bead models. They are simulated now, in a few
    seconds, and written to the new `folder`.
    """
    names = ("hairpin", "ubiquitin", "hinges", "tunnels")
    require(name in names, f"The examples are {', '.join(map(repr, names))}, not {name!r}.")
    if name in names[2:]:
        require(folder, f"The example {name!r} is simulated when asked for. Give a new folder to write it to.")
        assert folder
        return _simulate(name, Path(folder))
    files = {"runs": sorted((DATA / name).glob("run*.xtc")), "topology": DATA / name / "topology.pdb"}
    if name == "hairpin":
        return files | {"native_pairs": "1-12,2-11,3-10,4-9", "cutoff": 4.0}
    return files | {"energy": sorted((DATA / name).glob("run*.csv"))}


def _simulate(name: str, folder: Path) -> dict[str, Any]:
    with new_folder(folder, "example") as draft:
        for run in range(N_RUNS):
            (molecule, xyz), others = (two_hinges if name == "hinges" else two_tunnels)(N_FRAMES, run)
            box = np.eye(3) * BOX * (name == "tunnels")
            with XTCFile(str(draft / f"run{run + 1}.xtc"), "w") as file:
                for frame, positions in enumerate(xyz):
                    file.write(positions / 10, box / 10, frame, frame * TIME_STEP)
        io.write_pdb(draft / "topology.pdb", molecule, xyz[:1])
        for stem, structure in zip(("closed", "open"), others, strict=True) if name == "hinges" else ():
            io.write_pdb(draft / f"{stem}.pdb", molecule, structure[None])
    files = {"runs": sorted(folder.glob("run*.xtc")), "topology": folder / "topology.pdb"}
    ends = {"states": (folder / "closed.pdb", folder / "open.pdb")} if name == "hinges" else {"ligand": "resname LIG"}
    return files | ends
