"""The one exception that stands for a problem the user can fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class SaddlewayError(ValueError):
    """Bad input or settings. The message names the offending value and a remedy."""


def require(condition: object, message: str) -> None:
    """Raise a `SaddlewayError` unless `condition` holds."""
    if not condition:
        raise SaddlewayError(message)


@contextmanager
def explained(context: str) -> Iterator[None]:
    """Turn whatever another library raises on a user's input into one line that starts with `context`."""
    try:
        yield
    except (SaddlewayError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise SaddlewayError(f"{context}: {reason}") from error
