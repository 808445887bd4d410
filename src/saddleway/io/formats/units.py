"""Units as files name them, and the time steps that programs write when they know none."""

import numpy as np

from saddleway.errors import require
from saddleway.store import Array

PICOSECONDS = {"fs": 1e-3, "ps": 1.0, "ns": 1e3, "us": 1e6, "µs": 1e6, "μs": 1e6, "ms": 1e9}
AKMA_PS = 0.04888821
"""CHARMM's unit of time."""
SHORTEST_STEP = 1e-4
"""In ps. No simulation of molecules is integrated in finer steps, let alone saved."""

_TIMES = {**PICOSECONDS, "femtosecond": 1e-3, "picosecond": 1.0, "nanosecond": 1e3, "microsecond": 1e6, "second": 1e12}
_LENGTHS = {"angstrom": 1.0, "å": 1.0, "a": 1.0, "nanometer": 10.0, "nanometre": 10.0, "nm": 10.0, "bohr": 0.529177}


def in_picoseconds(times: Array, unit: str | bytes | None, program: str | bytes = "") -> Array | None:
    """Stored times in ps. None if their unit has no known size, or if the `program` that wrote them made them up."""
    size = _size(unit or "ps", _TIMES)
    made_up = "MDTraj" in _text(program) and np.array_equal(times, np.arange(len(times)))
    return None if size is None or made_up else times.astype(float) * size


def in_angstroms(lengths: Array, unit: str | bytes | None, file: str) -> Array:
    """Stored lengths in Å, as float32."""
    size = _size(unit or "angstrom", _LENGTHS)
    require(size, f"{file} has lengths in the unit {_text(unit or '')!r}. Convert them to Å or nm.")
    return (lengths if size == 1 else lengths * size).astype(np.float32, copy=False)


def _text(value: str | bytes) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _size(unit: str | bytes, sizes: dict[str, float]) -> float | None:
    name = _text(unit).strip(" \0").lower()
    return sizes.get(name) or sizes.get(name.removesuffix("s"))


def is_placeholder(step: float) -> bool:
    """Whether a time step in ps is what is left of a DCD header's placeholder, which survives conversion.

    cpptraj writes 0.001 and VMD writes 1, both in AKMA units. Skipping frames multiplies them.
    """
    multiples = (step / (placeholder * AKMA_PS) for placeholder in (1e-3, 1.0))
    return step < SHORTEST_STEP or any(n < 100.5 and abs(n - round(n)) < 3e-6 * n for n in multiples)
