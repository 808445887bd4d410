"""Figures of a landscape's dynamical models, and of their runs beside the real ones."""

import numpy as np

from saddleway.errors import require
from saddleway.figures.chart import GREY, PALETTE, Chart, Figure, Grid, Line, Mark, Points, broken
from saddleway.figures.molecules import trace
from saddleway.results import Dynamics, Landscape
from saddleway.store import Array


def _dynamics(result: Landscape) -> Dynamics:
    require(result.dynamics, "These frames have no time order, so there is no dynamical model.")
    assert result.dynamics
    return result.dynamics


@Figure
def ar_matrices(result: Landscape, substate: int = 0) -> Chart:
    """A substate's A₁ and A₂, side by side (Savol et al., Figure 4A)."""
    model, m = _dynamics(result).autoregression, len(result.modes)
    result.substate_rows(substate)
    both = np.hstack([model.first[substate], np.full((m, 2), np.nan), model.second[substate]])[::-1]
    ticks = {"x": ([m / 2, 1.5 * m + 2], ["A₁", "A₂"]), "y": ([m - 1, 0], ["1", str(m)])}
    return Chart(
        f"AR(2) matrices of substate {substate}", ("", "Mode"), [Grid(both, "Coefficient", (-1, 1))], ticks, equal=True
    )


@Figure
def decay_times(result: Landscape, substate: int = 0) -> Chart:
    """The decay times of a substate's AR(2) model."""
    result.substate_rows(substate)
    times = _dynamics(result).autoregression.decay_times(substate, result.reading.time_step)
    times = times[np.isfinite(times)]
    axes = ("Rank", f"Decay time ({result.reading.time_unit})")
    return Chart(f"Decay times in substate {substate}", axes, [Points([np.arange(len(times)) + 1, times], size=5)])


@Figure
def memberships(result: Landscape) -> Chart:
    """Substates along a real run, and along a synthetic one from the same frame (Savol et al., Figure 4B)."""
    real, made = _dynamics(result).check.trace
    time = np.arange(len(real)) * result.reading.time_step
    marks = [Points([time, real], "real", "#222", 3.5), Points([time, made + 0.3], "synthetic", PALETTE[5], 3.5)]
    return Chart("Substates visited", (f"Time ({result.reading.time_unit})", "Substate"), marks)


def _against(title: str, quantity: str, values: Array) -> Chart:
    span = [min(values.min(), 0), values.max()]
    marks: list[Mark] = [Line([span, span], colour=GREY, width=1, dashed=True), Points(list(values), size=6)]
    return Chart(title, (f"Real {quantity}", f"Synthetic {quantity}"), marks)


@Figure
def synthetic_populations(result: Landscape) -> Chart:
    """Each substate's population in synthetic runs, against the real one."""
    return _against("Populations", "population (%)", 100 * _dynamics(result).check.populations)


@Figure
def synthetic_kurtosis(result: Landscape) -> Chart:
    """Each mode's kurtosis in synthetic runs, against the real one."""
    return _against("Kurtosis of each mode", "excess kurtosis", _dynamics(result).check.kurtosis)


@Figure
def synthetic_memory(result: Landscape) -> Chart:
    """The modes' mean autocorrelation in real and synthetic runs; bands span the modes."""
    check = _dynamics(result).check
    lags = check.lags * result.reading.time_step
    marks = [
        Line([lags, own.mean(axis=1)], name, colour, dashed=name != "real", band=(own.min(axis=1), own.max(axis=1)))
        for own, name, colour in zip(check.autocorrelation, ("real", "synthetic"), PALETTE, strict=False)
    ]
    ticks = {"x": (lags[::3].tolist(), [f"{lag:g}" for lag in lags[::3]])}
    return Chart("Memory", (f"Lag ({result.reading.time_unit})", "Autocorrelation"), marks, ticks, log="x")


@Figure
def ensemble(result: Landscape, n: int = 20) -> Chart:
    """Synthetic conformers laid over one another (Savol et al., Figure 5A)."""
    _dynamics(result)
    generator, rng = result.generator, np.random.default_rng(0)
    starts = generator.spread_starts(n, rng)
    w = [generator.run(result.coordinates, row, 200, rng)[-1, : len(result.modes)] for row in starts]
    xyz = result.space.structures(np.array(w))
    assert result.reading.molecule
    atoms = trace(result.reading.molecule)
    return Chart(
        "Synthetic conformers",
        (None,) * 3,
        [Line(broken(np.where(atoms[:, None] < 0, np.nan, xyz[:, atoms])), width=1)],
        equal=True,
    )
