"""The end states of a ligand, bound and unbound, from where it goes. Points are `LigandFeatures`, in Å."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from saddleway.features.ligand import BURIAL, GAP, PLACE
from saddleway.paths.ends import EndStates
from saddleway.paths.events import END, START
from saddleway.runs import Runs, sampled
from saddleway.store import Array, Record


def is_free(points: Array, least_gap: float) -> Array:
    """The mask of the frames with the ligand at least this far from the receptor, and in no cavity or cleft of it."""
    return (points[:, GAP] >= np.float32(least_gap)) & (points[:, BURIAL] == 0)


class BindingSite(Record):
    """What bound and unbound mean."""

    centre: Array
    """In the receptor's frame."""
    radius: float
    """The ligand is bound if its centre is within this of `centre`."""
    bulk_gap: float
    """It is unbound if it is free with this gap, wherever in the box it is."""

    def distances(self, points: Array) -> Array:
        return np.linalg.norm(points[:, PLACE] - self.centre.astype(np.float32), axis=1)

    def ends(self, points: Array, runs: Runs) -> EndStates:
        """Bound, then unbound."""
        unbound = is_free(points, self.bulk_gap)
        return EndStates.of((self.distances(points) <= self.radius) & ~unbound, unbound, runs)

    def stages(self, points: Array, ends: EndStates, cutoff: float) -> tuple[Array, float]:
        """How far out of the site the ligand is in each frame, from 0 to 1; and the distance that 1 stands for.

        That is where the median exit or entry last touches the receptor, by a contact `cutoff`. Frames that are further
        out have the stage 0, as have those in which the ligand is free, or touches the receptor without binding.
        """
        bound = ends.cores == START
        held = EndStates.of(bound, is_free(points, cutoff) & ~bound, ends.runs)
        strayed = (held.last == END) & (held.next == END)
        distances, paths = self.distances(points), held.paths
        last_touches = np.where(paths.direction == 0, paths.stop - 2, paths.start + 1)
        reach = np.median(distances[last_touches]) if len(paths) else np.quantile(distances[~strayed], 0.99)
        reach = max(float(reach), self.radius + cutoff)
        return np.where(strayed | (distances > reach), 0, distances / np.float32(reach)), reach


@dataclass(frozen=True, kw_only=True)
class SiteSearch:
    """Finds the `BindingSite`: where the ligand is most often or, if it never comes back there, where the runs begin.

    Parameters
    ----------
    bandwidth
        The radius within which frames count as one place: a bound ligand's centre moves less.
    bulk_share
        At least this share of the free frames are unbound, however small the box.
    stopping_share
        Of the runs that end with the ligand free, at most this share may stop before it is unbound.
    sample
        The frames that the most populated place is sought among.
    """

    bandwidth: float = 2.0
    bulk_share: float = 0.25
    stopping_share: float = 0.05
    sample: int = 4000

    def fit(self, points: Array, runs: Runs, cutoff: float) -> BindingSite:
        """`cutoff` is that of a contact. The ligand must be free in some frames, and not in others."""
        free, firsts = is_free(points, cutoff), runs.bounds[:-1]
        bulk_gap = np.quantile(points[free, GAP], 1 - self.bulk_share, method="lower")
        widest = np.maximum.reduceat(np.where(free, points[:, GAP], 0), firsts)
        reached = widest[free[runs.bounds[1:] - 1] & ~free[firsts]]
        if len(reached) > len(runs) / 2:  # steered runs may stop as soon as the ligand has come off
            bulk_gap = min(bulk_gap, np.quantile(reached, self.stopping_share, method="lower"))

        places, first = points[~free, PLACE], points[firsts[~free[firsts]], PLACE]
        site = BindingSite(*self._basin(places, self._densest(places), cutoff), float(bulk_gap))
        if site.ends(points, runs).paths.direction.any() or not len(first):
            return site
        start = self._densest(first)
        together = first[np.linalg.norm(first - start, axis=1) <= 2 * self.bandwidth]
        if len(together) <= len(runs) / 2:
            return site
        centre, radius = self._basin(places, start, cutoff)
        return site.replace(
            centre=centre, radius=max(radius, float(np.linalg.norm(together - centre, axis=1).max()) + 1e-3)
        )

    def _densest(self, places: Array) -> Array:
        places = sampled(places, self.sample)
        return places[KDTree(places).query_ball_point(places, self.bandwidth, return_length=True).argmax()]

    def _basin(self, places: Array, centre: Array, largest: float) -> tuple[Array, float]:
        """The peak of the density that is nearest to `centre`, by mean shift, and the radius of its inner half."""
        near = sampled(places[np.linalg.norm(places - centre, axis=1) <= 3 * largest], 10 * self.sample)
        radius = self.bandwidth / 2
        for _ in range(20):
            distances = np.linalg.norm(near - centre, axis=1)
            basin = distances <= max(2 * radius, distances.min())
            centre, radius = near[basin].mean(axis=0), min(float(np.median(distances[basin])), largest)
        return centre, max(radius, self.bandwidth / 4)
