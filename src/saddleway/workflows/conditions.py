"""Runs labelled by condition, such as wild type and mutant, and how the states differ between conditions."""

from collections.abc import Sequence

import numpy as np
from pandas import DataFrame, concat

from saddleway import io
from saddleway.errors import require
from saddleway.kinetics.conditions import difference, free_energies, within_runs
from saddleway.results import States
from saddleway.results.states import with_limits
from saddleway.store import Array


def group_of_runs(reading: io.Reading, groups: Sequence[str] | None) -> Array | None:
    """The user's label for each item of their list of runs, as one for each run."""
    if groups is None:
        return None
    given = reading.files[-1].given + 1
    require(len(groups) == given, f"--groups needs one label for each of the {given} runs given, not {len(groups)}.")
    require("all" not in list(groups), "'all' stands for every run together. Give the group another label.")
    return np.array(groups, str)[reading.given()]


def compare_states(states: States, reading: io.Reading, groups: Array, seed: int) -> DataFrame:
    """A row for each group and state: its population and lifetime, and how they differ from the first group's."""
    model, labels, tables = states.model, list(dict.fromkeys(groups.tolist())), []
    found = [within_runs(model, reading.runs, groups == label, states.weights, seed) for label in labels]
    reference = found[0][0]
    for label, (populations, lifetimes) in zip(labels, found, strict=True):
        changed = np.nan if label == labels[0] else 1
        rows = np.repeat(groups == label, reading.runs.lengths)
        columns = {
            "group": label,
            "state": states.names,
            **with_limits("population", populations),
            **with_limits("shift", changed * difference(reference, populations)),
            **with_limits("free_energy_change", changed * difference(*map(free_energies, (reference, populations)))),
            **(with_limits("lifetime", lifetimes * reading.time_step) if model.has_times else {}),
            "frames": np.bincount(model.labels[rows], minlength=model.n_states),
            "reference": labels[0],
        }
        tables.append(DataFrame(columns))
    return concat(tables, ignore_index=True)
