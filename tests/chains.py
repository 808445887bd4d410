"""Jump processes and diffusions whose kinetics are known exactly."""

import numpy as np
from scipy.signal import lfilter


def jumps(rates, n_runs, n_frames, rng, start=None):
    """States of shape (runs, frames) of the chain with these probabilities of jumping in one frame."""
    cumulative = transitions(rates).cumsum(axis=1)
    states = np.empty((n_runs, n_frames), int)
    states[:, 0] = rng.choice(len(cumulative), n_runs, p=equilibrium(rates)) if start is None else start
    for t, draws in enumerate(rng.random((n_frames - 1, n_runs, 1)), 1):
        states[:, t] = (draws > cumulative[states[:, t - 1], :-1]).sum(axis=1)
    return states


def transitions(rates):
    rates = np.array(rates, float)
    return rates + np.diag(1 - rates.sum(axis=1))


def equilibrium(rates):
    return (
        np.linalg.matrix_power(transitions(rates), 2**30)[0]
        / np.linalg.matrix_power(transitions(rates), 2**30)[0].sum()
    )


def passage_times(rates):
    """Mean first-passage times, by one linear system for each target."""
    chain, n = transitions(rates), len(rates)
    times = np.zeros((n, n))
    for target in range(n):
        rest = np.delete(np.arange(n), target)
        times[rest, target] = np.linalg.solve(np.eye(n - 1) - chain[np.ix_(rest, rest)], np.ones(n - 1))
    return times


def noise(shape, memory, rng):
    """Gaussian noise of unit variance, of shape (runs, frames, d), that is forgotten in `memory` frames."""
    keep = np.exp(-1 / memory)
    start = keep * rng.normal(size=(shape[0], 1, shape[2]))
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=shape), axis=1, zi=start)[0]


def in_wells(states, centres, rng, memory=1.5):
    """Runs of features: each state's centre, plus noise of unit width."""
    centres = np.array(centres, float)
    return list(centres[states] + noise((*states.shape, centres.shape[1]), memory, rng))
