"""The base class of results and their parts."""

import dataclasses
from contextlib import suppress
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from saddleway.atomic import PathLike
from saddleway.errors import SaddlewayError, require
from saddleway.store import archive

Array = NDArray[Any]


def read_only(values: Array) -> Array:
    """A view that cannot be written to. Kernels given only such views are compiled once, not twice."""
    view = values.view()
    view.flags.writeable = False
    return view


class _CopiedTable:
    """A field that holds a `pandas.DataFrame`. pandas has no read-only tables, so they go in and out as copies."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __set__(self, record: Any, table: Any) -> None:
        vars(record)[self.name] = None if table is None else table.copy().reset_index(drop=True)

    def __get__(self, record: Any, owner: type) -> Any:
        table = None if record is None else vars(record)[self.name]
        return None if table is None else table.copy()


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Record:
    """A frozen dataclass with read-only arrays, a short `repr`, and `save` and `load`.

    A record can be saved if it has a layout in `saddleway.store.schema`.
    """

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _classes: ClassVar[dict[str, type["Record"]]] = {}
    """The classes that the schema names, once they are imported."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        if cls.__name__ in archive.KIND_OF_CLASS:
            earlier = Record._classes.get(cls.__name__, cls)
            if earlier.__module__ != cls.__module__:
                raise TypeError(f"{cls.__name__} already names a saved record, in {earlier.__module__}.")
            Record._classes[cls.__name__] = cls
        for field in dataclasses.fields(cls):
            if "DataFrame" in str(field.type):
                setattr(cls, field.name, _CopiedTable(field.name))

    def __post_init__(self) -> None:
        for name, value in self._fields().items():
            if isinstance(value, np.ndarray):
                object.__setattr__(self, name, read_only(value))

    def __repr__(self) -> str:
        shown = (f"{name}={_brief(value)}" for name, value in self._fields().items())
        return f"{type(self).__name__}({', '.join(shown)})"

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return dataclasses.replace(self, **changes)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one NPZ file, atomically."""
        earlier = type(self)
        with suppress(SaddlewayError, OSError):
            earlier = type(Record.load(path)) if force else earlier  # type: ignore[assignment]
        require(earlier is type(self), f"{path} holds a {earlier.__name__} result, so it will not be replaced.")
        archive.write(self, path, force=force)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. Loading runs no code from the file."""
        return archive.read(path, cls, Record._classes)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"array{value.shape}"
    if hasattr(value, "columns"):
        return f"table{value.shape}"
    if isinstance(value, Record):
        return f"{type(value).__name__}(…)"
    if isinstance(value, tuple | dict):
        return f"<{len(value)} items>"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)
