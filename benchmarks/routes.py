"""How often each method finds the planted routes: python benchmarks/routes.py [CASES OF EACH KIND]"""

import sys
import warnings
from pathlib import Path

import numpy as np
from timing import header, row

import saddleway as sw

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import planted

ZIP, REVERSE, MIDDLE, EARLY, LATE = "012345", "543210", "321450", "210345", "012543"
PLANS = {
    "plain": [
        {ZIP: 1.0},
        {ZIP: 0.65, REVERSE: 0.35},
        {ZIP: 0.8, MIDDLE: 0.2},
        {ZIP: 0.9, REVERSE: 0.1},
        {ZIP: 0.5, REVERSE: 0.3, MIDDLE: 0.2},
    ],
    "hard": [
        {ZIP: 0.75, LATE: 0.25},
        {ZIP: 0.75, EARLY: 0.25},
        {ZIP: 0.95, REVERSE: 0.05},
        {ZIP: 0.5, EARLY: 0.3, LATE: 0.2},
        {ZIP: 0.45, LATE: 0.25, MIDDLE: 0.22, REVERSE: 0.08},
    ],
}


def with_saddleway(case, **options):
    return [planted.foldings(sw.pathways(case.maps, **{"native_pairs": case.native_pairs} | options))]


def labelled(case, routes):
    return [(*crossing[:3], route) for crossing, route in zip(case.crossings(), routes, strict=True)]


def with_hdbscan(case):
    """Clusters of each true crossing's mean map, at three smallest sizes."""
    from sklearn.cluster import HDBSCAN

    means = np.array([case.maps[run][start:stop].mean(axis=0) for run, start, stop, _ in case.crossings()])
    return [
        labelled(case, HDBSCAN(size, allow_single_cluster=len(case.shares) == 1).fit_predict(means))
        for size in (5, 10, 20)
    ]


def with_deeptime(case):
    """TICA and k-means cells, then k-means on the cells that each true crossing visits, told the number of routes.

    It also tries PCCA+ on a Markov model of the cells, giving each crossing its commonest set between the end states.
    """
    from deeptime.decomposition import TICA
    from deeptime.markov.msm import MaximumLikelihoodMSM
    from sklearn.cluster import KMeans

    runs, answers, n_routes = [maps.astype(np.float32) for maps in case.maps], [], len(case.shares)
    tica = TICA(lagtime=1, dim=20).fit(runs).fetch_model()
    projected = [tica.transform(run) for run in runs]
    inside = np.concatenate([projected[run][start:stop] for run, start, stop, _ in case.crossings()])
    for n_cells in (60, 200):
        cells = KMeans(n_cells, n_init=1, random_state=0).fit(np.vstack([inside, np.concatenate(projected)[::100]]))
        labels = [cells.predict(y) for y in projected]
        visits = [labels[run][start + 1 : stop - 1] for run, start, stop, _ in case.crossings()]
        model = MaximumLikelihoodMSM(lagtime=1).fit(labels).fetch_model()
        sets = np.full(n_cells, -1)
        sets[model.count_model.state_symbols] = model.pcca(2 + 6 + n_routes * (n_routes > 1)).assignments
        ends = {
            np.bincount(sets[np.concatenate(labels)[case.route.ravel() == end]] + 1).argmax() - 1
            for end in (planted.UNFOLDED, planted.FOLDED)
        }
        between = [[k for k in sets[own] if k >= 0 and k not in ends] for own in visits]
        answers.append(labelled(case, [np.bincount(own).argmax() if own else -1 for own in between]))
        # Cells that are near in TICA space stand for one another.
        likeness = np.exp(
            -np.square(cells.transform(cells.cluster_centers_))
            / np.median(cells.transform(inside).min(axis=1)) ** 2
            / 8
        )
        seen = np.array([likeness[own].max(axis=0) for own in visits])
        answers.append(labelled(case, KMeans(n_routes, n_init=5, random_state=0).fit_predict(seen)))
    return answers


METHODS = {
    "Saddleway": with_saddleway,
    "Saddleway, not told the native contacts": lambda case: with_saddleway(case, native_pairs=None),
    "`--recipe paper`": lambda case: with_saddleway(case, recipe="paper"),
    "HDBSCAN, best of 3 settings": with_hdbscan,
    "deeptime, best of 4 settings": with_deeptime,
}


def main(n_cases):
    passed = {name: dict.fromkeys(PLANS, 0) for name in METHODS}
    for kind, plans in PLANS.items():
        for seed in range(n_cases):
            rng, (residues, per_group) = np.random.default_rng(seed), [(13, 2), (18, 3), (24, 4)][seed % 3]
            settings = {
                "dwell": rng.uniform(1.5, 3),
                "noise": rng.uniform(0.7, 2),
                "runs": 12,
                "frames": 15_000,
                "traps": 6,
            }
            case = planted.folding(
                plans[seed % 5], seed=1000 * len(kind) + seed, residues=residues, per_group=per_group, **settings
            )
            for name, method in METHODS.items():
                try:
                    answers = method(case)
                except ValueError:  # the paper's strict end states may never be reached
                    continue
                passed[name][kind] += any(case.match(events)[0] for events in answers)
    header("Method", "Plain", "Hard")
    for name in METHODS:
        row(name, *(f"{count} of {n_cases}" for count in passed[name].values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]) if sys.argv[1:] else 15)
