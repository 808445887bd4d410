"""The metastable states of a landscape, and their tables."""

from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import require
from saddleway.io import Molecule, Reading
from saddleway.kinetics import KineticModel
from saddleway.kinetics.conditions import free_energies
from saddleway.notices import Notice, wording
from saddleway.store import Array, Record


class States(Record):
    """A kinetic model, with what is needed to show its states and to put new frames in them."""

    model: KineticModel
    molecule: Molecule | None
    """The atoms that the model's featurizer takes."""
    traits: tuple[tuple[Notice, ...], ...]
    """For each state, what tells it from the others."""
    typical_rows: Array
    """For each state, the rows nearest the middle of its core, from different visits where it has several."""
    weights: Array | None = None
    """Of each row, with mean 1, if the runs were biased."""
    conditions: DataFrame | None = None
    """If the runs were given in groups: each state in each group, and its changes from the first group, in kT."""

    @property
    def names(self) -> list[str]:
        """S1, S2, … by falling population."""
        return [f"S{state + 1}" for state in range(self.model.n_states)]

    def index(self, name: str) -> int:
        """The number of the state with this name, from 0."""
        last = "only S1" if len(self.names) == 1 else f"S1 to {self.names[-1]}"
        require(name.upper() in self.names, f"There is no state {name}: this landscape has {last}.")
        return self.names.index(name.upper())

    def checks(self, reading: Reading) -> dict[str, Any]:
        """The model's lag, its verdicts on itself, and the settings that made it."""
        model = self.model
        return {
            "lag": model.lag * reading.time_step if model.has_times else None,
            "conclusive": model.conclusive,
            "timescales_level": model.is_level if model.has_times else None,
            "chapman_kolmogorov_passed": model.is_markovian if model.has_times and model.n_states > 1 else None,
            "settings": model.settings,
        }

    def table(self, reading: Reading) -> DataFrame:
        """One row for each state.

        `free_energy` is in kT, against all the other states together. `frames` are those in the state, and `run` and
        `frame` are a typical one's.
        """
        kinetics, words = self.model.kinetics, wording("states")
        determined = self.model.conclusive or self.model.n_states > 1
        origins = reading.origins(self.typical_rows[:, 0])
        return DataFrame(
            {
                "state": self.names,
                **with_limits("population", np.where(determined, kinetics.populations, np.nan)),
                **with_limits("lifetime", kinetics.lifetimes * reading.time_step),
                "exits": kinetics.exits.sum(axis=1) if self.model.has_times else np.nan,
                "description": [words.description(own) for own in self.traits],
                **with_limits("free_energy", free_energies(kinetics.populations)),
                "frames": np.bincount(self.model.labels, minlength=self.model.n_states),
                **origins,
                "row": self.typical_rows[:, 0],
                "note": [words.state_note(self.model, state) for state in range(self.model.n_states)],
            }
        )

    def passages(self, reading: Reading) -> DataFrame:
        """The mean first-passage time between each two states. Where it is not determined, `low` is a bound."""
        kinetics, names = self.model.kinetics, np.array(self.names)
        source, target = np.nonzero(~np.eye(len(names), dtype=bool))
        time, low, high = kinetics.passage_times[:, source, target] * reading.time_step
        notes = [wording("states").passage_note(self.model, *pair) for pair in zip(source, target, strict=True)]
        columns = {"from": names[source], "to": names[target], "time": time, "low": low, "high": high}
        return DataFrame(columns | {"seen": kinetics.passages_seen[source, target], "note": np.array(notes, str)})

    def timescales(self, reading: Reading) -> DataFrame | None:
        """The implied timescales that each lag resolves, with processes counted from 1."""
        found, step = self.model.timescales, reading.time_step
        if found is None:
            return None
        lag, process = np.nonzero(np.isfinite(found.low))
        return DataFrame(
            {
                "lag": found.lags[lag] * step,
                "process": process + 1,
                "timescale": found.timescales[lag, process] * step,
                "low": found.low[lag, process] * step,
                "high": found.high[lag, process] * step,
                "chosen": (found.lags[lag] == self.model.lag).astype(int),
            }
        )

    def chapman_kolmogorov(self, reading: Reading) -> DataFrame | None:
        """The probability of being in the same state after each time: predicted, and observed with its interval."""
        test = self.model.chapman_kolmogorov
        if test is None:
            return None
        state, lag = np.indices(test.predicted.T.shape).reshape(2, -1)
        columns = {name: getattr(test, name)[lag, state] for name in ("predicted", "observed", "low", "high")}
        return DataFrame({"state": np.array(self.names)[state], "time": test.lags[lag] * reading.time_step, **columns})


def with_limits(name: str, values: Array) -> dict[str, Array]:
    """The three columns of an (estimate, low, high)."""
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
