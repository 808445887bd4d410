"""The paper's comparisons of Mapper with k-means and with nonlinear embedding (Yao et al., sections 3.3 to 3.5)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.metrics import distinct, group_means
from saddleway.results import Pathways
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.table import take

SAMPLE = 5000


def _graph_rows(result: Pathways, node: int) -> Array:
    """A sample of the rows of the graph that `node` is in."""
    network = result.network
    network.members(node)
    same_graph = np.repeat((network.nodes["graph"] == network.nodes["graph"][node]).to_numpy(), network.extents.lengths)
    rows = np.unique(network.rows[same_graph])
    return sampled(rows, SAMPLE)


def _kmeans(result: Pathways, rows: Array, k: int, seed: int) -> Array:
    from sklearn.cluster import KMeans

    first, kind = distinct(result.frames.points[rows])
    values = result.frames.values(rows[first]).astype(np.float32)
    model = KMeans(min(k, len(first)), n_init=1, init="random", random_state=seed)
    return model.fit_predict(values, sample_weight=np.bincount(kind))[kind]


def kmeans_sweep(
    result: Pathways, node: int, ks: Iterable[int] = range(2, 81, 2), repeats: int = 20, seed: int = 0
) -> DataFrame:
    """How many k-means clusters look like a node, as k grows (Figure 5): the median and 10% to 90% of `repeats`.

    A cluster looks like the node if over 75% of its frames have each native contact that most of the node's have, and
    under 25% have each other one. Without native contacts, it does if over 75% of its frames are in the node.
    """
    rows = _graph_rows(result, node)
    if result.native is None:
        traits, wanted = np.isin(rows, result.network.members(node))[:, None], np.ones(1, bool)
    else:
        traits, wanted = result.frames.values(rows)[:, result.native], result.network.means[node, result.native] >= 0.5

    def count(task: tuple[int, int]) -> int:
        labels = _kmeans(result, rows, *task)
        shares = group_means(traits.astype(np.float32), labels, labels.max() + 1)
        return int(np.where(wanted, shares > 0.75, shares < 0.25).all(axis=1).sum())

    ks = list(ks)
    counts = np.reshape([count((k, seed + repeat)) for k in ks for repeat in range(repeats)], (len(ks), repeats))
    low, median, high = np.quantile(counts, [0.1, 0.5, 0.9], axis=1)
    return DataFrame({"k": ks, "median": median, "low": low, "high": high})


def kmeans_split(result: Pathways, node: int, k: int = 30, seed: int = 0) -> DataFrame:
    """How k-means scatters one node's frames (Figure 6): the clusters that hold any, with their mean maps' contacts."""
    rows = _graph_rows(result, node)
    labels, inside = _kmeans(result, rows, k, seed), np.isin(rows, result.network.members(node))
    held = np.bincount(labels, inside)
    means = group_means(result.frames.points[rows], labels, len(held))[:, : result.frames.n_columns]
    contacts = [" ".join(map(result.frames.name, np.flatnonzero(mean >= 0.4))) for mean in means]
    table = {
        "cluster": np.arange(len(held)),
        "share_of_node": held / inside.sum(),
        "share_of_cluster": held / np.maximum(np.bincount(labels), 1),
        **({} if result.frames.pairs is None else {"contacts": contacts}),
    }
    return take(DataFrame(table), np.argsort(-held, kind="stable")[: np.count_nonzero(held)])


def kmeans_within_levels(result: Pathways, seed: int = 0) -> DataFrame:
    """Each node beside its counterpart when its level is cut by k-means into as many clusters (section 3.4)."""
    nodes, found = result.network.nodes, []
    for graph, level in dict.fromkeys(zip(nodes["graph"].tolist(), nodes["level"].tolist(), strict=True)):
        own = np.flatnonzero((nodes["graph"] == graph) & (nodes["level"] == level))
        members = [result.network.members(node) for node in own]
        sample = spaced(sum(map(len, members)), SAMPLE)
        rows, owner = np.concatenate(members)[sample], np.repeat(own, list(map(len, members)))[sample]
        labels = _kmeans(result, rows, len(own), seed)
        for node in np.unique(owner):
            ours, theirs = owner == node, labels == np.bincount(labels[owner == node]).argmax()
            jaccard = np.sum(ours & theirs) / np.sum(ours | theirs)
            found.append(
                {"node": node, "level": level, "share": ours.mean(), "kmeans_share": theirs.mean(), "jaccard": jaccard}
            )
    return DataFrame(found)


def embed(
    result: Pathways, *, node: int | None = None, route: int | None = None, method: Any = None, at_most: int = 2000
) -> DataFrame:
    """A nonlinear embedding, in two dimensions, of the frames of one node or route (section 3.5).

    `method` is a scikit-learn transformer; by default Isomap on the distinct frames, up to `at_most` of them.
    """
    require((node is None) != (route is None), "Embed either a node or a route.")
    rows = result.route_rows(route) if route is not None else result.network.members(node or 0)
    first, kind = distinct(result.frames.points[rows])
    chosen = spaced(len(first), at_most)
    require(len(chosen) > 3, f"These frames hold only {len(chosen)} distinct points, too few to embed.")
    rows, values = rows[first[chosen]], result.frames.values(rows[first[chosen]]).astype(float)
    if method is None:
        from sklearn.manifold import Isomap

        method = Isomap(
            n_neighbors=min(15, len(rows) - 1), p=2 if result.frames.pairs is None else 1, eigen_solver="dense"
        )
    x, y = method.fit_transform(values).T[:2]
    progress = {} if result.progress is None else {"progress": result.progress[rows]}
    return DataFrame({"x": x, "y": y, "frames": np.bincount(kind)[chosen], **progress, "row": rows})
