"""The one error that users are meant to see."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something is wrong with the user's input. The message names the cause and the fix."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """A short, comma-separated list for a message."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
