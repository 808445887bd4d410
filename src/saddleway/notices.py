"""Warnings and notes as data, and the one way from the analysis to the words of the report layer."""

from dataclasses import field
from types import ModuleType
from typing import Any

from saddleway.store import Record


class Notice(Record):
    """Something that the user should know, as a code and values. `str(notice)` is the sentence.

    Examples
    --------
    >>> print(Notice("general.text", {"text": "The last frame is cut short."}))
    The last frame is cut short.
    """

    code: str
    """"MODULE.FUNCTION": the function in `saddleway.report.wording.MODULE` that words the notice."""
    values: dict[str, Any] = field(default_factory=dict)
    """That function's keyword arguments: numbers, text, other notices, or sequences of these."""

    def __str__(self) -> str:
        return wording("general").sentence(self.code, self.values)

    def __repr__(self) -> str:
        return f"Notice({self.code!r}, {self.values!r})"


def wording(topic: str) -> ModuleType:
    """The module `saddleway.report.wording.TOPIC`.

    This is the only import that points up the layers. It lets notices and results print themselves.
    """
    from saddleway.report import wording

    return wording.module(topic)
