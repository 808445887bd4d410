"""From the score of each conformer to ranked states and substates, and the conformers that stand for the best."""

import numpy as np
from pandas import DataFrame

from saddleway.kinetics import Resampling
from saddleway.kinetics.ranking import group_means, likeliest_paths
from saddleway.results import Landscape
from saddleway.store import Array
from saddleway.table import take


def rank_states(landscape: Landscape, conformers: DataFrame) -> DataFrame | None:
    """A row for each metastable state, best first; None if the landscape has no states."""
    if landscape.metastable is None:
        return None
    model, names = landscape.metastable.model, landscape.metastable.names
    found, rates = model.kinetics.rates, None
    if model.has_times:
        frames = np.maximum(np.bincount(model.labels, minlength=model.n_states), 1)
        both_ways = found.group[:, None] == found.group
        rates = np.where(both_ways, found.flux / found.populations[:, None], model.kinetics.exits / frames[:, None])
    labels = conformers["state"].map({name: state for state, name in enumerate(names)}).to_numpy(int)
    return _ranking(landscape, "state", np.array(names), labels, conformers, rates)


def rank_substates(landscape: Landscape, conformers: DataFrame) -> DataFrame:
    """A row for each substate, best first."""
    n, rates = len(landscape.substates), None
    if landscape.dynamics:
        links, rates = landscape.dynamics.transitions, np.zeros((n, n))
        rates[links["source"].to_numpy(int), links["target"].to_numpy(int)] = links["rate"]
    return _ranking(landscape, "substate", np.arange(n), conformers["substate"].to_numpy(), conformers, rates)


def best_rows(conformers: DataFrame, states: DataFrame | None, substates: DataFrame, n: int) -> Array:
    """The `n` best real conformers, and then the `n` best synthetic ones.

    Those that are free of clashes come first. Among them, those of the best state, and then those of substates that
    are not shown to be below the best; and only then does a conformer's own score count.
    """
    elsewhere = conformers["state"] != states["state"][0] if states is not None else np.zeros(len(conformers), bool)
    behind = conformers["substate"].isin(substates["substate"][substates["below_best"]])
    order = np.lexsort((-conformers["score"], behind, elsewhere, conformers["clashes"] > 0))
    real = conformers["real"].to_numpy()[order]
    return np.r_[order[real][:n], order[~real][:n]]


def _ranking(
    landscape: Landscape, key: str, names: Array, labels: Array, conformers: DataFrame, rates: Array | None
) -> DataFrame:
    """Only the columns that say so take in synthetic conformers: they come from the real ones, and add no evidence."""
    n, real, scores = len(names), conformers["real"].to_numpy(), conformers["score"].to_numpy()
    contacts, clashing = conformers["contacts"].to_numpy(), conformers["clashes"].to_numpy() > 0

    def mean(values: Array, among: Array) -> Array:
        sizes = np.bincount(labels[among], minlength=n)
        return np.bincount(labels[among], values[among], n) / np.where(sizes, sizes, np.nan)

    states = landscape.metastable
    resampling = states.model.resampling if states else Resampling.of(landscape.reading.runs)
    found = group_means(scores[real], labels[real], n, resampling, states.weights if states else None)
    most = np.zeros(n, int)
    np.maximum.at(most, labels[real], (contacts * ~clashing)[real])
    order = np.argsort(-found.mean, kind="stable")
    table = {
        key: names,
        "score": found.mean,
        "score_low": found.low.clip(0, 1),
        "score_high": found.high.clip(0, 1),
        "below_best": found.below_best,
        "mean_contacts": mean(contacts, real),
        "most_contacts": most,
        "share_clashing": mean(clashing, real),
        "conformers": np.bincount(labels[real], minlength=n),
        "synthetic_score": mean(scores, ~real),
        "synthetic_conformers": np.bincount(labels[~real], minlength=n),
    }
    if rates is not None:
        paths, shares = zip(*likeliest_paths(rates, int(order[0])), strict=True)
        table["path"] = np.array([" > ".join(map(str, names[path])) for path in paths])
        table["path_share"] = np.array(shares)
    return take(DataFrame(table), order)
