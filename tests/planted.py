"""Data with known answers, for tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.optimize import linear_sum_assignment

UNFOLDED, FOLDED, TRAP = -1, -2, -3


@dataclass
class Folding:
    """Contact maps of a chain that folds by known routes. `route` is per frame, or `UNFOLDED`, `FOLDED`, `TRAP`."""

    maps: list
    route: np.ndarray
    native_pairs: str
    shares: list

    def crossings(self):
        """(run, start, stop, route) of every passage from unfolded to folded."""
        for run, route in enumerate(self.route):
            ends = np.flatnonzero(np.isin(route, [UNFOLDED, FOLDED]))
            for k in np.flatnonzero((route[ends[:-1]] == UNFOLDED) & (route[ends[1:]] == FOLDED)):
                yield run, ends[k], ends[k + 1] + 1, route[ends[k] + 1]

    def match(self, events):
        """For (run, start, stop, route) rows: whether they are right, and the found route of each planted one.

        Right means as many routes as were planted, with 90% of all crossings and 75% of each route's on their own.
        """
        said = np.full(self.route.shape, -1)
        for run, start, stop, route in events:
            said[run, start:stop] = route
        table = np.zeros((len(self.shares), said.max() + 2))
        for run, start, stop, route in self.crossings():
            seen = said[run, start:stop]
            table[route, np.bincount(seen[seen >= 0]).argmax() if seen.max() >= 0 else -1] += 1
        planted, found = linear_sum_assignment(table[:, :-1], maximize=True)
        kept = table[planted, found]
        right = len(set(said.ravel()) - {-1}) == len(self.shares) == len(found)
        return right and kept.sum() >= 0.9 * table.sum() and (kept >= 0.75 * table.sum(axis=1)).all(), found


def foldings(result):
    """A result's folding events, as `Folding.match` takes them."""
    return [
        (e["run"], e["start"], e["stop"], e["route"])
        for e in result.events.to_dict("records")
        if e["direction"] == "folding"
    ]


def folding(
    orders,
    *,
    seed=0,
    residues=14,
    per_group=2,
    runs=8,
    frames=12_000,
    dwell=2.5,
    noise=1.3,
    traps=3,
    stay=150,
    side_trap=False,
):
    """`orders` maps the order in which a route forms the groups of native contacts, such as "0123", to its share.

    `dwell` is the mean stay at each step: one number, or one for each. A `side_trap` hangs off the middle step.
    """
    rng, steps = np.random.default_rng(seed), len(next(iter(orders)))
    first, second = np.triu_indices(residues, 2)
    far = rng.permutation(np.flatnonzero(second - first >= 4))
    groups, others = far[: steps * per_group].reshape(steps, per_group), far[steps * per_group :]
    misfolds = [rng.choice(others, 2 * per_group, replace=False) for _ in range(traps + 1)]
    dwell = np.broadcast_to(dwell, steps - 1)

    def visits():
        """An endless walk, as (route, contacts held, mean stay)."""
        at_folded = False
        while True:
            yield (FOLDED, groups.ravel(), 1.3 * stay) if at_folded else (UNFOLDED, [], stay)
            if not at_folded and traps and rng.random() < 0.4:
                trap = rng.integers(traps)
                yield TRAP, np.r_[misfolds[trap], groups[trap % steps]], stay
                continue
            route, way = rng.choice(len(orders), p=list(orders.values())), -1 if at_folded else 1
            order, step = [int(digit) for digit in list(orders)[route]], steps * at_folded + way
            while 0 < step < steps:
                yield route, groups[order[:step]].ravel(), dwell[step - 1]
                if side_trap and step == steps // 2 and rng.random() < 0.2:
                    yield route, np.r_[misfolds[-1], groups[order[:step]].ravel()], stay
                else:
                    step += way if rng.random() < 0.7 else -way
            at_folded = step == steps

    maps, routes = [], np.empty((runs, frames), int)
    for run in range(runs):
        chances, lengths, done = [], [], 0
        for route, held, mean in visits():
            chances.append(0.6 * noise / (second - first) ** 2)
            chances[-1][held] = 1 - 0.06 * noise
            lengths.append(rng.geometric(1 / mean))
            routes[run, done : done + lengths[-1]] = route
            if (done := done + lengths[-1]) >= frames:
                break
        maps.append(_flicker(np.array(chances), np.repeat(np.arange(len(lengths)), lengths)[:frames], rng))
    pairs = ",".join(f"{first[k] + 1}-{second[k] + 1}" for k in groups.ravel())
    return Folding(maps, routes, pairs, list(orders.values()))


@njit(cache=True)
def _flicker(chances, visit, rng):
    """Each contact keeps its luck for two frames on average."""
    luck, maps = rng.random(chances.shape[1]), np.empty((len(visit), chances.shape[1]), np.bool_)
    for t in range(len(visit)):
        for k in range(len(luck)):
            draw = 2 * rng.random()
            luck[k] = draw if draw < 1 else luck[k]
            maps[t, k] = luck[k] < chances[visit[t], k]
    return maps


@njit(cache=True)
def three_holes(n_frames, seed, beta=1.67, every=20, dt=0.002):
    """Overdamped motion in the three-hole potential. At β = 1.67, 0.347 of the flux takes the upper channel."""
    np.random.seed(seed)  # noqa: NPY002  (Numba's own generator)
    x, y, path = -1.0, 0.0, np.empty((n_frames, 2))
    for step in range(n_frames * every):
        fx, fy = -0.8 * x**3, -0.8 * (y - 1 / 3) ** 3
        for height, cx, cy in ((3.0, 0.0, 1 / 3), (-3.0, 0.0, 5 / 3), (-5.0, 1.0, 0.0), (-5.0, -1.0, 0.0)):
            bump = 2 * height * np.exp(-((x - cx) ** 2) - (y - cy) ** 2)
            fx, fy = fx + bump * (x - cx), fy + bump * (y - cy)
        x += fx * dt + np.sqrt(2 * dt / beta) * np.random.randn()  # noqa: NPY002
        y += fy * dt + np.sqrt(2 * dt / beta) * np.random.randn()  # noqa: NPY002
        path[step // every] = x, y
    return path


def hopping(n_frames, centres, stay=200, memory=0.6, seed=0):
    """Hops between Gaussian wells of unit width, with AR(1) motion in each; and the well of each frame."""
    from scipy.signal import lfilter

    rng, centres = np.random.default_rng(seed), np.asarray(centres, float)
    hops = (rng.random(n_frames) < 1 / stay) * rng.integers(1, len(centres), n_frames)
    wells = np.cumsum(hops) % len(centres)
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(n_frames, centres.shape[1])), axis=0)
    return centres[wells] + noise, wells
