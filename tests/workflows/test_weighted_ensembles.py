import numpy as np
import pytest
from weighted_ensemble import recycled_walkers, simulate

import saddleway as sw

N_ITERATIONS, START, STEPS = 160, 41, 8


@pytest.fixture(scope="module")
def west(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("westpa") / "west.h5", N_ITERATIONS)


def main_share(walkers):
    """The larger share of the weight, by the side of the obstacle on which each walker last passed it."""
    sides = [xy[np.flatnonzero(xy[:, 0] < 0)[-1], 1] > 0 for _, xy in walkers]
    upper = np.average(sides, weights=[weight for weight, _ in walkers])
    return max(upper, 1 - upper)


def test_flux_and_routes_are_those_of_the_recycled_walkers(west, tmp_path):
    sw.save(sw.pathways(west, start=START, dt="2ps"), tmp_path / "out")
    result, walkers = sw.load(tmp_path / "out"), recycled_walkers(west, START)
    weights, (there, back) = [weight for weight, _ in walkers], result.rates.to_dict("records")
    assert sorted(result.events["weight"]) == sorted(weights) and np.isnan(back["rate"])
    assert there["rate"] == pytest.approx(sum(weights) / ((N_ITERATIONS - START + 1) * STEPS * 2)) == there["flux"]
    assert len(result.routes) == 2 and result.routes["share"][0] == pytest.approx(main_share(walkers), abs=0.02)
    assert "biased" not in " ".join([*result.findings(), *result.warnings])
    longest = result.events["crossing_time"].idxmax()
    path = result.frames.points[result.event_rows([longest])]
    assert any(np.array_equal(path, xy[-len(path) :].astype(np.float32)) for _, xy in walkers)


def test_rules_count_a_passage_once_and_recycling_never(west):
    result = sw.pathways(west, states=("pcoord<-0.8", "pcoord>0.8"))
    paths = [result.frames.points[result.event_rows([event]), 0] for event in range(len(result.events))]
    assert all(abs(np.diff(x)).max() < 0.7 and x[0] * x[-1] < -0.64 and (abs(x[1:-1]) <= 0.8).all() for x in paths)
    recycled = sum(weight for weight, _ in recycled_walkers(west)) / (N_ITERATIONS * STEPS)
    assert recycled <= result.rates["flux"][0] < 1.1 * recycled


def test_traced_paths_are_all_kept_and_their_copies_narrow_no_interval(west):
    walkers = recycled_walkers(west, START)
    walkers = [(weight, xy[np.flatnonzero(xy[:, 0] < -0.8)[-1] :]) for weight, xy in walkers]
    weights, paths = map(list, zip(*walkers, strict=True))
    states = ("x0<-0.8", "x0>0.8")
    once, thrice = (sw.pathways(paths * n, weights=weights * n, states=states, ordered=True) for n in (1, 3))
    assert len(thrice.events) == 3 * len(once.events) == 3 * len(paths)
    assert thrice.routes["share"][0] == pytest.approx(main_share(walkers), abs=0.02)
    widths = [(result.routes["high"] - result.routes["low"])[0] for result in (once, thrice)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)
