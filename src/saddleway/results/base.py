"""What every result can do: say what it found, and show itself."""

import html
import json
from dataclasses import field
from typing import Any

from pandas import DataFrame

from saddleway.io import InputFile
from saddleway.notices import Notice
from saddleway.store import Record
from saddleway.version import __version__


class Result(Record):
    """A finished analysis."""

    settings: dict[str, Any]
    notices: tuple[Notice | str, ...]
    """The caveats that apply."""
    version: str = field(default=__version__, kw_only=True)
    """The version of Saddleway that made this result."""
    other_inputs: tuple[InputFile, ...] = field(default=(), kw_only=True)
    """The files that were read besides the runs and their topology, such as structures, weights and energies."""

    @property
    def inputs(self) -> tuple[InputFile, ...]:
        """Every file that the result was made from. Nothing that is written from the result replaces one."""
        reading = self.reading  # type: ignore[attr-defined]
        return tuple(file for file in (*reading.files, reading.topology, *self.other_inputs) if file and file.size)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The caveats that apply, in plain sentences."""
        return tuple(map(str, self.notices))

    def findings(self) -> list[str]:
        """The answer, in plain sentences."""
        raise NotImplementedError

    def tables(self) -> dict[str, DataFrame]:
        """Every table that has rows, by name. The first is the main one."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        summary = {
            "analysis": type(self).__name__.lower(),
            "saddleway": self.version,
            "findings": self.findings(),
            "warnings": self.warnings,
            **self._details(),
            "settings": self.settings,
        }
        return json.loads(json.dumps(summary), parse_constant=lambda _: None)  # JSON has no NaN

    def _details(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        headline = self.findings()[0]
        return f"<{type(self).__name__}: {headline if len(headline) <= 160 else headline[:159] + '…'}>"

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{html.escape(line)}</p>" for line in self.findings())
        caveats = "".join(f"<li>{html.escape(line)}</li>" for line in self.warnings)
        return f"<div>{text}{next(iter(self.tables().values())).to_html(max_rows=20)}<ul>{caveats}</ul></div>"


def with_rows(**tables: DataFrame | None) -> dict[str, DataFrame]:
    """The tables that exist and are not empty."""
    return {name: table for name, table in tables.items() if table is not None and len(table)}
