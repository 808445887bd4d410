"""A ligand's routes: Mapper with the distance from the site as its filter, and the residues touched as its space."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

from saddleway.features.ligand import CONTACTS, GAP, PLACE
from saddleway.metrics import group_means
from saddleway.paths.channels import ChannelSearch, PathProfiles
from saddleway.paths.coordinates import Projection, TransitionCoordinates
from saddleway.store import Array

NULL_DRAWS = 2000


@dataclass(frozen=True, kw_only=True)
class LigandCoordinates(TransitionCoordinates):
    """The committor of a ligand is solved on its place and its gap to the receptor, which need no fitting."""

    def fit(self, first: Array, second: Array, between: Array, n_paths: int) -> Projection:
        columns = np.r_[PLACE, GAP]
        return Projection(columns, np.zeros(len(columns), np.float32), np.eye(len(columns), dtype=np.float32))


def lining_coordinates(n_features: int, cutoff: float) -> Projection:
    """What `ExitSearch` compares: the ligand's place, in units of twice the contact cutoff, and its contacts."""
    columns = np.r_[PLACE, CONTACTS.start : n_features]
    scales = np.where(columns < PLACE.stop, 1 / (2 * cutoff), 1).astype(np.float32)
    return Projection(columns, np.zeros_like(scales), np.diag(scales))


@dataclass(frozen=True, kw_only=True)
class ExitSearch(ChannelSearch):
    """Clusters paths in each shell around a binding site, with a test that a few steered runs can pass.

    The paths of a shell are joined by Ward's method. Two branches are different channels if different residues line
    them, and if they lie further apart than the best cut through one cloud of so many paths would. This is the cluster
    index of SigClust (Liu et al. 2008), on the line between the branches.

    Parameters
    ----------
    significance
        The chance that one Gaussian cloud passes the test.
    least_separation
        The share of the variance that must lie between the branches, however many paths there are. An even spread
        gives 0.75, and paths that fan out around a ring 0.81.
    least_contrast
        Each branch must touch some residue this much more often than the other does, unless their places differ by 1.
    many_paths
        If a branch has fewer, each must also be narrower than half the distance between the two.
    """

    forks_in_basins: bool = False
    fewest_paths: int = 3
    significance: float = 0.05
    least_separation: float = 0.82
    least_contrast: float = 0.5
    many_paths: int = 10

    def _channels(self, profiles: PathProfiles, points: Array, smallest: int, contacts: bool) -> Array:
        paths, owner = np.unique(profiles.path[points], return_inverse=True)
        means = group_means(profiles.coordinates[points], owner, len(paths))
        if len(paths) < 2 * smallest:
            return np.zeros(len(points), int)
        # Each branch of the tree, as the channels found within it. A branch of too few paths holds no channel.
        branches = [[np.array([path])] for path in range(len(paths))]
        for left, right in linkage(means, "ward")[:, :2].astype(int):
            branches.append(self._joined(means, branches[left], branches[right], smallest))
        centres = np.array([means[channel].mean(axis=0) for channel in branches[-1]])
        return cdist(means, centres).argmin(axis=1)[owner]

    def _joined(self, means: Array, ours: list[Array], theirs: list[Array], smallest: int) -> list[Array]:
        """The channels of two branches together: the nearest two are merged until each differs from its neighbour."""
        channels = ours + theirs
        if len(channels) == 2 and min(map(len, channels)) < smallest:
            return [np.concatenate(channels)]
        while len(channels) > 1:
            centres = np.array([means[channel].mean(axis=0) for channel in channels])
            apart = cdist(centres, centres) + np.diag(np.full(len(channels), np.inf))
            for first in np.argsort(apart.min(axis=1), kind="stable"):
                second = int(apart[first].argmin())
                if not self._differ(means[channels[first]], means[channels[second]], smallest):
                    channels[second] = np.r_[channels[second], channels[first]]
                    del channels[first]
                    break
            else:
                break
        return channels

    def _differ(self, first: Array, second: Array, smallest: int) -> bool:
        if min(len(first), len(second)) < smallest:
            return False
        line = first.mean(axis=0) - second.mean(axis=0)
        contrast = min(line[PLACE.stop :].max(initial=0), -line[PLACE.stop :].min(initial=0))
        if contrast < self.least_contrast and np.linalg.norm(line[PLACE]) < 1:
            return False
        # Among many branches of few paths, some line up by chance. So these must also lie in balls that do not overlap.
        scatter = [own.var(axis=0, ddof=1).sum() for own in (first, second)]
        if min(len(first), len(second)) < self.many_paths and max(scatter) > line @ line / 4:
            return False
        by_chance = _separation_by_chance(len(first) + len(second), self.fewest_paths, self.significance)
        return separation(first, second) >= max(by_chance, self.least_separation)


def separation(first: Array, second: Array) -> float:
    """The share of the variance along the line between two sets of points, of shape (n, d), that lies between them.

    Each point is placed on the line that the others give, since in many dimensions it would pull the line its own way.
    """
    places = []
    for own, other in ((first, second), (second, first)):
        others = (own.sum(axis=0) - own) / (len(own) - 1)
        lines, middles = others - other.mean(axis=0), (others + other.mean(axis=0)) / 2
        places.append(np.einsum("ij,ij->i", own - middles, lines) / (np.linalg.norm(lines, axis=1) + 1e-30))
    both = np.r_[places[0], -places[1]]
    return float(1 - sum(len(own) * own.var() for own in places) / (len(both) * both.var() + 1e-30))


@cache
def _separation_by_chance(n: int, fewest: int, significance: float) -> float:
    """The `separation` that the best cut through `n` normal deviates exceeds with this chance, by simulation."""
    values = np.sort(np.random.default_rng(0).normal(size=(NULL_DRAWS, min(n, 50))), axis=1)
    values -= values.mean(axis=1, keepdims=True)
    n = values.shape[1]  # with more, `least_separation` is the stricter
    below = np.arange(fewest, n - fewest + 1)
    between = np.square(np.cumsum(values, axis=1)[:, below - 1]) * n / (below * (n - below))
    return float(np.quantile(between.max(axis=1) / np.square(values).sum(axis=1), 1 - significance))
