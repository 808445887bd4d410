"""A whole result in brief: its findings, `summary.json`, and how it prints in Python and in a notebook."""

from __future__ import annotations

import html
import json
from typing import TYPE_CHECKING, Any

from saddleway.report.wording import landscape, pathways

if TYPE_CHECKING:
    from saddleway.results import Result

HEADLINE_WIDTH = 160
NOTEBOOK_ROWS = 20
_FINDINGS: dict[str, Any] = {"landscape": landscape.findings, "pathways": pathways.findings}


def findings(result: Result) -> list[str]:
    """The answer, in plain sentences. The first is the headline."""
    return _FINDINGS[result.analysis](result)


def as_json(result: Result) -> dict[str, Any]:
    """The content of `summary.json`, in which infinite and undefined numbers are None."""
    summary = {
        "analysis": result.analysis,
        "saddleway": result.version,
        "findings": findings(result),
        "warnings": result.warnings,
        **result.details(),
        "settings": result.settings,
    }
    return json.loads(json.dumps(summary), parse_constant=lambda _: None)


def as_line(result: Result) -> str:
    """The result's `repr`: its headline, cut to one line."""
    headline = findings(result)[0]
    if len(headline) > HEADLINE_WIDTH:
        headline = headline[: HEADLINE_WIDTH - 1] + "…"
    return f"<{type(result).__name__}: {headline}>"


def as_html(result: Result) -> str:
    """The findings, the main table and the warnings, with all text escaped."""
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in findings(result))
    main_table = next(iter(result.tables().values())).to_html(max_rows=NOTEBOOK_ROWS, index=False)
    caveats = "".join(f"<li>{html.escape(line)}</li>" for line in result.warnings)
    return f"<div>{paragraphs}{main_table}<ul>{caveats}</ul></div>"
