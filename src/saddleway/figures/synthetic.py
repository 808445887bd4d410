"""Figures of a landscape's dynamical models, and of their runs beside the real ones."""

import numpy as np

from saddleway.errors import require
from saddleway.figures.chart import GREY, INK, PALETTE, Chart, Figure, Grid, Line, Mark, Points, broken
from saddleway.figures.labels import time_axis, time_label, time_ticks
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
    size, unit = time_axis(times, result.reading)
    points = Points([np.arange(len(times)) + 1, times / size], size=5)
    return Chart(f"Decay times in substate {substate}", ("Rank", f"Decay time ({unit})"), [points])


@Figure
def memberships(result: Landscape) -> Chart:
    """Substates along a real run, and along a synthetic one from the same frame (Savol et al., Figure 4B)."""
    real, made = _dynamics(result).check.trace
    size, unit = time_axis(len(real) * result.reading.time_step, result.reading)
    time = np.arange(len(real)) * result.reading.time_step / size
    marks = [Points([time, real], "real", INK, 3.5), Points([time, made + 0.3], "synthetic", PALETTE[5], 3.5)]
    return Chart("Substates visited", (f"Time ({unit})", "Substate"), marks)


def _against(title: str, quantity: str, values: Array, names: list[str]) -> Chart:
    """Synthetic against real `values`, of shape (2, things), with the name of each thing."""
    span = [min(values.min(), 0), values.max()]
    notes = [f"{name}: real {real:.3g}, synthetic {made:.3g}" for name, real, made in zip(names, *values, strict=True)]
    points = Points(list(values), size=6, notes=notes, keys=names)
    marks: list[Mark] = [Line([span, span], colour=GREY, width=1, dashed=True), points]
    return Chart(title, (f"Real {quantity}", f"Synthetic {quantity}"), marks)


@Figure
def synthetic_populations(result: Landscape) -> Chart:
    """The share of the frames that are nearest each substate's centre, in synthetic runs against real ones.

    It differs from the substate's population, since a synthetic frame can be assigned only by the nearest centre.
    """
    shares = 100 * _dynamics(result).check.populations
    names = [f"substate {substate}" for substate in range(shares.shape[1])]
    return _against("Frames nearest each substate's centre", "frames nearest it (%)", shares, names)


@Figure
def synthetic_kurtosis(result: Landscape) -> Chart:
    """Each mode's kurtosis in synthetic runs, against the real one."""
    names = [f"mode {mode}" for mode in result.modes["mode"]]
    return _against("Kurtosis of each mode", "excess kurtosis", _dynamics(result).check.kurtosis, names)


@Figure
def synthetic_memory(result: Landscape) -> Chart:
    """The modes' mean autocorrelation in real and synthetic runs; bands span the modes."""
    check = _dynamics(result).check
    lags = check.lags * result.reading.time_step
    marks = [
        Line([lags, own.mean(axis=1)], name, colour, dashed=name != "real", band=(own.min(axis=1), own.max(axis=1)))
        for own, name, colour in zip(check.autocorrelation, ("real", "synthetic"), PALETTE, strict=False)
    ]
    ticks = {"x": time_ticks(lags, result.reading)}
    return Chart("Memory", (time_label("Lag", result.reading), "Autocorrelation"), marks, ticks, log="x")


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
