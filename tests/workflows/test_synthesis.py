"""Synthetic runs and transition paths, measured as a user would and compared with exact kinetics."""

import json

import chains
import mdtraj
import molecules
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import saddleway as sw
from saddleway import SaddlewayError
from saddleway.synthesis import GeneratorFit
from saddleway.workflows.substate_models import at_level

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RATES = [[0, 0.004, 0], [0.01, 0, 0.005], [0, 0.02, 0]]
CENTRES = [[0, 0], [9, 0], [9, 9]]
FLIPS = [[0, 0.005], [0.02, 0]]


def jump_rates(runs):
    """From the state of each frame, or −1 between states."""
    n, runs = max(map(max, runs)) + 1, [run[run >= 0] for run in runs]
    counts = sum(np.bincount(run[:-1] * n + run[1:], minlength=n * n) for run in runs).reshape(n, n)
    return (counts - np.diag(np.diag(counts))) / counts.sum(axis=1, keepdims=True)


def made(result, n_frames=30_000, runs=4, **options):
    synthesis = sw.synthesize(result, n_frames, runs=runs, **options)
    return [synthesis.coordinates(run) for run in range(runs)]


def nearest_wells(runs):
    distances = [cdist(run, CENTRES) for run in runs]
    return [np.where(own.min(axis=1) < 3, own.argmin(axis=1), -1) for own in distances]


@pytest.fixture(scope="module")
def wells():
    rng = np.random.default_rng(0)
    return sw.landscape(chains.in_wells(chains.jumps(RATES, 20, 5000, rng), CENTRES, rng), sample=1000)


def test_runs_have_the_planted_rates_and_the_check_says_so(wells):
    np.testing.assert_allclose(jump_rates(nearest_wells(made(wells))), RATES, rtol=0.3, atol=2e-4)
    assert wells.dynamics.check.kinetics.passed
    assert any(line.startswith("Synthetic runs reproduce the real kinetics.") for line in wells.findings())
    assert set(wells.synthetic_kinetics["quantity"]) == {"population", "timescale", "passage time"}


@pytest.mark.parametrize("fault", ["too fast", "stuck", "blurred"])
def test_the_check_fails_a_generator_with_the_wrong_kinetics(wells, fault, command, tmp_path):
    generator, switching = wells.generator, wells.generator.switching
    if fault == "blurred":  # the chain is right, and only the frames are wrong
        generator = generator.replace(roots=6 * generator.roots)
    else:
        crossing = np.not_equal.outer(*[wells.metastable.model.cell_states] * 2)
        joint = switching.markov.joint * np.where(crossing, 4 if fault == "too fast" else 0, 1)
        generator = generator.replace(switching=switching.replace(markov=switching.markov.replace(joint=joint)))
    faulty = at_level(wells, wells.level, generator)
    assert faulty.dynamics.check.kinetics.passed is False
    faulty.save(tmp_path / "faulty.npz")
    _, _, err = command("synthesize", tmp_path / "faulty.npz", "-n", 5, "-o", tmp_path / "out")
    assert "warning: Synthetic runs do not reproduce the real kinetics" in err


def test_short_runs_far_from_equilibrium_give_the_true_rates():
    rng = np.random.default_rng(1)
    states = chains.jumps(FLIPS, 600, 60, rng, start=1)
    result = sw.landscape(chains.in_wells(states, CENTRES[:2], rng), sample=1000)
    np.testing.assert_allclose(jump_rates(nearest_wells(made(result))), FLIPS, rtol=0.3)


def test_a_passage_that_is_never_undone_is_generated_one_way_only():
    rng = np.random.default_rng(2)
    states = chains.jumps([[0, 0.004], [0, 0]], 60, 800, rng, start=0)
    result = sw.landscape(chains.in_wells(states, CENTRES[:2], rng), sample=1000)
    runs = made(result, 800, 200, source="S2")
    np.testing.assert_allclose(jump_rates(nearest_wells(runs)), jump_rates(states), rtol=0.25)
    assert len(sw.synthesize(result, runs=3, source="S2", target="S1")) == 3
    with pytest.raises(SaddlewayError, match=r"never go from S1 to S2.*They do go from S2 to S1"):
        sw.synthesize(result, source="S1", target="S2")


def test_without_a_kinetic_model_one_is_fitted_on_the_modes(wells):
    w, runs = wells.coordinates, wells.reading.runs
    run = GeneratorFit().fit(w, runs).run(w, 0, 120_000, np.random.default_rng(0))
    rates = jump_rates(nearest_wells([wells.space.modes.reconstruct(run)]))
    np.testing.assert_allclose(rates, RATES, rtol=0.3, atol=2e-4)


def test_angles_stay_in_their_range_and_wrap_without_crossing_the_circle():
    rng = np.random.default_rng(3)
    states = chains.jumps(FLIPS, 10, 5000, rng)
    angles = [18 * run % 360 for run in chains.in_wells(states, [[0, 5], [10, 5]], rng)]
    runs = made(sw.landscape(angles, sample=1000))
    first = np.concatenate(runs)[:, 0]
    assert 0 <= first.min() < 1 and 359 < first.max() <= 360
    assert np.mean(abs(np.sin(np.radians(first))) > 0.95) < 0.002
    sides = [(np.cos(np.radians(run[:, 0])) < 0).astype(int) for run in runs]
    np.testing.assert_allclose(jump_rates(sides), jump_rates(states), rtol=0.25)


def test_a_slow_column_outside_the_modes_is_generated_too():
    rng = np.random.default_rng(4)
    states = chains.jumps(FLIPS, 10, 4000, rng)
    runs = np.dstack([30 * chains.noise((10, 4000, 6), 2, rng), states + 0.1 * rng.normal(size=states.shape)])
    result = sw.landscape(list(runs), modes=3, sample=1000)
    assert abs(result.space.modes.vectors[-1]).max() < 0.02
    sides = [(run[:, -1] > 0.5).astype(int) for run in made(result)]
    np.testing.assert_allclose(jump_rates(sides), jump_rates(states), rtol=0.25)


@pytest.fixture(scope="module")
def flipping(tmp_path_factory):
    """A strand in which one peptide plane turns over between its two Cα atoms, which do not notice."""
    rng, folder = np.random.default_rng(5), tmp_path_factory.mktemp("flipping")
    atoms, heading = [np.zeros(3)], Rotation.identity()
    for length, bend, torsion in [(1.46, 58, -100), (1.52, 69, 130), (1.33, 64, 180)] * 6:
        heading *= Rotation.from_euler("ZX", [bend, torsion], degrees=True)
        atoms.append(atoms[-1] + heading.apply([length, 0, 0]))
    backbone = np.reshape(atoms[:-1], (6, 3, 3))
    u = molecules.universe(
        [("ALA", k + 1, "A", dict(zip(("N", "CA", "C"), own, strict=True))) for k, own in enumerate(backbone)]
    )
    states = chains.jumps(FLIPS, 1, 12_000, rng)[0]
    xyz, axis = np.tile(u.atoms.positions, (len(states), 1, 1)), backbone[3, 1] - backbone[2, 1]
    turn = Rotation.from_rotvec(np.pi * axis / np.linalg.norm(axis))
    xyz[states == 1, 8:10] = turn.apply(u.atoms.positions[8:10] - backbone[2, 1]) + backbone[2, 1]
    xyz += 0.03 * chains.noise((1, len(states), 54), 2, rng).reshape(xyz.shape)
    return molecules.write(folder / "top.pdb", u), xyz, states


@pytest.mark.parametrize("features", [None, "dihedrals"])
def test_a_torsion_flip_that_the_alpha_carbons_miss_is_in_the_files(flipping, features, tmp_path):
    topology, xyz, states = flipping
    sw.save(sw.landscape(xyz, topology=topology, features=features, sample=1000), tmp_path / "result")
    sw.synthesize(sw.load(tmp_path / "result"), 40_000).save(tmp_path / "out")
    run = mdtraj.load(tmp_path / "out/run0.xtc", top=tmp_path / "out/topology.pdb")
    psi, real_psi = (mdtraj.compute_psi(own)[1][:, 2] for own in (run, mdtraj.Trajectory(xyz / 10, run.top)))
    flipped = np.cos(psi - real_psi[states == 1][0]) > np.cos(psi - real_psi[states == 0][0])
    np.testing.assert_allclose(jump_rates([flipped.astype(int)]), jump_rates([states]), rtol=0.3)
    bonds = [np.linalg.norm(np.diff(own, axis=1), axis=2) for own in (xyz, 10 * run.xyz)]
    assert abs(bonds[1] - bonds[0].mean(axis=0)).max() < 0.3
    if features:
        pairs = np.load(tmp_path / "out/run0.npy").reshape(40_000, -1, 2)
        np.testing.assert_allclose(np.linalg.norm(pairs, axis=2), 1, atol=1e-4)


@pytest.fixture(scope="module")
def ring():
    """A walk round a ring with two deep wells. The upper way between them is three times as wide as the lower."""
    rng, n = np.random.default_rng(6), 24
    weights = np.where(np.arange(n) < n // 2, 3.0, 1.0)
    weights[[0, n // 2]] = 150
    neighbours = np.roll(np.eye(n), 1, axis=1) + np.roll(np.eye(n), -1, axis=1)
    rates = 0.4 * neighbours * np.minimum(1, weights / weights[:, None])
    angles = 2 * np.pi * np.arange(n) / n
    sites = 40 * np.column_stack([np.cos(angles), np.sin(angles)])
    runs = chains.in_wells(chains.jumps(rates, 60, 5000, rng), sites, rng, memory=0.3)
    return sw.landscape(runs, states=2, sample=1000), rates, weights / weights.sum(), sites


def test_transition_paths_have_the_exact_routes_and_durations(ring):
    result, rates, equilibrium, sites = ring
    chain, free = chains.transitions(rates), np.arange(24) % 12 > 0
    committor = np.eye(24)[12]
    committor[free] = np.linalg.solve(np.eye(22) - chain[np.ix_(free, free)], chain[free, 12])
    flux = equilibrium[0] * chain[0, [1, 23]] * committor[[1, 23]]
    duration = equilibrium @ (committor * (1 - committor)) / flux.sum() + 1

    bridges = sw.synthesize(result, runs=500, source="S1", target="S2")
    paths = [cdist(bridges.coordinates(run), sites).argmin(axis=1) for run in range(500)]
    assert np.mean([{path[0], path[-1]} == {0, 12} for path in paths]) > 0.97
    assert np.mean([6 in path and 18 not in path for path in paths]) == pytest.approx(flux[0] / flux.sum(), abs=0.08)
    assert np.mean([np.sum(path % 12 > 0) + 1 for path in paths]) == pytest.approx(duration, rel=0.2)
    assert np.mean(abs((np.concatenate([np.diff(path) for path in paths]) + 12) % 24 - 12) > 1) < 0.01
    assert [len(own) for own in bridges.modes()] == list(map(len, paths))


def test_the_command_writes_paths_and_counts_the_real_ones(ring, command, tmp_path):
    result, _, _, sites = ring
    result.save(saved := tmp_path / "ring.npz")
    status, out, err = command(
        "synthesize", saved, "--from", "S1", "--to", "s2", "--runs", 70, "-o", tmp_path / "out", "--json"
    )
    real = [
        cdist(run, sites).argmin(axis=1)
        for run in result.reading.runs.split(result.space.modes.reconstruct(result.coordinates))
    ]
    passages = sum(np.count_nonzero(np.diff(run[run % 12 == 0])) for run in real)
    summary = json.loads(out)["transition_paths"]
    assert status == 0 and "70 transition paths from S1 to S2" in err
    assert summary["real_forward"] + summary["real_backward"] == pytest.approx(passages, rel=0.03)
    lengths = [len(np.load(path)) for path in sorted((tmp_path / "out").glob("run*.npy"))]
    assert lengths == pd.read_csv(tmp_path / "out/starts.csv")["frames"].tolist()
    ends = [tmp_path / "out/from.npy", tmp_path / "out/to.npy"]
    assert len(sw.pathways(sorted((tmp_path / "out").glob("run*.npy")), states=ends).events) == 70


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the length"),
        ({"target": "S2"}, "--to needs --from"),
        ({"source": "S1", "target": "S1"}, "two different states"),
        ({"source": "S1", "target": "S9"}, "no state S9"),
        ({"source": "S1", "target": "S2", "n_frames": 5}, "Leave out -n"),
        ({"source": "S1", "target": "S2", "recipe": "paper"}, "no transition paths"),
        ({"source": "S1", "substate": 0, "n_frames": 5}, "only one of"),
    ],
)
def test_requests_that_make_no_sense_are_refused(wells, options, message):
    with pytest.raises(SaddlewayError, match=message):
        sw.synthesize(wells, **options)


def test_states_that_no_run_connects_have_no_paths():
    rng = np.random.default_rng(7)
    result = sw.landscape(chains.in_wells(np.repeat([[0], [1]], 3000, axis=1), CENTRES, rng), sample=1000)
    with pytest.raises(SaddlewayError, match="never go from S1 to S2, directly or through other states"):
        sw.synthesize(result, source="S1", target="S2")
