"""All prose, and one HTML file that shows a saved result and works offline."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from saddleway.report.page import write_report

__all__ = ["write_report"]


def __getattr__(name: str) -> Any:
    """Import the page on first use, so that wording a notice does not load the figures."""
    if name not in __all__:
        raise AttributeError(f"module 'saddleway.report' has no attribute {name!r}")
    from saddleway.report import page

    return getattr(page, name)
