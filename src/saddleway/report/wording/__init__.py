"""Every sentence that is not an error: notices, findings and summaries.

The notice with the code "reading.cut_short" is worded by the function `cut_short` of the module `reading`. Codes and
the functions' parameters are saved in results, so they are part of the file format. These modules import nothing heavy.
"""

from importlib import import_module
from types import ModuleType


def module(topic: str) -> ModuleType:
    """The module of this package that words a topic."""
    return import_module(f"{__name__}.{topic}")
