"""Features from the user's own function."""

import inspect
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway.atomic import protect
from saddleway.errors import SaddlewayError, require
from saddleway.io import Headings, Molecule, headings_from, named_files
from saddleway.store import Array

Function = Callable[..., Any]


def load_function(text: str) -> Function:
    """The function that `FILE.py:NAME` names. This runs the file."""
    file, _, name = text.rpartition(":")
    require(Path(file).is_file(), f"--features {text}: {file} does not exist.")
    protect(named_files(file))
    try:
        function = runpy.run_path(file).get(name)
    except Exception as error:
        raise SaddlewayError(f"--features {text}: running {file} failed with {error!r}.") from error
    require(callable(function), f"--features {text}: {file} defines no function {name}.")
    assert function
    return function


def evaluate(function: Function, blocks: Iterable[Array], molecule: Molecule | None) -> tuple[Array, Headings]:
    """Call a function on consecutive blocks of frames, one at a time, so that it need not be thread-safe.

    Parameters
    ----------
    function
        Takes a block, and the `molecule` too if it has a parameter of that name. It returns an array with a row for
        each frame, or a dict or DataFrame of columns whose names may end in a unit, as in "gate (Å)".

    Returns
    -------
    values
        Shape (frames, features), in float32.
    headings
        Columns without names are x0, x1, …
    """
    name = getattr(function, "__name__", "of --features")
    extra = {"molecule": molecule} if "molecule" in inspect.signature(function).parameters else {}
    values, names = [], None
    for block in blocks:
        try:
            found = function(block.copy(), **extra)
            is_named = isinstance(found, dict | DataFrame)
            own = np.asarray(DataFrame(found) if is_named else found, np.float32)
        except Exception as error:
            raise SaddlewayError(f"The function {name} failed on frames of shape {block.shape}: {error!r}.") from error
        require(
            own.ndim in (1, 2) and len(own) == len(block) and own.size,
            f"The function {name} must give a row for each frame, but gave shape {own.shape} for {len(block)} frames.",
        )
        own = own.reshape(len(own), -1)
        own_names = list(map(str, found)) if is_named else [f"x{k}" for k in range(own.shape[1])]
        require(own_names == (names := names or own_names), f"The function {name} must always give the same columns.")
        require(np.isfinite(own).all(), f"The function {name} gave NaN or infinite values.")
        values.append(own)
    return np.concatenate(values), headings_from(names or [])
