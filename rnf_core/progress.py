"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and what is happening."""


def silent(share: float, step: str) -> None:
    """The default: tell nobody."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a part of the work that spans `start` to `end` of the whole."""
    return lambda share, step: progress(start + share * (end - start), step)
