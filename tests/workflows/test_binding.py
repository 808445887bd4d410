"""A planted complex: the pocket is bound-like in one state, and pressed on the partner in another."""

import numpy as np
import pytest
from molecules import SEQUENCE, residues, tumble, universe, wobble, write
from scipy.ndimage import uniform_filter1d

import saddleway as sw
from saddleway.features.interface import InterfaceScore

CHAIN = residues(24, chain="B", atoms={"CA": (0, 0, 0)})
PARTNER = residues(9, names=SEQUENCE[::-2], origin=(12.5, 0, 2), atoms={"CA": (0, 0, 0)})
BOUND, THEIRS = universe(CHAIN).atoms.positions, universe(PARTNER).atoms.positions


def planted(folder, pocket_shifts):
    """Three states in a row, 0 ⇄ 1 ⇄ 2. Each moves the pocket towards the partner, and bends the tail its own way."""
    rng, u = np.random.default_rng(0), universe(CHAIN)
    states = np.repeat(np.where(np.arange(120) % 2, 1, rng.choice([0, 2], 120)), rng.geometric(1 / 80, 120))
    shapes = np.array([BOUND] * 3)
    shapes[:, [0, 7], 0] += np.array(pocket_shifts)[:, None]
    shapes[:, 18:, 0] += np.outer([0.5, 0, -0.5], np.arange(1, 7))
    xyz = uniform_filter1d(shapes[states], 5, axis=0) + wobble(u, len(states), size=0.2, memory=0.5) - BOUND
    landscape = sw.landscape(write(folder / "run.dcd", u, xyz), topology=write(folder / "top.pdb", u), modes=6)
    names = [f"S{np.bincount(landscape.state_labels[states == state]).argmax() + 1}" for state in range(3)]
    return sw.binding(landscape, write(folder / "complex.pdb", universe(PARTNER + CHAIN)), synthetic=300), names


def test_the_bound_like_state_wins_though_another_makes_more_contacts(tmp_path):
    result, (pressed, middle, bound) = planted(tmp_path, [1.3, -0.8, 0])
    table, best = result.binding.states.set_index("state"), result.binding.best
    assert table.index[0] == bound and table["mean_contacts"].idxmax() == pressed
    assert table["below_best"].tolist() == [False, True, True] and table["synthetic_score"].idxmax() == bound
    assert table["path"][pressed] == f"{pressed} > {middle} > {bound}"
    assert set(best["state"]) == {bound} and best["real"].tolist() == [True] * 10 + [False] * 10
    assert f"Of the states, {bound} fits best" in " ".join(result.findings())
    sw.save(result, tmp_path / "out")
    assert sw.load(tmp_path / "out").binding.states.equals(result.binding.states)
    assert (tmp_path / "out/binding_states.csv").exists()


def test_states_that_differ_only_in_a_tail_are_not_told_apart(tmp_path):
    result, _ = planted(tmp_path, [0, 0, 0])
    assert len(result.binding.states) == 3
    assert "No state is shown to fit better than another" in " ".join(result.findings())


def test_neither_a_tail_nor_a_near_clash_raises_the_score():
    score, frames = InterfaceScore(BOUND, THEIRS, 7.3, 5.5), np.array([BOUND] * 3)
    frames[1, -1] = THEIRS[-1] + [6, 0, 0]
    frames[2, -1] = THEIRS[-1] + [0, 0, 4.1]
    overlaps = np.maximum(5.5 - np.linalg.norm(frames[:, -1, None] - THEIRS, axis=2), 0)
    assert overlaps[2].any()
    assert score(tumble(frames)) == pytest.approx(np.exp(-np.square(overlaps).sum(axis=1) / 2), abs=1e-3)
