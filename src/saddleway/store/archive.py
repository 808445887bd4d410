"""Write a record as an NPZ archive, and read it back with its arrays checked against the schema."""

import dataclasses
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from saddleway.atomic import RESULT_FILE, PathLike, new_file
from saddleway.errors import explained, require
from saddleway.store.migrations import Node, migrated
from saddleway.store.schema import FORMAT_VERSION, LAYOUTS, SHARED_AXES, UNITS
from saddleway.version import __version__

KIND_OF_CLASS = {layout.class_name: kind for kind, layout in LAYOUTS.items()}
_AXIS = re.compile(r"(?P<name>[a-z_]+)(\*(?P<factor>\d+))?(\+(?P<extra>\d+))?")


def write(record: Any, path: PathLike, *, force: bool) -> None:
    """Save a record in the current format, atomically."""
    arrays: dict[str, Any] = {}
    content = _encode(record, "result", arrays)
    header = {"format": FORMAT_VERSION, "saddleway": __version__, "units": UNITS, "content": content}
    arrays["metadata"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    inputs = getattr(record, "inputs", ())
    with new_file(path, force=force, inputs=inputs, kind=RESULT_FILE) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read(path: PathLike, expected: type, classes: Mapping[str, type]) -> Any:
    """Load a record of the `expected` class from a file of any format up to the current one.

    `classes` gives the class for each `Layout.class_name`.
    """
    require(Path(path).is_file(), f"There is no saved result at {path}.")
    with explained(f"{path} is damaged or is not a Saddleway result"):
        with Path(path).open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            arrays = dict(file)
        header = json.loads(arrays["metadata"].tobytes())
        require(
            header["format"] <= FORMAT_VERSION,
            f"{path} has format {header['format']}, from Saddleway {header['saddleway']}. "
            f"This is {__version__}, which reads formats up to {FORMAT_VERSION}: upgrade Saddleway.",
        )
        content = migrated(header, arrays)
        found = LAYOUTS[content["record"]].class_name
        require(
            issubclass(classes.get(found, object), expected),
            f"{path} holds a {found} result, not a {expected.__name__}.",
        )
        return _Decoder(arrays, classes).decode(content)


def _encode(value: Any, name: str, arrays: dict[str, Any]) -> Node:
    """The tree that stands for `value`. Its arrays are added to `arrays`, under names that start with `name`."""

    def each(items: Any) -> dict[str, Node]:
        return {key: _encode(item, f"{name}.{key}", arrays) for key, item in items}

    if isinstance(value, np.ndarray):
        arrays[name] = value.astype(str) if value.dtype == object else value
        return {"array": name, "shape": value.shape}
    if dataclasses.is_dataclass(value):
        kind, fields = _saved_fields(value)
        return {"record": kind, "fields": each(fields.items())}
    if isinstance(value, dict):
        return {"fields": each(value.items())}
    if isinstance(value, tuple | list):
        return [_encode(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if hasattr(value, "columns"):
        return {"table": each((key, _column_array(column)) for key, column in value.items())}
    return value.item() if isinstance(value, np.generic) else value


def _column_array(column: Any) -> Any:
    """A pandas column as an array, in which missing text is empty."""
    values = column.to_numpy()
    return column.to_numpy(object, na_value="") if values.dtype == object else values


def _saved_fields(record: Any) -> tuple[str, dict[str, Any]]:
    """A record's kind, and its fields by key. A record that the schema does not cover in full is an error."""
    name = type(record).__name__
    if name not in KIND_OF_CLASS:
        raise TypeError(f"A {name} cannot be saved: it has no layout in store/schema.py.")
    layout = LAYOUTS[KIND_OF_CLASS[name]]
    unmatched = {field.name for field in dataclasses.fields(record)} ^ set(map(layout.attribute, layout.fields))
    if unmatched:
        raise TypeError(f"{name} and its layout in store/schema.py differ in {sorted(unmatched)}.")
    return KIND_OF_CLASS[name], {key: getattr(record, layout.attribute(key)) for key in layout.fields}


class _Decoder:
    """Builds records from a file's tree, and raises a `ValueError` if arrays are missing or disagree in length."""

    def __init__(self, arrays: Mapping[str, Any], classes: Mapping[str, type]) -> None:
        self.arrays = arrays
        self.classes = classes
        self.shared_axes: dict[str, tuple[float, str]] = {}
        """The length of each of `SHARED_AXES` seen so far, and the field that gave it."""

    def decode(self, node: Node) -> Any:
        if isinstance(node, list):
            return tuple(map(self.decode, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return self._array(node)
        if "table" in node:
            from pandas import DataFrame  # late, since most records have no table

            return DataFrame({key: self.decode(column) for key, column in node["table"].items()})
        decoder = self
        if "record" in node and LAYOUTS[node["record"]].own_molecule:
            decoder = _Decoder(self.arrays, self.classes)
            decoder.shared_axes = {
                axis: seen for axis, seen in self.shared_axes.items() if axis not in ("atoms", "residues")
            }
        fields = {key: decoder.decode(item) for key, item in node["fields"].items()}
        return decoder._record(node["record"], fields) if "record" in node else fields

    def _array(self, node: Node) -> Any:
        name = node["array"]
        if name not in self.arrays:
            raise ValueError(f"the array {name} is missing.")
        values = self.arrays[name]
        if values.shape != tuple(node.get("shape", values.shape)):
            raise ValueError(f"the array {name} has shape {values.shape}, and was saved with {tuple(node['shape'])}.")
        return values

    def _record(self, kind: str, fields: dict[str, Any]) -> Any:
        layout = LAYOUTS[kind]
        own_axes: dict[str, tuple[float, str]] = {}
        for key, value in fields.items():
            axes = layout.fields[key].split()
            if axes and value is not None:
                for axis, length in zip(axes, value.shape[: len(axes)], strict=True):
                    self._check_axis(axis, length, f"{kind}.{key}", own_axes)
        return self.classes[layout.class_name](**{layout.attribute(key): value for key, value in fields.items()})

    def _check_axis(self, axis: str, length: int, field: str, own_axes: dict[str, tuple[float, str]]) -> None:
        parts = _AXIS.fullmatch(axis)
        if parts is None:
            if length != int(axis):
                raise ValueError(f"{field} has an axis of length {length}, not {axis}.")
            return
        name = parts["name"]
        count = (length - int(parts["extra"] or 0)) / int(parts["factor"] or 1)
        known = self.shared_axes if name in SHARED_AXES else own_axes
        expected, source = known.setdefault(name, (count, field))
        if count != expected:
            raise ValueError(f"{field} has {count:,.0f} {name}, and {source} has {expected:,.0f}.")
