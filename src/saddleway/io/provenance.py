"""Which files an analysis read, so that nothing written from its result can replace them."""

import os
from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import MDAnalysis

from saddleway.atomic import InputPath, protecting
from saddleway.io.inputs import Parts
from saddleway.io.reading import InputFile
from saddleway.store import Record

P = ParamSpec("P")
R = TypeVar("R", bound=Record)


def named_files(value: Any) -> Iterator[InputFile | InputPath]:
    """The files behind an argument: a path, a universe, a result, or any nesting of these in lists and `Parts`."""
    if isinstance(value, str | os.PathLike):
        if os.path.isfile(value):  # noqa: PTH113 (`Path.is_file` raises on text that is too long for a path)
            yield InputPath(str(Path(value).absolute()))
    elif isinstance(value, Parts):
        yield from named_files(value.files)
    elif isinstance(value, MDAnalysis.Universe | MDAnalysis.AtomGroup):
        trajectory = getattr(value.universe, "trajectory", None)
        readers = getattr(trajectory, "readers", [trajectory])
        yield from named_files([getattr(source, "filename", None) for source in (value.universe, *readers)])
    elif isinstance(value, Record):
        yield from getattr(value, "inputs", ())
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from named_files(item)


def remembers_inputs(analysis: Callable[P, R]) -> Callable[P, R]:
    """Make an analysis record, in its result's `other_inputs`, the files that it read besides the runs.

    These are the files behind its arguments, and any that its steps give to `atomic.protect`.
    """

    @wraps(analysis)
    def remembering(*args: P.args, **kwargs: P.kwargs) -> R:
        with protecting(named_files([args, kwargs])) as read:
            result: Any = analysis(*args, **kwargs)
        known = {file.path for file in result.inputs}
        added = {file.path: file for file in read if file.path not in known}
        stamped = [file if isinstance(file, InputFile) else InputFile.of(file.path) for file in added.values()]
        return result.replace(other_inputs=(*result.other_inputs, *stamped)) if stamped else result

    return remembering
