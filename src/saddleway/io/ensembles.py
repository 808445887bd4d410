"""Weighted ensembles among the runs: the iterations that are used, and the ancestry of the analysed rows."""

from dataclasses import replace

import numpy as np

from saddleway.errors import require
from saddleway.io.dataset import Dataset
from saddleway.io.formats.sources import Source
from saddleway.io.reading import Reading
from saddleway.io.tables.as_runs import TableRun
from saddleway.io.tables.westpa import NO_PARENT, Ancestry
from saddleway.notices import Notice


def are_ensembles(sources: list[Source]) -> bool:
    """Whether the runs are weighted ensembles. They cannot be analysed together with other runs."""
    found = {isinstance(source, TableRun) and source.ancestry is not None for source in sources}
    require(len(found) == 1, "A weighted ensemble cannot be analysed together with runs of another kind.")
    return found.pop()


def use_iterations(
    dataset: Dataset, start: int | str | None, stop: int | str | None, step: int | str | None
) -> Dataset:
    """Weighted ensembles up to iteration `stop`. Those before `start` weigh nothing, but stay as the walkers' past."""
    require(step is None, "--step cannot thin a weighted ensemble, since its walkers split between the frames.")
    for flag, value in (("--start", start), ("--stop", stop)):
        require(value is None or str(value).isdigit(), f"For a weighted ensemble {flag} is an iteration, not {value}.")
    sources: list[Source] = []
    kept, notes = [], []
    for source in dataset.sources:
        assert isinstance(source, TableRun) and source.ancestry
        ancestry, last = source.ancestry, int(source.ancestry.iteration.max())
        first, end = (
            max(int(start or 0), int(ancestry.iteration.min())),
            last + 1 if stop is None else min(int(stop), last + 1),
        )
        require(first < end, f"--start and --stop leave none of the {last} complete iterations of {source.name}.")
        used = (ancestry.iteration >= first) & (ancestry.iteration < end)
        sources.append(replace(source, ancestry=replace(ancestry, weights=ancestry.weights * used)))
        kept.append(ancestry.iteration < end)
        values = {"first": first, "last": end - 1, "recycled": int(np.sum(ancestry.recycled & used))}
        notes.append(Notice("ensembles.read", values | {"steps": ancestry.steps_per_iteration}))
    keep = np.concatenate(kept)
    reading = dataset.reading.refined(keep, np.zeros(len(keep), bool))
    return replace(dataset, sources=sources, reading=reading.replace(notes=(*reading.notes, *notes)))


def ancestry_of(dataset: Dataset) -> Ancestry | None:
    """The ancestry of the dataset's rows, if its runs are weighted ensembles."""
    if not are_ensembles(dataset.sources):
        return None
    reading: Reading = dataset.reading
    parts = []
    for file, source in enumerate(dataset.sources):
        assert isinstance(source, TableRun) and source.ancestry
        own, rows = source.ancestry, np.flatnonzero(reading.file == file)
        frames, row_of = reading.frame[rows], np.full(len(source) + 1, NO_PARENT)
        row_of[frames] = rows
        parts.append(
            [
                row_of[own.previous[frames]],
                *(values[frames] for values in (own.weights, own.iteration, own.segment, own.recycled)),
            ]
        )
    previous, weights, iteration, segment, recycled = map(np.concatenate, zip(*parts, strict=True))
    return Ancestry(previous, weights, iteration, segment, recycled, own.steps_per_iteration)
