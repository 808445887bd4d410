"""Every sentence that is not an error: notices, findings and summaries.

The notice with the code "reading.cut_short" is worded by the function `cut_short` of the module `reading`. Codes and
the functions' parameters are saved in results, so they are part of the file format. These modules import nothing heavy.
"""

from importlib import import_module
from typing import Any


def sentence(code: str, values: dict[str, Any]) -> str:
    """The words for a notice. A code that this version does not know is shown as it is, with its values."""
    topic, _, name = code.partition(".")
    module_name = f"{__name__}.{topic}"
    try:
        function = getattr(import_module(module_name), name, None)
    except ModuleNotFoundError:
        function = None
    # Codes are read from files, so only a function that the module itself defines is ever called.
    if getattr(function, "__module__", None) != module_name or not callable(function):
        return f"{code}: {values}"
    return function(**values)
