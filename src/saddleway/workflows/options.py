"""Keywords that every workflow takes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from saddleway.io import ReadOptions
from saddleway.parallel import using

RESOURCES = ("threads", "scheduler", "device")


class Options(ReadOptions, total=False):
    """How to read the runs (`io.ReadOptions`), and where to compute (`parallel.using`)."""

    threads: int | None
    scheduler: Any
    device: str | None


@contextmanager
def applied(options: Options) -> Iterator[ReadOptions]:
    """Put the resources in force, and yield the options that remain."""
    given: dict[str, Any] = dict(options)
    with using(**{name: given.pop(name, None) for name in RESOURCES}):
        yield cast(ReadOptions, given)


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as they can be recorded: numbers and text, with files by their names alone."""

    def word(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return " ".join(str(word(item)) for item in value)
        return value.name if hasattr(value, "__fspath__") else f"<{type(value).__name__}>"

    return {name: word(value) for name, value in settings.items() if value is not None and name != "topology"}
