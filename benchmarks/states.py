"""Metastable states and passage times beside a deeptime pipeline. docs/accuracy.md says where the data come from.

python benchmarks/states.py molecule TOPOLOGY RUN... [--reference STATES.npz]
python benchmarks/states.py exact CASE... [--no-peer]

A CASE is a folder of `run*.npy` with `truth.npz`, which holds `wells` (the true well of each frame in a core, else −1),
`populations` and `passages` (in frames).
"""

import argparse
import time
from functools import partial
from pathlib import Path

import mdtraj
import numpy as np
from deeptime.clustering import KMeans
from deeptime.decomposition import TICA
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MaximumLikelihoodMSM
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

import saddleway as sw
from saddleway.features import array_features
from saddleway.kinetics import Counts, MarkovModel

PEER_LAG, PEER_CELLS, TOLERANCE = 10, 100, 1.6


def with_deeptime(runs):
    """TICA, k-means, a reversible model and PCCA+, with as many states as the widest gap in the timescales allows."""
    tica = TICA(lagtime=PEER_LAG, var_cutoff=0.95, scaling="kinetic_map").fit_fetch(runs)
    slow = [tica.transform(run) for run in runs]
    every = sum(map(len, runs)) // 30_000 + 1
    kmeans = KMeans(PEER_CELLS, max_iter=20, fixed_seed=1, n_jobs=1).fit_fetch(np.concatenate(slow)[::every])
    cells = [kmeans.transform(run) for run in slow]
    counts = TransitionCountEstimator(PEER_LAG, "sliding").fit_fetch(cells).submodel_largest()
    model = MaximumLikelihoodMSM().fit_fetch(counts)
    times = model.timescales(10)
    gaps = times[:-1] / times[1:] * (times[:-1] > 2 * PEER_LAG)
    if not gaps.any():
        return np.zeros(sum(map(len, runs)), int), np.ones(1), np.zeros((1, 1)), times[0]
    sets = model.pcca(gaps.argmax() + 2)
    states = np.full(PEER_CELLS, -1)
    states[counts.state_symbols] = sets.assignments
    passages = [[model.mfpt(a, b) if len(a) and len(b) else np.nan for b in sets.sets] for a in sets.sets]
    return states[np.concatenate(cells)], sets.coarse_grained_stationary_probability, np.array(passages), times[0]


def peer_features(path, topology):
    """What an expert would give deeptime: backbone torsions, or inverse distances if there are only Cα atoms."""
    run = mdtraj.load(path, top=topology)
    angles = np.hstack([mdtraj.compute_phi(run)[1], mdtraj.compute_psi(run)[1]])
    if angles.size:
        return np.hstack([np.cos(angles), np.sin(angles)])
    pairs = 4 * np.column_stack(np.triu_indices(run.n_atoms // 4, 1))
    return 1 / mdtraj.compute_distances(run, pairs, periodic=False)


def molecule(topology, runs, reference):
    result = sw.landscape(runs, topology=topology)
    model, step, lengths = result.metastable.model, result.reading.time_step, result.reading.runs.lengths
    ours = (
        result.state_labels,
        model.kinetics.populations[0],
        model.kinetics.passage_times[0],
        model.markov.timescales[0],
    )
    theirs = with_deeptime([peer_features(path, topology) for path in runs])
    for name, (labels, populations, passages, slowest) in {"Saddleway": ours, "deeptime": theirs}.items():
        order = np.argsort(-populations)
        print(f"{name}: populations {populations[order].round(4)}, slowest timescale {slowest * step:.4g} ps")
        there, back = passages[order[[0, -1]], order[[-1, 0]]] * step
        print(f"  first to last state {there:.4g} ps, back {back:.4g} ps")
        print(f"  {np.sum(passages > 0)} passage times given")
        if reference:
            truth = np.load(reference)["states"].ravel()
            merged = np.array([np.bincount(truth[labels == k], minlength=1).argmax() for k in range(labels.max() + 1)])
            print("  recovered", [round(float(np.mean(merged[labels][truth == k] == k)), 3) for k in np.unique(truth)])

    counts = Counts.of(model.cells, len(model.centres), result.reading.runs, model.lag).matrix
    counts = counts[np.ix_(*[model.markov.component == 0] * 2)]
    for name, estimate in (
        ("Saddleway", partial(MarkovModel.estimate, lag=1)),
        ("deeptime", MaximumLikelihoodMSM().fit),
    ):
        start = time.process_time()
        for _ in range(5):
            estimate(counts)
        print(f"{name}: one estimate on {len(counts)} cells takes {(time.process_time() - start) / 5e-3:.1f} ms of CPU")

    def compare(name, other, rows):
        agreement = adjusted_rand_score(result.state_labels[rows], other.state_labels)
        line = f"{name}: {len(other.states)} states, adjusted Rand index {agreement:.3f}"
        if len(other.states) == len(result.states):
            same = matched(result.state_labels[rows], other.state_labels, model.n_states)
            times = (
                other.metastable.model.kinetics.passage_times[0][np.ix_(same, same)] * other.reading.time_step / step
            )
            _, low, high = model.kinetics.passage_times
            within = (low <= times) & (times <= high)
            line += f", {within.sum()} of {np.isfinite(high).sum()} times within the intervals"
        print(line)

    rows = np.split(np.arange(lengths.sum()), np.cumsum(lengths)[:-1])
    compare("Reversed", sw.landscape(runs[::-1], topology=topology), np.concatenate(rows[::-1]))
    compare("--step 2", sw.landscape(runs, topology=topology, step=2), np.concatenate([own[::2] for own in rows]))


def matched(truth, labels, n):
    """For each true state, the found one that overlaps it most."""
    both = (truth >= 0) & (labels >= 0)
    return linear_sum_assignment(
        -np.bincount(truth[both].astype(int) * n + labels[both], minlength=n * n).reshape(n, n)
    )[1]


def passes(truth, labels, populations, passages):
    """The right count, 95% of each well's frames in its state, and every number within a factor of `TOLERANCE`."""
    n = len(truth["populations"])
    if len(populations) != n or n == 1:
        return len(populations) == n
    order, others = matched(truth["wells"], labels, n), ~np.eye(n, dtype=bool)
    ratios = np.r_[
        populations[order] / truth["populations"], passages[np.ix_(order, order)][others] / truth["passages"][others]
    ]
    purity = min(np.mean(labels[truth["wells"] == well] == order[well]) for well in range(n))
    return bool(purity >= 0.95 and abs(np.log(ratios)).max() <= np.log(TOLERANCE))


def exact(cases, peer):
    passed, covered = {"Saddleway": [], "deeptime": []}, {"populations": [], "passages": []}
    for case in cases:
        truth, runs = dict(np.load(case / "truth.npz")), [np.load(path) for path in sorted(case.glob("run*.npy"))]
        features, n = array_features(runs), len(truth["populations"])
        model = sw.MarkovStateModel().fit(features)
        found = model.kinetics
        passed["Saddleway"].append(passes(truth, model.labels, found.populations[0], found.passage_times[0]))
        if peer:  # it is told which features are angles
            passed["deeptime"].append(
                passes(truth, *with_deeptime([features.featurizer.embed(run) for run in runs])[:3])
            )
        if model.n_states == n > 1:
            order, others = matched(truth["wells"], model.labels, n), ~np.eye(n, dtype=bool)
            _, low, high = found.populations[:, order]
            covered["populations"] += list((low <= truth["populations"]) & (truth["populations"] <= high))
            _, low, high = found.passage_times[:, order][:, :, order]
            covered["passages"] += list(((low <= truth["passages"]) & (truth["passages"] <= high))[others])
        print(
            case.name,
            f"{model.n_states} states for {n}",
            {name: own[-1] for name, own in passed.items() if own},
            flush=True,
        )
    for name, own in (passed | covered).items():
        print(f"{name}: {sum(own)} of {len(own)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=("molecule", "exact"))
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--reference", type=Path)
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    if args.kind == "exact":
        exact(args.paths, not args.no_peer)
    else:
        molecule(str(args.paths[0]), list(map(str, args.paths[1:])), args.reference)
