import json

import molecules
import numpy as np
import pandas as pd
import pytest
from chains import in_wells, jumps, noise
from MDAnalysis import Universe
from MDAnalysis.lib.distances import calc_dihedrals
from scipy.spatial.transform import Rotation

import saddleway as sw

FLIPS = [[0, 1 / 150], [1 / 50, 0]]
DT = 2.0


@pytest.fixture(scope="module")
def flipping(tmp_path_factory):
    """A peptide whose last residues turn by 150° about the bond N-CA of LEU8, and the result of `landscape` on it."""
    folder, u = tmp_path_factory.mktemp("flipping"), molecules.universe(molecules.residues(10))
    states = jumps(FLIPS, 2, 4000, np.random.default_rng(0))
    n, ca = (u.select_atoms(f"resid 8 and name {name}")[0] for name in ("N", "CA"))
    axis, beyond = ca.position - n.position, slice(ca.ix + 1, None)
    flipped = u.atoms.positions
    turn = Rotation.from_rotvec(np.radians(150) * axis / np.linalg.norm(axis))
    flipped[beyond] = turn.apply(flipped[beyond] - ca.position) + ca.position
    xyz = np.array([u.atoms.positions, flipped])[states] + np.random.default_rng(1).normal(
        0, 0.06, (*states.shape, len(flipped), 3)
    )
    files = [molecules.write(folder / f"run{k}.xtc", u, molecules.tumble(run), dt=DT) for k, run in enumerate(xyz)]
    top = molecules.write(folder / "top.pdb", u)
    result = sw.landscape(files, topology=top, modes=4, sample=1000)
    sw.save(result, folder / "out")
    return folder, top, files, states.ravel(), result


def test_a_torsion_flip_is_found_timed_and_named(flipping):
    folder, _, _, truth, result = flipping
    states, passages, timescales = (
        pd.read_csv(folder / "out" / f"{n}.csv") for n in ("states", "passages", "timescales")
    )
    assert ",".join(states.columns).startswith(
        "state,population,population_low,population_high,lifetime,lifetime_low,lifetime_high,exits,description"
    )
    assert list(passages.columns[:5]) == ["from", "to", "time", "low", "high"]
    assert list(timescales.columns) == ["lag", "process", "timescale", "low", "high", "chosen"]
    assert np.mean(result.state_labels == truth) > 0.995 and result.findings()[0] == "2 metastable states."
    counted = DT * np.bincount(truth) / states["exits"]
    np.testing.assert_allclose(states["lifetime"], counted, rtol=0.1)
    np.testing.assert_allclose(passages["time"], counted, rtol=0.1)
    assert states["description"].str.startswith("φ of LEU8 is").all()
    slowest = timescales.query("chosen == 1 and process == 1")["timescale"].item()
    assert slowest == pytest.approx(1 / (1 / counted).sum(), rel=0.1)
    assert json.loads((folder / "out" / "summary.json").read_text())["kinetic_model"]["chapman_kolmogorov_passed"]


def test_substates_know_their_states_and_never_outlast_their_frames(flipping):
    *_, truth, result = flipping
    substates, frames = result.substates, np.bincount(result.labels)
    np.testing.assert_allclose(substates["in_S2"], np.bincount(result.labels, truth) / frames, atol=0.03)
    assert (substates["population"] @ substates["in_S2"]) == pytest.approx(result.states["population"][1], abs=0.01)
    assert not (substates["lifetime"] > DT * frames).any()


def test_assign_and_export_take_the_states(flipping, command, tmp_path):
    folder, top, files, truth, result = flipping
    assert command("assign", folder / "out", "-s", top, "-f", files[1], "-o", tmp_path / "new.csv")[0] == 0
    assert np.mean((pd.read_csv(tmp_path / "new.csv")["state"] == "S2") == truth[4000:]) > 0.995
    assert command("export", folder / "out", "--frames", "-o", tmp_path / "all.csv")[0] == 0
    assert ((pd.read_csv(tmp_path / "all.csv")["state"] == "S2") == result.state_labels).all()

    assert command("export", folder / "out", "--state", "S2", "-o", tmp_path / "s2.xtc")[0] == 0
    u = Universe(tmp_path / "s2.pdb", tmp_path / "s2.xtc")
    atoms = u.select_atoms("resid 7 and name C", "resid 8 and name N CA C")
    phi = np.degrees([calc_dihedrals(*atoms.positions) for _ in u.trajectory[::20]])
    stated = result.metastable.traits[1][0].values["mean"]
    assert len(u.trajectory) == np.sum(result.state_labels) and abs(np.median((phi - stated + 180) % 360) - 180) < 5
    status, _, error = command("export", folder / "out", "--state", "S3", "-o", tmp_path / "s3.xtc")
    assert status == 1 and "S1 to S2" in error


def test_runs_without_the_backbone_still_get_substates(flipping):
    _, top, files, _, result = flipping
    trace = Universe(top, files[0]).select_atoms("name CA")
    table = sw.assign(result, trace, stop=200)
    assert (table["state"] == "").all() and np.mean(table["substate"] == result.labels[:200]) > 0.99


def test_the_lag_is_a_time_or_frames_and_the_papers_recipe_has_no_states(flipping):
    _, top, files, _, _ = flipping
    quick = {"topology": top, "modes": 2, "sample": 200, "stop": 1500}
    timescales = sw.landscape(files, lag="10ps", **quick).timescales
    assert set(timescales["lag"][timescales["chosen"] == 1]) == {10}
    with pytest.raises(sw.SaddlewayError, match="not a multiple"):
        sw.landscape(files, lag="3ps", **quick)
    assert sw.landscape(files, recipe="paper", **quick).states is None


def test_a_domain_that_folds_is_named_by_its_residues():
    rng, n = np.random.default_rng(2), 40
    steps = np.array(
        [
            (x if (y + 3 * z) % 2 == 0 else 2 - x, y if z % 2 == 0 else 2 - y, z)
            for z in range(3)
            for y in range(3)
            for x in range(3)
        ]
    )
    line = np.column_stack([np.arange(-13, 27), np.zeros((n, 2))])
    shapes = 3.8 * np.array([line, np.vstack([line[:13], steps])])
    states = jumps([[0, 1 / 100], [1 / 60, 0]], 1, 4000, rng)[0]
    result = sw.landscape(shapes[states] + rng.normal(0, 0.25, (4000, n, 3)), modes=3, sample=300, ordered=True)
    words = result.states["description"]
    assert (
        words[0].endswith("to 40 unfolded")
        and words[1].endswith("to 40 folded")
        and 10 <= int(words[1].split()[1]) <= 14
    )


def test_what_the_runs_do_not_determine_is_empty_with_a_reason(tmp_path):
    runs = in_wells(np.array([np.arange(3000) > 1800], int), [[0, 0], [12, 0]], np.random.default_rng(3))
    result = sw.landscape(runs, sample=300)
    sw.save(result, tmp_path / "out")
    passages = pd.read_csv(tmp_path / "out" / "passages.csv")
    assert result.findings()[0].startswith("These runs are too short to tell")
    assert passages["time"].isna().all() and (passages["low"] > 0).all() and passages["note"].str.contains("seen").all()
    assert result.states["population"].isna().all()
    one = sw.landscape(list(noise((2, 3000, 2), 5, np.random.default_rng(4))), sample=300)
    assert one.findings()[0].startswith("One metastable state") and one.passages.empty


def test_groups_give_each_states_change_with_an_interval():
    rng = np.random.default_rng(5)
    states = np.vstack([jumps([[0, 1 / 200], [back, 0]], 4, 8000, rng) for back in (1 / 50, 1 / 200, 1 / 50)])
    result = sw.landscape(in_wells(states, [[0], [9]], rng), groups=np.repeat(["wt", "mutant", "same"], 4), sample=300)
    rare = result.conditions.query("state == 'S2'").set_index("group")
    mutant, same = rare.loc["mutant"], rare.loc["same"]
    assert mutant["shift_low"] < 0.3 < mutant["shift_high"] and same["shift_low"] < 0 < same["shift_high"]
    assert -np.log(4) - 0.7 < mutant["free_energy_change_low"] < -np.log(4) < mutant["free_energy_change_high"] < -0.7
    np.testing.assert_allclose(rare["lifetime"], [50, 200, 50], rtol=0.25)
    assert sum(line.startswith("In mutant") for line in result.findings()) == 2
    assert not any(line.startswith("In same") for line in result.findings())


def test_biased_runs_give_the_unbiased_basins_and_no_times(tmp_path):
    """The bias has removed the barriers and the difference between the wells altogether."""
    phi = np.random.default_rng(6).normal(0, 0.3, 40_000).cumsum() % (2 * np.pi) - np.pi
    grid = np.linspace(-np.pi, np.pi, 2001)

    def energy(phi):
        return 4 * np.cos(2 * phi) + 1.5 * np.sin(phi)

    exact = np.exp(-energy(grid[grid > 0])).sum() / np.exp(-energy(grid)).sum()
    result = sw.landscape(phi, weights=-energy(phi), log_weights=True, sample=300)
    rare = result.states.iloc[1]
    assert len(result.states) == 2 and rare["population_low"] < exact < rare["population_high"] < 1.5 * exact
    assert result.substates["population"] @ result.substates["in_S2"] == pytest.approx(exact, rel=0.25)
    assert result.passages["time"].isna().all() and result.states["lifetime"].isna().all()
    assert result.timescales is None and "lifetime" not in result.substates
    sw.save(result, tmp_path / "out")
    assert sw.load(tmp_path / "out").findings() == result.findings()
    with pytest.raises(sw.SaddlewayError, match=r"(?i)bias|weight"):
        sw.synthesize(result, 10)
    assert len(sw.landscape(phi, sample=300).states) == 1
