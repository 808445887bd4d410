"""Where to simulate next: the real frames from which new runs would tell most."""

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.kinetics.restarts import RestartChoice, Sensitivity, share_sensitivity, time_sensitivity
from saddleway.notices import wording
from saddleway.paths import ChannelSearch, EndStates
from saddleway.paths.committor import SOURCE, TARGET
from saddleway.results import Landscape, Pathways
from saddleway.table import made_from
from saddleway.workflows.metastable import lag_in_frames
from saddleway.workflows.route_search import Analysis, Recipe

MOST_RESTARTS = 10_000


def restarts(result: Landscape | Pathways, n_runs: int, *, length: int | str | None = None, seed: int = 0) -> DataFrame:
    """The frames from which `n_runs` new runs would most reduce the errors of a result.

    For a landscape those are the errors of its slowest times; for pathways, of the routes' shares.

    Parameters
    ----------
    length
        Of each new run, in analysed frames or as a time such as "5ns". By default, 25 lags of the kinetic model.
    seed
        Decides which frame of a cell is taken.

    Returns
    -------
    DataFrame
        A row for each run, the most useful first: the frame's `run`, `frame`, `file`, `file_frame`, `row`, `time` and
        `state` or `committor`; the `length` to simulate; `error_left`, the expected standard error after this run and
        those above it as a share of the present one; and the `reason`. Times are in `result.reading.time_unit`.
    """
    require(1 <= n_runs <= MOST_RESTARTS, f"--restarts must be from 1 to {MOST_RESTARTS:,}, not {n_runs}.")
    reading, choice = result.reading, RestartChoice(seed=seed)
    sensitivity = _of_times(result) if isinstance(result, Landscape) else _of_shares(result)
    n_frames = choice.run_lags * sensitivity.lag if length is None else lag_in_frames(length, reading, "--length")
    assert n_frames is not None
    require(
        n_frames > sensitivity.lag,
        f"--length {length} does not exceed the model's lag of {sensitivity.lag * reading.time_step:g} "
        f"{reading.time_unit}, so such runs would add nothing.",
    )
    rows, quantities, error_left = choice.choose(sensitivity, n_runs, n_frames)
    aims = [sensitivity.quantities[quantity] if quantity >= 0 else None for quantity in quantities]
    table = {"restart": np.arange(n_runs) + 1, **reading.origins(rows), "row": rows, "time": reading.times(rows)}
    if isinstance(result, Landscape):
        table["state"] = np.array(result.required_states().names)[result.state_labels[rows]]
        reason = wording("restarts").for_times
    else:
        table["committor"] = np.asarray(result.committor)[rows]
        reason = wording("restarts").for_shares
    reasons = [reason(result, row, aim) for row, aim in zip(rows, aims, strict=True)]
    plan = {"length": n_frames * reading.time_step, "error_left": error_left, "reason": reasons}
    return made_from(DataFrame(table | plan), result.inputs)


def _of_times(result: Landscape) -> Sensitivity:
    model = result.required_states().model
    require(
        model.has_times, "This landscape is of biased or reweighted runs, so it has no times for restarts to narrow."
    )
    return time_sensitivity(model.cells, result.reading.runs, model.lag, model.centres, model.cell_cores)


def _of_shares(result: Pathways) -> Sensitivity:
    """The committor's cells are not saved, so they are found again. Each takes the routes of its nodes."""
    require(
        result.committor is not None,
        "This result has no committor to choose restarts by: it has no end states, or it is from --recipe paper or "
        "from Saddleway 0.1. Run pathways on the runs again.",
    )
    assert result.committor is not None and result.routes is not None
    runs, recipe = (
        result.reading.runs,
        Recipe.of(ChannelSearch.n_levels, ChannelSearch.overlap, result.settings["seed"]),
    )
    ends = EndStates.of(result.committor == 0, result.committor == 1, runs)
    committor = recipe.committor.fit(Analysis(result.frames, None, None, recipe).points, ends)
    shares = result.routes.groupby("route")["share"].mean().to_numpy()
    route_flux = np.zeros((committor.n_cells, len(shares)))
    for node, names in enumerate(result.network.nodes["routes"]):
        routes = np.array(names.split(), int)
        frames = np.bincount(committor.cells[result.network.members(node)], minlength=committor.n_cells)
        route_flux[:, routes] += np.outer(frames, shares[routes] / max(shares[routes].sum(), 1e-300))
    route_flux[[SOURCE, TARGET]] = shares
    return share_sensitivity(committor.cells, runs, min(2 * committor.lag, runs.lengths.max() - 1), route_flux)
