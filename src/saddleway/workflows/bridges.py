"""Transition paths between two metastable states of a landscape, and the evidence for them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from saddleway.errors import require
from saddleway.parallel import check_memory
from saddleway.results import Landscape
from saddleway.runs import Runs, stretches
from saddleway.store import Array
from saddleway.synthesis.bridges import Bridges, end_cells

TRIAL_PATHS = 100
"""So many paths tell whether the rest will fit in memory."""


@dataclass(frozen=True)
class TransitionPaths:
    """The cells along each of some transition paths. Durations are in frames."""

    source: str
    target: str
    first_rows: Array
    """The real frame that each path begins from."""
    paths: Runs
    cells: Array
    """The generator's cell in each frame of `paths`."""
    real_forward: Array
    """The duration of each whole passage that the real runs make from `source` to `target`."""
    real_backward: Array
    weakest_link: int
    """The passages seen at the least sampled step of the best chain of states from one to the other."""

    @classmethod
    def draw(cls, landscape: Landscape, source: str, target: str, n: int, seed: int) -> Self:
        """`n` paths between two states, such as "S1" and "S2"."""
        states = landscape.required_states()
        (a, b), model, switching = map(states.index, (source, target)), states.model, landscape.generator.switching
        source, target = states.names[a], states.names[b]
        require(a != b, f"--from and --to are both {source}. A transition path joins two different states.")
        seen, ends = model.kinetics.passages_seen, [end_cells(model, state) for state in (a, b)]
        # Short runs that start on the barrier can connect two states without any whole passage.
        connected = seen[a, b] or np.isfinite(model.kinetics.passage_times[0, a, b])
        bridges = Bridges.between(switching, *(own[switching.parents] for own in ends)) if connected else None
        advice = f"They do go from {target} to {source}." if seen[b, a] else "Longer runs, or new ones, are needed."
        require(bridges, f"The runs never go from {source} to {target}, directly or through other states. {advice}")
        assert bridges
        rng = np.random.default_rng([seed, a, b])
        departures = bridges.draw_departures(n, rng)
        paths = [bridges.cells(departures[path], rng) for path in range(min(n, TRIAL_PATHS))]
        check_memory(2.0 * n * np.mean([path.nbytes for path in paths]), f"{n:,} transition paths", "Lower --runs.")
        paths += [bridges.cells(departures[path], rng) for path in range(len(paths), n)]
        real = _durations(np.select(ends, [-1, 1])[model.cells], landscape.reading.runs)
        return cls(source, target, departures.row, Runs.of(map(len, paths)), np.concatenate(paths), *real, seen[a, b])

    def summary(self, dt: float) -> dict[str, Any]:
        """The evidence, and the mean durations of these paths and of the real ones, in the unit of `dt`."""
        real = np.r_[self.real_forward, self.real_backward]
        return {
            "source": self.source,
            "target": self.target,
            "real_forward": len(self.real_forward),
            "real_backward": len(self.real_backward),
            "weakest_link": int(self.weakest_link),
            "duration": float(np.mean(self.paths.lengths - 1) * dt),
            "real_duration": float(real.mean() * dt) if len(real) else None,
        }


def _durations(sides: Array, runs: Runs) -> tuple[Array, Array]:
    """Of the passages from rows whose `sides` are −1 to those of 1, and of those back. Other rows have 0."""
    starts, stops = stretches(sides, runs)
    starts, stops = starts[sides[starts] != 0], stops[sides[starts] != 0]
    steps = np.diff(sides[starts]) * (np.diff(runs.locate(starts)[0]) == 0)
    durations = starts[1:] - stops[:-1] + 1
    return durations[steps > 0], durations[steps < 0]
