"""Notices that belong to no one analysis."""


def text(text: str) -> str:
    """A sentence that was saved as text, as format 1 did."""
    return text
