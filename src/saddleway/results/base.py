"""What every result can do: say what it found, and show itself."""

from dataclasses import field
from typing import Any, ClassVar

from pandas import DataFrame

from saddleway.io import InputFile
from saddleway.kinetics import KineticModel
from saddleway.notices import Notice, wording
from saddleway.results.gallery import Gallery
from saddleway.store import Record
from saddleway.version import __version__


class Result(Record):
    """A finished analysis."""

    analysis: ClassVar[str]
    """The command that makes this kind of result."""

    settings: dict[str, Any]
    notices: tuple[Notice | str, ...]
    """The caveats that apply."""
    version: str = field(default=__version__, kw_only=True)
    """The version of Saddleway that made this result."""
    other_inputs: tuple[InputFile, ...] = field(default=(), kw_only=True)
    """The files that were read besides the runs and their topology, such as structures, weights and energies."""
    gallery: Gallery | None = field(default=None, kw_only=True)
    """The frames that are kept for pictures."""

    @property
    def inputs(self) -> tuple[InputFile, ...]:
        """Every file that the result was made from. Nothing that is written from the result replaces one."""
        reading = self.reading  # type: ignore[attr-defined]
        files = (*reading.files, *(reading.topologies or [reading.topology]), *self.other_inputs)
        return tuple(file for file in files if file and file.size)

    @property
    def model(self) -> KineticModel | None:
        """The kinetic model, if the result has one."""
        owner = getattr(self, "metastable", self.gallery)
        return owner.model if owner else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The caveats that apply, in plain sentences."""
        return tuple(map(str, self.notices))

    def findings(self) -> list[str]:
        """The answer, in plain sentences."""
        return wording("summary").findings(self)

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return wording("summary").as_json(self)

    def tables(self) -> dict[str, DataFrame]:
        """Every table that has rows, by name. The first is the main one."""
        raise NotImplementedError

    def details(self) -> dict[str, Any]:
        """The numbers and tables in `summary`, as plain Python values."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return wording("summary").as_line(self)

    def _repr_html_(self) -> str:
        return wording("summary").as_html(self)


def with_rows(**tables: DataFrame | None) -> dict[str, DataFrame]:
    """The tables that exist and are not empty."""
    return {name: table for name, table in tables.items() if table is not None and len(table)}
