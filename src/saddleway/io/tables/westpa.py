"""WESTPA's `west.h5`: a weighted ensemble as a table of its walkers' frames, with their weights and parents.

A walker that splits goes on in its first child, and each other child starts a run of its own. No step is then in two
runs, and `Ancestry` leads from any frame back through the splits.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.errors import explained, require
from saddleway.io.formats.hdf5 import opened
from saddleway.io.tables.layouts import Layout
from saddleway.io.tables.quantities import Column
from saddleway.io.tables.spreadsheets import Cells, read_plain
from saddleway.io.tables.text_tables import TextTable
from saddleway.runs import ranges
from saddleway.store import Array

COMPLETE, RECYCLED = 2, 3
"""WESTPA's codes for a segment's `status` and `endpoint_type`."""
MOST_COMPONENTS = 16
"""Auxiliary data with more values per frame, such as coordinates, are not read."""
NO_PARENT = -1


@dataclass(frozen=True)
class Ancestry:
    """For each frame of a weighted ensemble, where it came from and what it weighs."""

    previous: Array
    """The row of the frame before, which is an earlier row; `NO_PARENT` where a walker starts from a basis state."""
    weights: Array
    """Of the step that leads to the frame. It is 0 for the first frame of a run, which no step of that run leads to."""
    iteration: Array
    segment: Array
    """WESTPA's `seg_id` within the iteration."""
    recycled: Array
    """Marks the last frames of the walkers that reached a target state."""
    steps_per_iteration: int


def is_westpa(path: Path) -> bool:
    """Whether a file is WESTPA's main one."""
    with path.open("rb") as file:
        if file.read(4) != b"\x89HDF":
            return False
    with explained(f"Cannot read {path}"), opened(path) as file:
        return "iterations" in file and "summary" in file


def read_ensemble(path: Path) -> tuple[TextTable, Ancestry]:
    """The progress coordinates and auxiliary data of every complete iteration, with a row for each frame."""
    with explained(f"Cannot read {path}"), opened(path) as file:
        numbers, groups, indices = _complete_iterations(file)
        require(groups, f"{path} holds no complete iteration.")
        n_points = groups[0]["pcoord"].shape[1]
        require(n_points > 1, f"{path} has one point for each segment, and needs the first and the last.")
        segments = _segments(numbers, indices)
        point, segment = ranges(1 - segments["opens_run"], np.full(len(segments["parent"]), n_points))
        order = np.argsort(segments["run"][segment], kind="stable")
        point, segment = point[order], segment[order]
        columns: dict[str, Array] = {}
        for dataset in _per_frame_datasets(groups):
            values = np.concatenate(
                [group[dataset][: len(index)] for group, index in zip(groups, indices, strict=True)]
            )
            values = values.reshape(len(values), n_points, -1)[segment, point]
            name = dataset.removeprefix("auxdata/")
            names = [name] if values.shape[1] == 1 else [f"{name}_{k}" for k in range(values.shape[1])]
            columns |= dict(zip(names, values.T, strict=True))
    ancestry = _ancestry(segments, segment, point, n_points)
    columns |= {"iteration": ancestry.iteration, "walker": segments["run"][segment]}
    cells = Cells(list(columns), DataFrame(dict(enumerate(columns.values())), copy=False))
    named = tuple(Column(k, name, name, "") for k, name in enumerate(columns))
    return TextTable(path, Layout("WESTPA", "", read_plain), named, cells), ancestry


def _complete_iterations(file: Any) -> tuple[list[int], list[Any], list[Array]]:
    """The number, the group and the index of segments of each iteration before the first that is unfinished."""
    numbers: list[int] = []
    groups, indices = [], []
    for number, name in sorted((int(name.removeprefix("iter_")), name) for name in file["iterations"]):
        group = file["iterations"][name]
        index = group["seg_index"][:]
        if number >= file.attrs.get("west_current_iteration", np.inf) or (index["status"] != COMPLETE).any():
            break
        require(not numbers or number == numbers[-1] + 1, f"{file.filename} lacks iteration {number - 1}.")
        numbers.append(number)
        groups.append(group)
        indices.append(index)
    return numbers, groups, indices


def _per_frame_datasets(groups: list[Any]) -> list[str]:
    """The progress coordinate, and the auxiliary data that every iteration has for each of its points."""

    def fits(name: str, group: Any) -> bool:
        shape = getattr(group.get(name), "shape", ())
        return shape[:2] == group["pcoord"].shape[:2] and np.prod(shape[2:]) <= MOST_COMPONENTS

    names = [f"auxdata/{name}" for name in groups[0].get("auxdata", ())]
    return ["pcoord", *(name for name in names if all(fits(name, group) for group in groups))]


def _segments(numbers: list[int], indices: list[Array]) -> dict[str, Array]:
    """All segments in order of iteration. `parent` is an index among them, and `run` the run that each is part of."""
    sizes = np.array([len(index) for index in indices])
    starts, index = np.cumsum(sizes) - sizes, np.concatenate(indices)
    number, place = ranges(0 * sizes, sizes)
    has_parent = (index["parent_id"] >= 0) & (place > 0)
    require((index["parent_id"] < sizes[place - 1])[has_parent].all(), "a segment's parent does not exist")
    parent = np.where(has_parent, starts[place - 1] + index["parent_id"], NO_PARENT)
    opens_run = np.ones(len(parent), bool)
    opens_run[np.unique(parent, return_index=True)[1]] = False
    opens_run |= ~has_parent
    run = np.cumsum(opens_run) - 1
    for start, size in zip(starts, sizes, strict=True):
        heirs = start + np.flatnonzero(~opens_run[start : start + size])
        run[heirs] = run[parent[heirs]]
    return {
        "iteration": np.array(numbers, np.int32)[place],
        "number": number.astype(np.int32),
        "weight": index["weight"],
        "recycled": index["endpoint_type"] == RECYCLED,
        "parent": parent,
        "opens_run": opens_run,
        "run": run,
    }


def _ancestry(segments: dict[str, Array], segment: Array, point: Array, n_points: int) -> Ancestry:
    """From each row's `segment` and `point` in it. Point 0 of a child is a copy of its parent's last point."""
    is_last, previous = point == n_points - 1, np.arange(len(point)) - 1
    last_row = np.empty(len(segments["parent"]), int)
    last_row[segment[is_last]] = np.flatnonzero(is_last)
    firsts = np.flatnonzero(point == 0)
    parents = segments["parent"][segment[firsts]]
    previous[firsts] = np.where(parents == NO_PARENT, NO_PARENT, previous[last_row[parents]])
    previous[firsts[parents != NO_PARENT] + 1] = last_row[parents[parents != NO_PARENT]]
    return Ancestry(
        previous,
        segments["weight"][segment] * (point > 0),
        segments["iteration"][segment],
        segments["number"][segment],
        segments["recycled"][segment] & is_last,
        n_points - 1,
    )
