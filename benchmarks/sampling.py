"""What the default recipe's samples change, against using everything: python benchmarks/sampling.py"""

import sys
from pathlib import Path
from unittest.mock import patch

from timing import header, row

import saddleway as sw
from saddleway.routes.confidence import agreement

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import planted

ORDERS = {"012345": 0.6, "543210": 0.3, "230145": 0.1}


def compare(name, setting, everything, **shape):
    for seed in range(5):
        case = planted.folding(ORDERS, seed=seed, **shape)
        sampled = sw.pathways(case.maps, native_pairs=case.native_pairs).events["route"]
        with patch(f"saddleway.{setting}", everything):
            whole = sw.pathways(case.maps, native_pairs=case.native_pairs).events["route"]
        row(name, len(whole), f"{sampled.max() + 1} and {whole.max() + 1}", f"{agreement(whole, sampled):.2%}")


if __name__ == "__main__":
    header("Sample", "Events", "Routes, with it and without", "Events that keep their route")
    compare("2,000 events", "routes.itineraries.MOST_EVENTS", 10**9, runs=40, frames=100_000)
    compare("Contacts, of 150 residues", "workflows.pathway_analysis.narrowed", lambda maps, _: maps, residues=150)
