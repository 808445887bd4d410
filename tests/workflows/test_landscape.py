from pathlib import Path

import mdtraj
import numpy as np
import planted
import pytest
from molecules import SEQUENCE, residues, tumble, universe, wobble, write
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from sklearn.metrics import adjusted_rand_score

import saddleway as sw
from saddleway import SaddlewayError, io

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CENTRES = [[0, 0, 0], [12, 0, 0], [0, 12, 0]]


@pytest.fixture(scope="module")
def real():
    example = sw.example("ubiquitin")
    return io.open_runs(example["runs"], "representative", topology=example["topology"]).take(np.arange(8000))


def test_wells_get_their_populations_lifetimes_rates_and_energies():
    x, wells = planted.hopping(80_000, CENTRES, stay=200)
    result = sw.landscape(x, dt=2, energy=10.0 * wells + np.random.default_rng(0).normal(size=len(x)), sample=3000)
    assert adjusted_rand_score(wells, result.labels) > 0.99
    assert ((result.substates["low"] < 1 / 3) & (result.substates["high"] > 1 / 3)).all()
    assert result.substates["lifetime"].tolist() == pytest.approx([400] * 3, rel=0.2)
    assert result.dynamics.transitions["rate"].tolist() == pytest.approx([1 / 800] * 6, rel=0.3)
    assert result.dynamics.transitions["first_passage"].tolist() == pytest.approx([800] * 6, rel=0.3)
    ours, _, _, shifted = result.coherence["variance_explained"]
    assert ours > 0.95 > 0.05 > shifted
    made = sw.synthesize(result, 5000, runs=30).coordinates(3)
    assert np.mean(cdist(made, CENTRES).min(axis=1) < 4) > 0.98


def test_groups_that_never_exchange_are_named_and_synthetic_runs_stay_in_them():
    runs = [planted.hopping(6000, np.add(CENTRES[:2], [0, 0, height]), seed=height)[0] for height in (0, 15)]
    result = sw.landscape(runs, sample=2000)
    assert sorted(result.substates["group"]) == [0, 0, 1, 1]
    assert any("No run passes between 2 groups" in line for line in result.warnings)
    upper = int(result.labels[-1])
    assert sw.synthesize(result, 20_000, substate=upper).coordinates()[:, 2].min() > 7
    with pytest.raises(SaddlewayError, match="no run goes from one end state to the other"):
        sw.pathways(result, states=(int(result.labels[0]), upper))


def test_ubiquitins_evidence(ubiquitin, real):
    frames = mdtraj.Trajectory(real / 10, None)
    frames.superpose(mdtraj.Trajectory(ubiquitin.space.mean_structure[None] / 10, None))
    x = 10 * frames.xyz.reshape(8000, -1).astype(float)
    variances = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    assert ubiquitin.variance_covered == pytest.approx(variances[:30].sum() / variances.sum(), abs=1e-3)
    np.testing.assert_allclose(ubiquitin.residues["rmsf"], np.sqrt(x.var(axis=0).reshape(76, 3).sum(axis=1)), atol=0.01)
    assert abs(ubiquitin.modes["kurtosis"]).sum() > 2 * abs(ubiquitin.modes["pca_kurtosis"]).sum()
    select = next(line for line in ubiquitin.warnings if line.startswith("Floppy")).split('"')[1]
    trimmed = sw.landscape(**sw.example("ubiquitin") | {"energy": None}, select=select, step=4)
    assert 69 <= len(trimmed.residues) <= 72
    assert not any("Floppy" in line for line in trimmed.warnings)
    errors = ubiquitin.dynamics.check.errors()
    assert errors["autocorrelation"] < 0.06 and errors["spread"] == pytest.approx(1, abs=0.05)


def test_another_level_keeps_the_modes(ubiquitin):
    coarse = sw.landscape(ubiquitin, level=ubiquitin.level + 2)
    assert coarse.space is ubiquitin.space
    assert len(coarse.substates) == ubiquitin.hierarchy.sizes[ubiquitin.level + 2] == coarse.coherence["clusters"][0]
    np.testing.assert_array_equal(coarse.labels, ubiquitin.ownership(coarse.level).argmax(axis=1))
    with pytest.raises(SaddlewayError, match="no level 40"):
        sw.landscape(ubiquitin, level=40)


def test_threads_change_nothing_and_rigid_motion_only_rounding(ubiquitin, real):
    alone = sw.landscape(**sw.example("ubiquitin"), threads=1)
    np.testing.assert_array_equal(alone.coordinates, ubiquitin.coordinates)
    np.testing.assert_array_equal(alone.labels, ubiquitin.labels)
    moved = sw.landscape(np.split(tumble(real), 2))
    np.testing.assert_allclose(moved.coordinates[:, :5], ubiquitin.coordinates[:, :5], atol=0.02)
    assert np.mean(moved.labels == ubiquitin.labels) > 0.99


def test_exported_runs_are_bounded_sane_and_repeatable(ubiquitin, real, tmp_path):
    synthesis = sw.synthesize(ubiquitin, 5000, runs=3, seed=4)
    synthesis.save(tmp_path / "out")
    made = 10 * mdtraj.load(sorted((tmp_path / "out").glob("run*.xtc")), top=tmp_path / "out/topology.pdb").xyz
    np.testing.assert_allclose(
        made[5000:10_000], sw.synthesize(ubiquitin, 5000, runs=3, seed=4).coordinates(1), atol=0.011
    )
    bonds = [np.linalg.norm(np.diff(xyz, axis=1), axis=2) for xyz in (real, made)]
    assert abs(bonds[1] - bonds[0].mean(axis=0)).max() < 0.3
    assert np.median(abs(ubiquitin.space.project(made) - np.concatenate(synthesis.modes()))) < 0.03
    assert (
        np.sqrt(np.square(made - ubiquitin.space.mean_structure).sum(axis=2).mean(axis=1)).max()
        < 2 * ubiquitin.rmsd.max()
    )
    np.testing.assert_allclose(
        sw.synthesize(ubiquitin, 1, frame=(1, 7)).modes()[0, 0], ubiquitin.coordinates[4007], atol=1e-3
    )


def test_the_papers_recipe_takes_nearest_centres_and_its_divergence_leaves_nothing(tmp_path):
    result = sw.landscape(**sw.example("ubiquitin") | {"energy": None}, recipe="paper")
    assert (
        result.levels["within_reach"][result.level]
        >= 0.997
        > result.levels["within_reach"][result.level + 1 :].to_numpy().max(initial=0)
    )
    centres = result.coordinates[result.substates["row"]]
    assert np.mean(result.labels == cdist(result.coordinates, centres).argmin(axis=1)) > 0.9999
    fine = sw.landscape(result, level=3)
    with pytest.raises(SaddlewayError, match="diverged"):
        sw.synthesize(fine, 100_000, runs=2, recipe="paper").save(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_assigning_repeats_the_labels_and_flags_an_unfolded_chain(ubiquitin, real):
    table = sw.assign(ubiquitin, np.r_[real[:500], real[:5] * np.float32(1.3)])
    np.testing.assert_array_equal(table["substate"][:500], ubiquitin.labels[:500])
    assert table["novel"].tolist() == [False] * 500 + [True] * 5


def test_binding_counts_equal_a_direct_calculation_with_residues_missing(peptide, tmp_path):
    u, top, xyz = peptide
    landscape = sw.landscape(write(tmp_path / "run.dcd", u, xyz), topology=top, modes=8)
    bound = residues(chain="B", first=101)
    parts = residues(9, names=SEQUENCE[::-2], origin=(10.5, 0, 2)) + bound[1:5] + bound[6:]
    complex_ = universe(parts)
    complex_.atoms.positions = tumble(complex_.atoms.positions[None])[0]
    result = sw.binding(landscape, write(tmp_path / "complex.pdb", complex_), synthetic=500, clash=4.5)
    partner, target = np.split(complex_.select_atoms("name CA").positions.round(3), [9])
    present, expected = np.r_[1:5, 6:12], []
    for frame in xyz[:, 1::5]:
        frame = frame - frame[present].mean(axis=0)
        posed = Rotation.align_vectors(target - target.mean(axis=0), frame[present])[0].apply(frame) + target.mean(
            axis=0
        )
        distances = cdist(posed, partner)
        expected.append([np.sum((distances < 7.3) & (distances >= 4.5)), np.sum(distances < 4.5)])
    conformers = result.binding.conformers
    np.testing.assert_array_equal(np.column_stack([conformers["contacts"], conformers["clashes"]])[:200], expected)
    assert len(conformers) == 700 and conformers["clashes"].any()
    assert not result.binding.best["clashes"].any()
    assert result.binding.ranking["conformers"].sum() == 200
    with pytest.raises(SaddlewayError, match="No chain of the structure is the simulated molecule"):
        sw.binding(
            landscape,
            write(tmp_path / "other.pdb", universe(residues(names=["PRO"]) + residues(chain="B", names=["CYS"]))),
        )


def test_structures_project_to_their_own_coordinates_even_with_residues_missing(ubiquitin, real, tmp_path):
    io.write_pdb(tmp_path / "whole.pdb", ubiquitin.reading.molecule, tumble(real[::800]))
    lines = (tmp_path / "whole.pdb").read_text().splitlines()
    (tmp_path / "part.pdb").write_text(
        "\n".join(line for line in lines if line[22:26].strip() not in ("1", "30", "31"))
    )
    projected = sw.project(ubiquitin, tmp_path / "whole.pdb", tmp_path / "part.pdb").projected
    np.testing.assert_allclose(projected["w1"][:10], ubiquitin.coordinates[::800, 0], atol=0.01)
    np.testing.assert_allclose(projected["w1"][10:], ubiquitin.coordinates[::800, 0], atol=0.25)


def test_dihedrals_see_a_flip_of_the_backbone(peptide, tmp_path):
    u, top, _ = peptide
    xyz, flipped = wobble(u, 2000, size=0.05), np.arange(2000) // 250 % 2 == 1
    pivot, axis = u.atoms.positions[31], u.atoms.positions[34] - u.atoms.positions[31]
    xyz[flipped, 35:] = (xyz[flipped, 35:] - pivot) @ Rotation.from_rotvec(
        2 * axis / np.linalg.norm(axis)
    ).as_matrix() + pivot
    result = sw.landscape(
        write(tmp_path / "run.dcd", u, xyz), topology=top, features="dihedrals", modes=3, ordered=True
    )
    assert abs(np.corrcoef(result.coordinates[:, 0], flipped)[0, 1]) > 0.99


def test_openmm_energies_equal_a_direct_sum_over_pairs(tmp_path):
    openmm = pytest.importorskip("openmm")
    from openmm import app

    source = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(source.topology, source.positions)
    model.delete([residue for residue in model.topology.residues() if residue.name in ("HOH", "Cl", "CL")])
    with (tmp_path / "top.pdb").open("w") as file:
        app.PDBFile.writeFile(model.topology, model.positions, file)
    start = np.array(model.positions.value_in_unit(openmm.unit.angstrom))
    xyz = start + np.random.default_rng(0).normal(0, 0.02, (30, *start.shape))
    result = sw.landscape(xyz, topology=tmp_path / "top.pdb", energy="openmm", modes=3)
    system = app.ForceField("amber14-all.xml").createSystem(model.topology)
    force = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    q, sigma, epsilon = np.array(
        [[value._value for value in force.getParticleParameters(k)] for k in range(len(start))]
    ).T
    pairs = np.array([np.outer(q, q), np.add.outer(sigma, sigma) / 2, np.sqrt(np.outer(epsilon, epsilon))])
    for k in range(force.getNumExceptions()):
        i, j, *values = force.getExceptionParameters(k)
        pairs[:, i, j] = pairs[:, j, i] = [value._value for value in values]
    upper = np.triu_indices(len(start), 1)
    (qq, sigma, epsilon), r = pairs[:, *upper], cdist(xyz[3], xyz[3])[upper] / 10
    assert result.energy[3] == pytest.approx(
        np.sum(138.935458 * qq / r + 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6)), abs=1
    )


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (np.ones((50, 4)), {}, "three different frames|Nothing moves"),
        (np.ones((50, 6), bool), {}, "for contact maps use pathways"),
        (np.zeros((5, 50_001), "f4"), {}, "up to 50,000"),
        (np.ones((50, 4)), {"modes": 500}, "from 1 to 100"),
        (np.full((50, 4), np.nan), {}, "frame 0: a value is NaN"),
    ],
)
def test_unusable_input_and_limits_are_refused(runs, options, message):
    with pytest.raises(SaddlewayError, match=message):
        sw.landscape(runs, **options)
