"""Features that the user chooses, on a molecule in which one side chain and the chain's end switch independently."""

import numpy as np
import pandas as pd
import pytest
from MDAnalysis.lib.distances import calc_dihedrals
from molecules import AMINO, residues, tumble, universe, wobble, write
from scipy.spatial.transform import Rotation

import saddleway as sw
from saddleway import io
from saddleway.cli import main
from saddleway.errors import SaddlewayError
from saddleway.features import Torsions

RING = {"CG": (0.2, -2.4, -1.0), "CD1": (1.3, -3.1, -0.5), "CD2": (-0.9, -3.2, -1.2)}
N = 3000


def switching(seed, rate=0.01):
    return np.cumsum(np.random.default_rng(seed).random(N) < rate) % 2 == 1


def turn(xyz, axis, moved, angles):
    origin, direction = xyz[:, axis[1], None], xyz[:, axis[1]] - xyz[:, axis[0]]
    rotations = Rotation.from_rotvec(direction / np.linalg.norm(direction, axis=1)[:, None] * angles[:, None])
    xyz[:, moved] = origin + (xyz[:, moved] - origin) @ rotations.as_matrix().mT


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    parts = residues(10)
    parts[3] = residues(10, atoms=AMINO | RING)[3]  # PHE4
    u, rng = universe(parts), np.random.default_rng(0)
    xyz, atom = (
        wobble(u, N, size=0.08, memory=0.5),
        dict(zip(u.residues[3].atoms.names, u.residues[3].atoms.ix, strict=True)),
    )
    rotamer, flipped, bent = switching(1), switching(2, 0.003), switching(3)
    ring = [atom["CD1"], atom["CD2"]]
    turn(xyz, (atom["CB"], atom["CG"]), ring, np.pi * flipped + rng.normal(0, 0.1, N))
    turn(xyz, (atom["CA"], atom["CB"]), [atom["CG"], *ring], 2.1 * rotamer + rng.normal(0, 0.1, N))
    hinge = u.select_atoms("resid 6 and name CA C").ix
    turn(xyz, hinge, u.select_atoms("resid 7:10").ix, 1.5 * bent)
    folder = tmp_path_factory.mktemp("system")
    files = {"topology": write(folder / "top.pdb", u), "runs": write(folder / "run.trr", u, tumble(xyz))}
    return files, xyz, atom, {"rotamer": rotamer, "bent": bent}


def agreement(states, planted):
    same = np.mean((np.asarray(states) == "S1") == planted)
    return max(same, 1 - same)


def test_side_chain_torsions_agree_with_mdanalysis_and_fold_a_ring_flip(system):
    files, xyz, atom, _ = system
    dataset = io.open_runs(files["runs"], "heavy", topology=files["topology"])
    torsions = Torsions.of_side_chains(dataset.reading.molecule)
    assert torsions.names == ["χ1 of PHE4", "χ2 of PHE4"] and torsions.periods.tolist() == [360, 180]
    path = [xyz[:, atom[name]] for name in ("N", "CA", "CB", "CG", "CD1")]
    expected = np.degrees([calc_dihedrals(*path[:4]), calc_dihedrals(*path[1:])]).T
    errors = (torsions(dataset.take(np.arange(N))) - expected) / torsions.periods
    assert abs(errors - errors.round()).max() < 1e-3


@pytest.mark.parametrize(
    ("kind", "planted"),
    [("sidechains", "rotamer"), ("distances", "bent"), ("coordinates", "bent"), ("dihedrals", "bent")],
)
def test_each_kind_finds_the_motion_that_it_sees_and_is_saved_for_assign(system, kind, planted, tmp_path):
    files, _, _, truth = system
    sw.landscape(**files, features=kind, ordered=True, modes=4, sample=300).save(tmp_path / "result.npz")
    result = sw.load(tmp_path / "result.npz")
    assert len(result.states) == 2 and agreement(sw.assign(result, **files)["state"], truth[planted]) > 0.99
    assert kind != "sidechains" or result.states["description"].str.startswith("χ1 of PHE4").all()


def test_contacts_are_those_that_change(system, tmp_path):
    files = system[0]
    sw.landscape(**files, features="contacts", modes=4, sample=300).save(tmp_path / "result.npz")
    states = sw.load(tmp_path / "result.npz").metastable
    featurizer, molecule = states.model.slow.featurizer, states.molecule
    heavy = io.open_runs(files["runs"], "heavy", topology=files["topology"]).take(np.arange(N))
    for name, values in zip(featurizer.names, featurizer(heavy).T, strict=True):
        first, second = (heavy[:, molecule.residue_of == molecule.find(label)] for label in name.split()[2::2])
        expected = np.linalg.norm(first[:, :, None] - second[:, None], axis=3).min(axis=(1, 2)) < 4.5
        assert 0 < expected.mean() < 1 and np.mean(values == expected) > 0.999


def test_the_users_function_names_the_states_and_keeps_the_structures(system, tmp_path, capsys):
    files, _, atom, truth = system
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "def gate(xyz, molecule):\n"
        "    ring = np.flatnonzero(molecule.atom_names == 'CG')[0]\n"
        f"    return {{'gate (Å)': np.linalg.norm(xyz[:, ring] - xyz[:, {atom['C']}], axis=1)}}\n"
    )
    read, function = ["-s", str(files["topology"]), "-f", str(files["runs"])], f"{tmp_path}/mine.py:gate"
    assert main(["landscape", *read, "--features", function, "--modes", "4", "-o", str(tmp_path / "out")]) == 0
    result = sw.load(tmp_path / "out")
    assert result.states["description"].str.fullmatch(r"gate is near [\d.]+ Å").all()
    sw.export.representatives(result, tmp_path / "typical")
    assert main(["assign", str(tmp_path / "out"), *read]) == 1
    assert "Give it again with --features" in capsys.readouterr().err
    assert main(["assign", str(tmp_path / "out"), *read, "--features", function]) == 0
    assert agreement(pd.read_csv(tmp_path / "out/assigned.csv")["state"], truth["rotamer"]) > 0.99


@pytest.mark.parametrize(
    ("features", "message"),
    [(lambda xyz: xyz[0, :, 0], "a row for each frame"), (lambda xyz: 1 / 0, "ZeroDivision"), ("rmsd", "one or more")],
)
def test_features_that_cannot_work_are_refused(system, features, message):
    with pytest.raises(SaddlewayError, match=message):
        sw.landscape(**system[0], features=features)


def test_torsions_are_those_that_the_selected_atoms_have(system):
    options = {"select": "backbone", "modes": 4, "sample": 300, **system[0]}
    assert sw.landscape(**options, features="torsions").metastable.model.slow.featurizer.names[0] == "ψ of MET1"
    with pytest.raises(SaddlewayError, match="no complete side-chain torsion"):
        sw.landscape(**options, features="sidechains")


def test_a_table_beside_the_trajectory_supplies_its_features(system, tmp_path):
    files = system[0]
    hidden = switching(7)
    cv = np.repeat(hidden, 2) + np.random.default_rng(0).normal(0, 0.1, 2 * N)
    pd.DataFrame({"time_ps": np.arange(2 * N), "water (nm)": cv}).to_csv(tmp_path / "cv.csv", index=False)
    given = {"runs": [files["runs"], tmp_path / "cv.csv"], "topology": files["topology"]}
    result = sw.landscape(**given, columns="water", modes=4, sample=300)
    assert result.states["description"].str.fullmatch("water is near .* nm").all()
    assert agreement(sw.assign(result, **given)["state"], hidden) > 0.99
    assert sw.export.trajectory(result, result.state_rows("S2"), tmp_path / "S2.xtc")
    with pytest.raises(SaddlewayError, match="no table is among the runs"):
        sw.assign(result, **files)


def test_a_ligand_that_wanders_does_not_move_the_protein(tmp_path):
    u = universe([*residues(10), ("LIG", 50, "L", {"C1": (9, 0, 0), "C2": (10.4, 0, 0), "O1": (11, 1.2, 0)})])
    xyz = wobble(u, 600, size=0.3)
    xyz[:, -3:] += 20 * np.sin(np.arange(600) / 30)[:, None, None]
    files = {"topology": write(tmp_path / "top.pdb", u), "runs": write(tmp_path / "run.trr", u, tumble(xyz))}
    alone = sw.landscape(**files, modes=4, sample=200).residues["rmsf"].to_numpy()
    both = sw.landscape(**files, select="protein or resname LIG", modes=4, sample=200).residues["rmsf"].to_numpy()
    assert both[:10] == pytest.approx(alone, rel=0.01) and both[10] > 20


def count_switches(planted):
    return int(np.sum(np.diff(planted)))


def test_pathways_follow_chosen_features_by_name_and_assign_them(system, tmp_path):
    files, _, _, truth = system
    sw.pathways(**files, features="sidechains", ordered=True).save(tmp_path / "result.npz")
    result = sw.load(tmp_path / "result.npz")
    switches = np.flatnonzero(np.diff(truth["rotamer"]))
    held = (result.events["start"].to_numpy()[:, None] <= switches) & (switches < result.events[["stop"]].to_numpy())
    visits = np.diff(switches, prepend=0, append=N)
    lasting = np.minimum(visits[:-1], visits[1:]) >= 5  # a shorter visit may end before it reaches the core
    assert (held.sum(axis=1) == 1).all() and held.any(axis=0)[lasting].all()
    assert "χ1 of PHE4" in result.states["description"][0]
    assert agreement(sw.assign(result, **files)["state"], truth["rotamer"]) > 0.99


def test_pathways_take_a_function_or_rules_on_a_table_beside_the_runs(system, tmp_path):
    files, _, atom, truth = system

    def gate(xyz):
        return {"gate (Å)": np.linalg.norm(xyz[:, atom["CG"]] - xyz[:, atom["C"]], axis=1)}

    result = sw.pathways(**files, features=gate, ordered=True)
    assert agreement(sw.assign(result, **files, features=gate)["state"], truth["rotamer"]) > 0.99
    pd.DataFrame({"time": 2 * np.arange(N), "bent": truth["bent"] * 1.0}).to_csv(tmp_path / "cv.csv", index=False)
    runs = [files["runs"], tmp_path / "cv.csv"]
    result = sw.pathways(runs, topology=files["topology"], states=("bent<0.5", "bent>0.5"), ordered=True)
    assert result.frames.pairs is not None and len(result.events) == count_switches(truth["bent"])
