"""One HTML file that shows a saved result, and works offline."""

from saddleway.report.page import write_report

__all__ = ["write_report"]
