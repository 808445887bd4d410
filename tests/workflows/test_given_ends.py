import MDAnalysis
import molecules
import numpy as np
import pytest
from MDAnalysis.analysis.rms import rmsd
from MDAnalysis.lib.distances import calc_bonds, calc_dihedrals

import saddleway as sw
from saddleway import io
from saddleway.paths.structures import between_structures
from saddleway.results import Frames
from saddleway.runs import Runs
from saddleway.workflows.quantities import Quantities
from saddleway.workflows.rules import frames_by_rule


@pytest.fixture(scope="module")
def hinges(tmp_path_factory):
    return sw.example("hinges", tmp_path_factory.mktemp("hinges") / "data")


@pytest.fixture(scope="module")
def opening(hinges):
    return sw.pathways(**hinges)


def test_two_structures_give_both_routes_under_their_own_names(opening):
    assert opening.names == ("closed", "open")
    assert set(opening.events["direction"]) == set(opening.directions) == {"closed to open", "open to closed"}
    assert opening.states["state"][:2].tolist() == ["closed", "open"]
    assert set(opening.routes["route"]) == {0, 1}
    assert "folding" not in str(opening.summary()).lower()


def test_a_structure_is_matched_by_sequence(hinges, opening, tmp_path):
    crystal = MDAnalysis.Universe(hinges["states"][1])
    crystal.residues.resids += 100
    crystal.atoms[2:].write(tmp_path / "crystal.pdb")
    result = sw.pathways(**hinges | {"states": (hinges["states"][0], tmp_path / "crystal.pdb")})
    assert result.events[["run", "route"]].equals(opening.events[["run", "route"]])


def test_names_stay_text_and_a_file_in_a_rule_is_an_input(hinges, opening, tmp_path):
    closed, opened = hinges["states"]
    names = "=1+<b>$x^$", "../up; rm"
    result = sw.pathways(**hinges | {"states": (f"rmsd({closed})<0.8", opened)}, names=names)
    assert abs(len(result.events) - len(opening.events)) <= 2
    sw.save(result, tmp_path / "result")
    assert "<b>$x" not in (tmp_path / "result" / "report.html").read_text("utf-8")
    assert ",=1+" not in (tmp_path / "result" / "events.csv").read_text("utf-8")
    sw.figures.flux(result).figure.savefig(tmp_path / "flux.png")
    sw.export.representatives(result, tmp_path / "typical")
    assert (tmp_path / "typical" / "___up__rm.pdb").exists()
    assert "rm\n" not in (tmp_path / "typical" / "view.pml").read_text().replace("_rm", "")
    with pytest.raises(sw.SaddlewayError, match="input"):
        sw.export.trajectory(sw.load(tmp_path / "result"), [0], closed, force=True)


def test_metastable_states_serve_without_a_landscape(hinges, opening):
    result = sw.pathways(**hinges | {"states": ("S2", "S1")})
    assert result.names == ("S2", "S1")
    assert abs(len(result.events) - len(opening.events)) <= 4


def test_end_states_that_cannot_serve_are_refused(hinges, tmp_path):
    closed, opened = hinges["states"]
    short = hinges | {"runs": hinges["runs"][0], "stop": 60, "ordered": True}
    for change, message in [
        ({}, "No run reaches open.pdb"),
        ({"states": (closed, closed)}, "the same structure"),
        ({"states": (closed, "opne.pdb")}, "a file that exists"),
        ({"states": (closed, f"rmsd({opened})<0.2")}, "runs from"),
        ({"states": (closed, "phi(5)<0")}, "has no phi, only tau"),
        ({"states": (closed, "distance(resid 1)<3")}, "semicolon"),
        ({"names": ("I1", "open")}, "--names needs"),
    ]:
        with pytest.raises(sw.SaddlewayError, match=message):
            sw.pathways(**short | change)


def test_every_driven_run_reaches_the_cores_wherever_it_stops():
    along = np.concatenate([np.linspace(0, stop, 100) for stop in (1.0, 0.8, 0.9)])
    ends = between_structures(np.hypot(np.column_stack([along, 1 - along]), 0.1), Runs.of([100] * 3))
    assert ends.paths.direction.tolist() == [0, 0, 0]


def test_quantities_agree_with_mdanalysis_also_on_atoms_that_are_not_analysed(tmp_path):
    u = molecules.universe(molecules.residues(6) + molecules.residues(6, "B", 7, (0, 25, 0)))
    top, xyz, cell = molecules.write(tmp_path / "top.pdb", u), molecules.wobble(u, 30), [60, 45, 40, 90, 90, 90]
    run = molecules.write(tmp_path / "run.trr", u, xyz, cell)
    dataset = io.open_runs(run, "heavy", topology=top, select="name CA")
    quantities = Quantities(dataset.reading, dataset, run, top)

    def atoms(select):
        return xyz[:, u.select_atoms(select).ix]

    phi = np.degrees(
        calc_dihedrals(*(atoms(f"resid {r} and name {n}")[:, 0] for r, n in [(2, "C"), (3, "N"), (3, "CA"), (3, "C")]))
    )
    assert quantities.torsion("phi", "3") == pytest.approx(phi, abs=0.01)
    apart = calc_bonds(atoms("resid 2 and name HA")[:, 0], atoms("resid 8-9").mean(axis=1), box=cell)
    assert quantities.distance("resid 2 and name HA", "resid 8-9") == pytest.approx(apart, abs=1e-3)
    reference = MDAnalysis.Universe(top).select_atoms("resid 1-4 and not name H*").positions
    expected = [rmsd(own, reference, superposition=True) for own in atoms("resid 1-4 and not name H*")]
    assert quantities.references([top], "resid 1-4")[1][:, 0] == pytest.approx(expected, abs=1e-3)

    low, high, far = *np.quantile(phi, [0.2, 0.8]), np.median(apart)
    rule = f"{low} < phi(3) < {high} and distance(resid 2 and name HA; resid 8-9)>{far}"
    members = frames_by_rule(Frames(dataset.reading, np.zeros((30, 1))), quantities, rule, "--from")
    assert members.tolist() == ((low < phi) & (phi < high) & (apart > far)).tolist()
