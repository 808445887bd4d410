import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.distances import distance_array

import saddleway as sw
from saddleway import io
from saddleway.features.ligand import CONTACTS, GAP, PLACE
from saddleway.workflows import model_systems as model

LIGAND = "resname LIG"


def universes(tmp_path, molecule, runs, cell):
    io.write_pdb(tmp_path / "top.pdb", molecule, runs[0][:1])
    return [
        MDAnalysis.Universe(tmp_path / "top.pdb").load_new(np.float32(xyz), dimensions=cell, dt=10.0) for xyz in runs
    ]


def exits(places):
    """The first and last frame and the tunnel of each exit, by the model's own geometry."""
    distances, found, left = np.linalg.norm(places, axis=1), [], None
    for frame, distance in enumerate(distances):
        if distance < 1.5:
            left = frame
        elif distance > 23 and left is not None:
            inside = places[left:frame][distances[left:frame] < model.RADIUS]
            found.append((left, frame, int(np.sum(inside[:, 1] - inside[:, 0]) > 0)))
            left = None
    return found


@pytest.fixture(scope="module")
def long_run():
    return model.two_tunnels(20_000, seed=5, box=42, tumbling=0.3)


@pytest.fixture(scope="module")
def both_ways(long_run, tmp_path_factory):
    (molecule, xyz), _ = long_run
    runs = universes(tmp_path_factory.mktemp("tunnels"), molecule, [xyz], [42, 42, 42, 90, 90, 90])
    return runs, sw.pathways(runs, ligand=LIGAND)


def test_each_exit_gets_its_tunnel_and_the_pocket_is_an_intermediate_site(long_run, both_ways):
    (_, places), (_, result) = long_run, both_ways
    events, truth = result.events.query("direction == 'unbinding'"), exits(places)
    assert abs(len(events) - len(truth)) <= 1
    tunnels = [min(truth, key=lambda own: abs(own[0] - start))[2] for start in events["start"]]
    assert set(result.routes["route"]) == {0, 1}
    assert np.mean(events["route"] == tunnels) >= 0.9
    (pocket,) = result.intermediates.query("kind == 'resting'")["state"]
    assert np.median(places[result.state_rows(pocket)], axis=0) == pytest.approx([7.5, 0, 0], abs=0.5)


def test_k_off_and_the_free_energy_agree_with_a_count_in_the_models_own_frame(long_run, both_ways):
    distances, table = np.linalg.norm(long_run[1], axis=1), both_ways[1].affinity.set_index("quantity")
    marked = np.flatnonzero((distances < 1.5) | (distances > 23))
    bound = np.diff(marked)[distances[marked[:-1]] < 1.5].sum()
    assert table.loc["k_off", "value"] == pytest.approx(len(exits(long_run[1])) / (bound * 10e-12), rel=0.1)
    energy = -np.log(bound / (marked[-1] - bound) * 42**3 / 1660.54)
    assert table.loc["standard_free_energy", "value"] == pytest.approx(energy, abs=0.15)
    assert table.loc["concentration", "value"] == pytest.approx(1660.54 / 42**3, rel=1e-3)
    assert table.loc["k_off", "value"] * table.loc["residence_time", "value"] == pytest.approx(1e12)


def test_contacts_and_place_are_by_minimum_image_in_the_receptors_frame(long_run, both_ways):
    ((_, xyz), places), (_, result) = long_run, both_ways
    points, residues = result.frames.points, result.frames.featurizer.residues
    for frame in range(0, len(xyz), 300):
        gaps = distance_array(xyz[frame, :-3], xyz[frame, -3:], box=[42, 42, 42, 90, 90, 90]).min(axis=1)
        assert points[frame, GAP] == pytest.approx(min(gaps.min(), 11.8), abs=1e-3)
        assert (points[frame, CONTACTS] == (gaps[residues] < 7.3)).all()
    near = np.flatnonzero(np.linalg.norm(places, axis=1) < 15)[::50]
    ours, true = points[near, PLACE], places[near]
    assert np.linalg.norm(ours - ours[0], axis=1) == pytest.approx(np.linalg.norm(true - true[0], axis=1), abs=0.5)


def test_a_saved_result_assigns_and_exports(both_ways, tmp_path):
    runs, result = both_ways
    sw.save(result, tmp_path / "result")
    result = sw.load(tmp_path / "result")
    assigned, known = sw.assign(result, runs, stop=3000), sw.export.frame_table(result)["state"][:3000]
    assert np.mean(assigned["state"] == known) > 0.9
    assert assigned["novel"].mean() < 0.02
    sw.export.trajectory(result, result.route_rows(1, "unbinding"), tmp_path / "route.xtc", inputs=runs)
    assert "LIG" in (tmp_path / "route.pdb").read_text()


@pytest.mark.parametrize(("counts", "n_routes"), [((5, 4), 2), ((12, 0), 1)])
def test_a_few_one_way_runs_give_their_routes_and_no_reverse_rate(counts, n_routes, tmp_path):
    """Each run is pulled from the site along a tunnel, and then slides over the surface in a direction of its own."""
    (molecule, xyz), _ = model.two_tunnels(1, seed=0, box=1000, tumbling=0)
    rng, tunnels, runs = np.random.default_rng(0), np.repeat([0, 1], counts), []
    receptor, shape = xyz[0, :-3] - xyz[0, :-3].mean(axis=0), xyz[0, -3:] - xyz[0, -3:].mean(axis=0)
    for tunnel in tunnels:
        pulled = np.r_[np.zeros(20), np.linspace(0, 30, 100)][:, None]
        place = (
            pulled * np.eye(3)[tunnel]
            + (pulled - 12).clip(0) * rng.normal(0, 0.3, 3) * (np.arange(3) != tunnel)
            + rng.normal(0, 0.4, (120, 3))
        )
        runs.append(
            np.concatenate([receptor + rng.normal(0, 0.25, (120, *receptor.shape)), place[:, None] + shape], axis=1)
        )
    result = sw.pathways(universes(tmp_path, molecule, runs, None), ligand=LIGAND, names=("in", "out"))
    assert result.events["from"].tolist() == ["in"] * len(tunnels)
    assert result.events["route"].tolist() == tunnels.tolist()
    assert len(result.routes) == n_routes
    assert result.rates.set_index("from")["rate"].isna().to_dict() == {"in": False, "out": True}
    assert result.affinity["quantity"].tolist() == ["residence_time", "k_off"]
    assert any("under any force" in line for line in result.findings())


def test_selections_that_are_no_one_ligand_are_refused(both_ways):
    runs = both_ways[0]
    for options, message in [
        ({"ligand": "resname XYZ"}, "matches no atom"),
        ({"ligand": "protein or resname LIG"}, "atoms for the receptor"),
        ({"ligand": "resid 1 or resname LIG"}, "separate molecules"),
        ({"ligand": LIGAND, "stop": 5}, "never leaves"),
        ({"ligand": LIGAND, "states": ("x0<0", "x0>1")}, "Leave out --from"),
    ]:
        with pytest.raises(sw.SaddlewayError, match=message):
            sw.pathways(runs, **{"stop": 50} | options)
    with pytest.raises(sw.SaddlewayError, match="needs atoms"):
        sw.pathways(np.zeros((100, 2)), ligand=LIGAND)
