"""What users would run without Saddleway. Those that read files are programs: python peers.py JOB TOPOLOGY RUN..."""

import os
import sys

import numpy as np


def contacts(topology, path, cutoff=0.4):
    import mdtraj

    maps = []
    for chunk in mdtraj.iterload(path, 500, top=topology):
        pairs = np.transpose(np.triu_indices(chunk.n_residues, 2))
        maps.append(mdtraj.compute_contacts(chunk, pairs, ignore_nonprotein=False, periodic=False)[0] < cutoff)
    return np.concatenate(maps)


def all_contacts(topology, runs):
    """MDTraj's reading and contacts, in one process."""
    print(sum(int(contacts(topology, path).sum()) for path in runs))


def read_protein(topology, runs):
    """MDTraj's reading of the protein's atoms, and nothing else."""
    import mdtraj

    structure = mdtraj.load_topology(topology)
    protein = structure.select("protein")
    print(sum(len(mdtraj.load(path, top=structure, atom_indices=protein)) for path in runs))


def markov_model(topology, runs):
    """MDTraj, then deeptime's TICA, k-means, Markov model and PCCA+."""
    import mdtraj
    from deeptime.clustering import KMeans
    from deeptime.decomposition import TICA
    from deeptime.markov.msm import MaximumLikelihoodMSM

    trajectories = [mdtraj.load(path, top=topology) for path in runs]
    features = [one.superpose(trajectories[0]).xyz.reshape(len(one), -1) for one in trajectories]
    tica = TICA(lagtime=10, dim=30).fit(features).fetch_model()
    projected = [tica.transform(x) for x in features]
    cells = (
        KMeans(100, max_iter=50, fixed_seed=1, n_jobs=os.cpu_count()).fit(np.concatenate(projected)[::10]).fetch_model()
    )
    model = MaximumLikelihoodMSM(lagtime=50).fit([cells.transform(y) for y in projected]).fetch_model()
    print(model.pcca(4).coarse_grained_stationary_probability)


def _cells(runs, n_cells):
    """deeptime's TICA and k-means, with the settings that its users take to keep them quick."""
    from deeptime.clustering import KMeans
    from deeptime.decomposition import TICA

    tica = TICA(lagtime=10, dim=10).fit(runs).fetch_model()
    projected = tica.transform(np.concatenate(runs))
    cells = KMeans(n_cells, max_iter=50, fixed_seed=1, n_jobs=os.cpu_count()).fit(projected[::10]).fetch_model()
    return np.split(cells.transform(projected), len(runs))


def resampled_model(runs, n_cells, lag, n_states, n_resamples):
    """deeptime's model, states and passage times, and the same for resampled runs. Returns the slowest timescale."""
    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MaximumLikelihoodMSM

    by_run = [
        TransitionCountEstimator(lag, "sliding", n_cells).fit_fetch(run).count_matrix for run in _cells(runs, n_cells)
    ]
    model = MaximumLikelihoodMSM().fit_fetch(sum(by_run))
    states = model.pcca(n_states).sets
    for weights in np.random.default_rng(0).exponential(size=(n_resamples, len(runs))):
        sample = MaximumLikelihoodMSM().fit_fetch(np.tensordot(weights, by_run, 1))
        sample.timescales(n_states)
        [sample.mfpt(first, second) for first in states for second in states if first is not second]
    return lag * model.timescales(1)[0]


def reactive_flux(runs, below, above):
    """deeptime's model and flux between two ranges of the first feature. Returns the share where the second is > 0."""
    from deeptime.markov.msm import MaximumLikelihoodMSM

    cells = _cells(runs, 160)
    model = MaximumLikelihoodMSM(lagtime=5).fit_fetch(cells)
    cell, frames = np.concatenate(cells), np.concatenate(runs)
    x, y = (np.bincount(cell, frames[:, k]) / np.bincount(cell) for k in (0, 1))
    x, y = x[model.count_model.state_symbols], y[model.count_model.state_symbols]
    flux = model.reactive_flux(np.flatnonzero(x < below), np.flatnonzero(x > above)).net_flux
    leaving = flux[x < 0][:, x >= 0].sum(axis=1)
    return leaving[y[x < 0] > 0].sum() / leaving.sum()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], sys.argv[3:])
