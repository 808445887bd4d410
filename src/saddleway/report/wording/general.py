"""From a notice's code to its words, and notices that belong to no one analysis."""

from typing import Any

from saddleway.report import wording


def sentence(code: str, values: dict[str, Any]) -> str:
    """The words for a notice. A code that this version does not know is shown as it is, with its values."""
    topic, _, name = code.partition(".")
    try:
        module = wording.module(topic)
    except ModuleNotFoundError:
        return f"{code}: {values}"
    function = getattr(module, name, None)
    # Codes are read from files, so only a function that the module itself defines is ever called.
    if not callable(function) or function.__module__ != module.__name__:
        return f"{code}: {values}"
    return function(**values)


def text(text: str) -> str:
    """A sentence that was saved as text, as format 1 did."""
    return text
