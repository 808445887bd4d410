"""What users would run without Saddleway, as whole programs: python peer_commands.py JOB TOPOLOGY RUN..."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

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


def all_contacts_in_a_pool(topology, runs):
    """The same, with a process for each core."""
    import mdtraj  # noqa: F401  (once, before forking)

    with ProcessPoolExecutor() as pool:
        print(sum(int(maps.sum()) for maps in pool.map(partial(contacts, topology), runs)))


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


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], sys.argv[3:])
