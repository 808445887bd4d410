import MDAnalysis as mda
import numpy as np
import pytest
from molecules import AMINO, SEQUENCE, residues, shape_of, universe, wobble, wrap, write

import saddleway as sw
from saddleway import io
from saddleway.cli import main
from saddleway.errors import SaddlewayError

GLYCINE = {name: at for name, at in AMINO.items() if name != "CB"}


def chain(names, first=1):
    n = len(names)
    return io.Molecule.beads(n).replace(names=np.array(names), numbers=first + np.arange(n))


@pytest.mark.parametrize("seed", range(30))
def test_alignment_recovers_planted_mutations_insertions_and_deletions(seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(SEQUENCE, 90).tolist()
    origin = [k for k in range(90) if k >= seed % 5 and not 30 <= k < 30 + rng.integers(3, 4) + seed % 7]
    origin[50:50] = [-1] * (1 + seed % 6)
    mutated = {15, 45, 75, 76, 89}
    theirs = ["CYS" if k < 0 else "PRO" if k in mutated else names[k] for k in origin]
    ours, partners, _ = chain(names).match(chain(theirs, first=200))
    wrong = ours[np.array(origin)[partners] != ours]
    assert len(ours) == sum(k >= 0 for k in origin)
    assert all(names[k] == theirs[partners[ours == k][0]] for k in wrong)  # equal residues at a gap's edge


@pytest.mark.parametrize("place", [0, 3, 8, 11])
def test_a_mutation_in_a_repeat_shifts_nothing(place):
    names = ["GLY" if k == place else "ALA" for k in range(12)]
    ours, theirs, same = chain(["ALA"] * 12).match(chain(names, first=2))
    assert ours.tolist() == theirs.tolist() == list(range(12)) and same == 11


def test_chains_are_paired_in_any_order():
    first, second = residues(8), residues(6, "B", origin=(15, 0, 0), names=SEQUENCE[::-1])
    runs = [universe(first + second), universe(second + first)]
    xyz = io.open_runs(runs, "heavy").take(np.arange(2))
    assert xyz.shape[1] == 14 * 4 and np.allclose(xyz[0], xyz[1])


@pytest.fixture
def conditions(tmp_path):
    """The same motion, saved for a wild type and for a renumbered, shortened mutant that is split among water."""
    wild = universe(residues(12))
    xyz = wobble(wild, 400)
    parts = [(name, number + 100, chain, atoms) for name, number, chain, atoms in residues(12)]
    parts[4] = ("GLY", 105, "A", residues(12, atoms=GLYCINE)[4][3])
    mutant = universe([("HOH", 1, "W", {"O": (9, 9, 9)}), *parts[2:]])
    kept = wild.select_atoms("resid 3:12 and not (resid 5 and name CB)").ix
    theirs = np.concatenate([np.full((400, 1, 3), 9), xyz[::-1, kept]], axis=1)
    cell = [25, 25, 25, 90, 90, 90]
    files = [write(tmp_path / "wt.pdb", wild), write(tmp_path / "wt.trr", wild, xyz)]
    return [*files, write(tmp_path / "mut.pdb", mutant), write(tmp_path / "mut.trr", mutant, wrap(theirs, cell), cell)]


def test_runs_are_read_as_the_atoms_that_they_share(conditions):
    dataset = io.open_runs(conditions[1::2], "heavy", topology=conditions[::2], select="resid 1:10")
    molecule, xyz = dataset.reading.molecule, dataset.take(np.arange(800))
    assert molecule.numbers.tolist() == list(range(3, 11)) and molecule.n_atoms == 8 * 4 - 1
    assert shape_of(xyz[:400]) == pytest.approx(shape_of(xyz[:399:-1]), abs=1e-3)
    assert "mut.pdb has GLY for VAL5; lacks MET1, GLN2." in " ".join(dataset.reading.lines)


def test_residues_around_an_insertion_are_no_neighbours():
    longer = [*SEQUENCE[:6], "PRO", "PRO", *SEQUENCE[6:12]]
    reading = io.open_runs([universe(residues(12)), universe(residues(14, names=longer))], "backbone").reading
    assert np.diff(reading.molecule.sequence).tolist() == [1] * 5 + [2] + [1] * 5
    assert "inserts PRO7, PRO8" in " ".join(reading.lines)


def test_unrelated_molecules_are_refused():
    with pytest.raises(SaddlewayError, match="not versions of one molecule"):
        io.open_runs([universe(residues(12)), universe(residues(11, names=["PRO", "CYS"]))], "heavy")


@pytest.mark.filterwarnings("ignore")
def test_each_frame_is_exported_with_its_own_topology(conditions, tmp_path, capsys):
    wt, wt_run, mut, mut_run = map(str, conditions)
    assert main(["landscape", "-f", wt_run, "-s", wt, "-f", mut_run, "-s", mut, "-o", str(tmp_path / "out")]) == 1
    assert "each serves the -f after it" in capsys.readouterr().err
    assert main(["landscape", "-s", wt, "-f", wt_run, "-s", mut, "-f", mut_run, "-o", str(tmp_path / "out")]) == 0
    result = sw.load(tmp_path / "out")
    sw.export.trajectory(result, [7, 405], tmp_path / "both.trr")
    for name, frame in (("wt", 7), ("mut", 5)):
        written = mda.Universe(tmp_path / f"both.{name}.pdb", tmp_path / f"both.{name}.trr")
        original = mda.Universe(tmp_path / f"{name}.pdb", tmp_path / f"{name}.trr")
        assert written.atoms.positions == pytest.approx(original.trajectory[frame].positions, abs=1e-3)
    sw.export.representatives(result, tmp_path / "typical")
    assert {len(mda.Universe(path).residues) for path in (tmp_path / "typical").glob("*.pdb")} <= {10, 12}
    assigned = sw.assign(result, mut_run, topology=mut)
    assert assigned["w1"].to_numpy() == pytest.approx(result.coordinates[400:, 0], abs=1e-2)
    with pytest.raises(SaddlewayError, match="input"):
        sw.export.trajectory(result, [7], mut, force=True)
