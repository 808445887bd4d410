"""Frozen records of arrays, and their versioned form on disk: one NPZ file with JSON metadata, never pickle."""

import dataclasses
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from saddleway.atomic import RESULT_FILE, PathLike, new_file
from saddleway.errors import SaddlewayError, explained, require
from saddleway.version import __version__

Array = NDArray[Any]

FORMAT_VERSION = 1
"""Class and field names of records are the file format. Changing one needs a new version and a migration."""

UNITS = {"length": "angstrom", "time": "ps", "energy": "kJ/mol"}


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


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass with read-only arrays, a short `repr`, and `save` and `load`."""

    __dataclass_fields__: ClassVar[dict[str, dataclasses.Field[Any]]]
    _kinds: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        Record._kinds[cls.__name__] = cls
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
        arrays: dict[str, Any] = {}
        content = _encode(self, "result", arrays)
        header = {"format": FORMAT_VERSION, "saddleway": __version__, "units": UNITS, "content": content}
        arrays["metadata"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        earlier = type(self)
        with suppress(SaddlewayError, OSError):
            earlier = type(Record.load(path)) if force else earlier  # type: ignore[assignment]
        require(earlier is type(self), f"{path} holds a {earlier.__name__} result, so it will not be replaced.")
        inputs = getattr(self, "inputs", ())
        with new_file(path, force=force, inputs=inputs, kind=RESULT_FILE) as draft, draft.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. Loading runs no code from the file."""
        require(Path(path).is_file(), f"There is no saved result at {path}.")
        damaged = explained(f"{path} is damaged or is not a Saddleway result")
        with damaged, Path(path).open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            header = json.loads(file["metadata"].tobytes())
            require(
                header["format"] <= FORMAT_VERSION,
                f"{path} has format {header['format']}, from Saddleway {header['saddleway']}. "
                f"This is {__version__}, which reads formats up to {FORMAT_VERSION}: upgrade Saddleway.",
            )
            record = _decode(header["content"], file)
        require(isinstance(record, cls), f"{path} holds a {type(record).__name__} result, not a {cls.__name__}.")
        return record


def _brief(value: Any) -> str:
    if np.ndim(value) if hasattr(value, "shape") else False:
        return f"{'array' if isinstance(value, np.ndarray) else 'table'}{value.shape}"
    if isinstance(value, Record):
        return f"{type(value).__name__}(…)"
    if isinstance(value, tuple | dict):
        return f"<{len(value)} items>"
    return f"{value:.4g}" if isinstance(value, float) else repr(value)


def _encode(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value.astype(str) if value.dtype == object else value
        return {"array": name}
    if hasattr(value, "to_csv"):
        columns = {key: column.to_numpy() for key, column in value.items()}
        return {"record": "Table", **_encode({"columns": columns}, name, arrays)}
    if isinstance(value, Record):
        return {"record": type(value).__name__, **_encode(value._fields(), name, arrays)}
    if isinstance(value, dict):
        return {"fields": {key: _encode(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, arrays) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays[node["array"]]
    fields = {key: _decode(item, arrays) for key, item in node["fields"].items()}
    if node.get("record") == "Table":
        import pandas

        return pandas.DataFrame(fields["columns"])
    if node.get("record") in ("Landscape", "Pathways") and "warnings" in fields:
        fields["notices"] = fields.pop("warnings")
    return Record._kinds[node["record"]](**fields) if "record" in node else fields
