"""The guides to weighted ensembles and mutants, as they are written, on small data."""

import shutil
import sys

import MDAnalysis as mda
import numpy as np
import pandas as pd
import pytest
from molecules import write
from test_docs import run_blocks
from weighted_ensemble import simulate

import saddleway as sw


def test_the_guide_to_weighted_ensembles_runs(tmp_path):
    simulate(tmp_path / "west.h5", 60)
    run_blocks("weighted-ensembles.md", "sh", ["bash", "-ec"], tmp_path)
    assert pd.read_csv(tmp_path / "routes/rates.csv")["rate"][0] > 0


@pytest.mark.filterwarnings("ignore")
def test_the_guide_to_mutants_runs(tmp_path):
    example = sw.example("hairpin")
    for name, run in zip(("wt", "mutant"), example["runs"], strict=True):
        u = mda.Universe(example["topology"], run)
        atoms = u.atoms
        if name == "mutant":  # renumbered, and with another name and no base at one place in the loop
            u.residues.resids += 100
            u.residues[5].resname = "U"
            atoms = u.select_atoms("not resid 106 or name P OP* *'")
        xyz = np.array([atoms.positions for _ in u.trajectory[:2000]])
        write(tmp_path / f"{name}.pdb", mda.Merge(atoms))
        write(tmp_path / f"{name}.xtc", mda.Merge(atoms), xyz)
    shutil.copy(example["topology"], tmp_path / "folded.pdb")
    run_blocks("mutants.md", "sh", ["bash", "-ec"], tmp_path)
    run_blocks("mutants.md", "python", [sys.executable, "-c"], tmp_path)
    sizes = [len(mda.Universe(tmp_path / f"native.{name}.pdb").atoms) for name in ("wt", "mutant")]
    assert sizes == [256, len(atoms)] and set(pd.read_csv(tmp_path / "routes/conditions.csv")["group"]) == {
        "wt",
        "mutant",
    }
    assert {len(mda.Universe(path).atoms) for path in (tmp_path / "barrier").glob("*.pdb")} == set(sizes)
