"""Figures of a landscape's metastable states, and of the tests of its kinetic model."""

import numpy as np

from saddleway.figures.chart import GREY, Chart, Figure, Line, Mark, Points, colour_of
from saddleway.results import Landscape


@Figure
def state_map(result: Landscape) -> Chart:
    """Frames in the two slowest coordinates, coloured by state. With only one, the second axis is the frame."""
    states = result.required_states()
    slow, labels = states.sampled_coordinates, states.model.labels[states.sampled_rows]
    second, name = (slow[:, 1], "Slow coordinate 2") if slow.shape[1] > 1 else (states.sampled_rows, "Frame")
    marks = [
        Points([slow[labels == state, 0], second[labels == state]], own, colour_of(state), 3.5)
        for state, own in enumerate(states.names)
    ]
    return Chart("The metastable states", ("Slow coordinate 1", name), marks)


@Figure
def implied_timescales(result: Landscape) -> Chart:
    """The slowest timescales against the lag, with their intervals. They are level where the model is Markovian."""
    model, step, unit = result.required_states().model, result.reading.time_step, result.reading.time_unit
    lags, found = model.timescales.lags * step, model.timescales
    marks: list[Mark] = [
        Line([lags, times * step], colour=colour_of(process), band=(low * step, high * step))
        for process, (times, low, high) in enumerate(zip(found.timescales.T, found.low.T, found.high.T, strict=True))
    ]
    chosen = found.timescales[found.lags == model.lag][0] * step
    marks.append(Line([lags, lags], "equal to the lag", GREY, 1, dashed=True))
    marks.append(Points([np.full(len(chosen), model.lag * step), chosen], "the model's lag", "#222", 7, hollow=True))
    return Chart("Implied timescales", (f"Lag ({unit})", f"Timescale ({unit})"), marks, log="xy")


@Figure
def chapman_kolmogorov(result: Landscape) -> Chart:
    """Each state's chance of being occupied again a time later: predicted (line), and observed (points and band)."""
    states = result.required_states()
    test, marks = states.model.chapman_kolmogorov, list[Mark]()
    times = test.lags * result.reading.time_step
    for state, name in enumerate(states.names):
        band = (test.low[:, state], test.high[:, state])
        marks.append(Line([times, test.predicted[:, state]], name, colour_of(state), band=band))
        marks.append(Points([times, test.observed[:, state]], colour=colour_of(state), size=6))
    axes = (f"Time ({result.reading.time_unit})", "Probability of the same state")
    return Chart("Chapman-Kolmogorov test: predicted lines, observed points", axes, marks, log="x")
