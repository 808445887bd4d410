"""States of biased runs: the basins of the reweighted free-energy surface.

A bias flattens the barriers, so the slow sets of the biased dynamics are not the molecule's states, and no time in the
runs is physical. What the weights do give is the equilibrium density. Small random steps from every frame, counted with
its weight, are the flux of a walker that diffuses on that density, and its barriers are found as any others are.
"""

from dataclasses import asdict, dataclass, field

import numpy as np

from saddleway.errors import require
from saddleway.features.base import Features
from saddleway.kinetics.cells import assign_cells, kmeans
from saddleway.kinetics.coarse import RateModel
from saddleway.kinetics.estimates import FEW_RESAMPLES, Discretisation, Estimate
from saddleway.kinetics.markov import Counts
from saddleway.kinetics.metastable import BarrierSearch
from saddleway.kinetics.model import KineticModel
from saddleway.kinetics.partition import Partition
from saddleway.kinetics.resampling import Resampling
from saddleway.kinetics.slow import TICA, negentropy
from saddleway.kinetics.times import StateKinetics
from saddleway.metrics import nearest
from saddleway.runs import Runs
from saddleway.store import Array


@dataclass(frozen=True, kw_only=True)
class ReweightedBasins:
    """Estimates a `KineticModel` that has states and populations, and no times.

    Parameters
    ----------
    n_states
        By default, as many as `barriers` finds and the weights support.
    ordered
        Whether frames follow one another in time. If not, no coordinate counts as slower than another.
    step
        Of the walker, as a share of the distance between neighbouring cells. Longer steps would jump barriers.
    n_steps
        Random steps in all, shared among the frames.
    least_population
        A basin with less, 9 kT above the rest, joins its neighbours.
    fewest_frames
        So does one whose frames are worth fewer than this many of equal weight.
    most_cells, most_states
        As in `Cells` and `MarkovStateModel`.
    """

    n_states: int | None = None
    ordered: bool = True
    step: float = 0.5
    n_steps: int = 200_000
    least_population: float = 1e-4
    fewest_frames: float = 10.0
    most_cells: int = 160
    most_states: int = 20
    n_resamples: int = 100
    seed: int = 0
    tica: TICA = field(default_factory=lambda: TICA(least_autocorrelation=-np.inf))
    barriers: BarrierSearch = field(default_factory=BarrierSearch)

    def fit(self, features: Features) -> KineticModel:
        """The basins of features that have `weights`."""
        runs, weights = features.runs, features.weights
        assert weights is not None
        require(
            self.ordered or len(features.featurizer.embedded_columns) <= self.tica.n_coordinates,
            "Without a time order, weighted frames need a few collective variables to find basins in. Give these as a "
            "table with --columns, or give --ordered if the frames do follow one another.",
        )
        slow = self.tica.fit(features)
        points = features.source.collect(slow.transform, "Slow coordinates")
        scales = self._scales(points, weights, slow.autocorrelations if self.ordered else np.ones(points.shape[1]))
        points *= scales
        centres = kmeans(points, min(2 * int(np.sqrt(len(points))), self.most_cells), self.seed)
        used, cells = np.unique(assign_cells(points, centres), return_inverse=True)
        centres, cells = centres[used], cells.astype(np.int16)

        resampling = Resampling.of(runs, self.n_resamples, self.seed)
        walk, seen = self._walk(points, cells, weights, centres, resampling)
        fluxes = np.array([walk.counts.matrix, *(model.joint for model in walk.resamples(FEW_RESAMPLES))])
        fluxes *= seen.sum() / fluxes.sum(axis=(1, 2), keepdims=True)
        data = Discretisation(cells, len(centres), runs, resampling, {1: walk})
        partition = self._resolve(Partition.of(data, centres, self.barriers.divide(fluxes, seen), 1), weights)

        states, n = partition.basins(1), partition.n_basins
        rows, labels = np.arange(len(cells)), states.astype(np.int16)[cells]
        populations, unknown = weighted_populations(labels, n, weights, resampling), np.full((3, n, n), np.nan)
        exits, rates = np.zeros((n, n), int), RateModel(populations[0], unknown[0], np.zeros(n, int))
        resampled = resampling.totals(rows, cells, len(centres), weights)
        return KineticModel(
            slow=slow.replace(projection=slow.projection * scales),
            centres=centres,
            cells=cells,
            labels=labels,
            markov=walk.model,
            cell_states=states,
            cell_cores=partition.cores,
            memberships=np.eye(n)[states],
            kinetics=StateKinetics(populations, unknown[:, 0], unknown, exits, exits, rates),
            timescales=None,
            drift=np.nan,
            chapman_kolmogorov=None,
            resampling=resampling,
            resampled_stationary=(resampled / resampled.sum(axis=1, keepdims=True)).astype(np.float32),
            conclusive=True,
            settings=asdict(self),
        )

    def _scales(self, points: Array, weights: Array, autocorrelations: Array) -> Array:
        """As `TICA.kinetic_map`, with each coordinate's shape judged at equilibrium."""
        sample = points[np.searchsorted(np.cumsum(weights), (np.arange(5000) + 0.5) * weights.sum() / 5000)]
        structure = negentropy(sample / np.maximum(sample.std(axis=0), 1e-6)) / self.tica.structured
        floor = self.tica.gaussian_weight
        scales = np.clip(autocorrelations / abs(autocorrelations).max(), floor, 1) * np.clip(structure, floor, 1)
        return np.sqrt(scales / scales.max()).astype(np.float32)

    def _walk(
        self, points: Array, cells: Array, weights: Array, centres: Array, resampling: Resampling
    ) -> tuple[Estimate, Array]:
        """The weighted flux of random steps between cells, and how many frames make each step."""
        n, rng = len(centres), np.random.default_rng(self.seed)
        rows = np.arange(self.n_steps) * len(points) // self.n_steps
        rows = np.sort(np.r_[rows, np.unique(cells, return_index=True)[1]])
        spacing = np.median(nearest(centres, centres, min(2, n))[1][:, -1])
        moved = points[rows] + self.step * spacing * rng.standard_normal((len(rows), points.shape[1]), np.float32)
        ours, theirs = cells[rows], assign_cells(moved, centres)
        # Each step is a run there and back, so that the counts are symmetric.
        walked, runs = np.column_stack([ours, theirs, ours]).ravel(), Runs(3 * np.arange(len(rows) + 1))
        blocks = Runs(3 * np.searchsorted(rows, resampling.blocks.bounds))
        counts = Counts.of(walked, n, runs, 1, blocks, np.repeat(weights[rows] + 1e-30, 3))
        return Estimate(counts, resampling), Counts.of(walked, n, runs, 1).matrix * min(len(points) / len(rows), 1)

    def _resolve(self, partition: Partition, weights: Array) -> Partition:
        """Without the basins that weigh too little, or with as many as were asked for; by falling population."""

        def sums(power: int) -> Array:
            return np.bincount(partition.basins(1)[partition.data.cells], weights**power, partition.n_basins)

        while partition.n_basins > 1:
            populations, frames = sums(1) / weights.sum(), sums(1) ** 2 / np.maximum(sums(2), 1e-300)
            weak = (populations < self.least_population) | (frames < self.fewest_frames)
            if partition.n_basins <= (self.n_states or self.most_states) and (self.n_states or not weak.any()):
                break
            partition = partition.without(int(np.lexsort((populations, ~weak))[0]), 1)
        while partition.n_basins < (self.n_states or 1):
            partition = partition.divided(1)
        return partition.renumbered(np.argsort(-sums(1), kind="stable"))


def weighted_populations(labels: Array, n: int, weights: Array, resampling: Resampling) -> Array:
    """Each label's share of the weight, as (estimate, low, high)."""
    sums = np.vstack([np.bincount(labels, weights, n), resampling.totals(np.arange(len(labels)), labels, n, weights)])
    shares = sums / sums.sum(axis=1, keepdims=True)
    return np.array([shares[0], *resampling.interval(shares[0], shares[1:], "logit")])
