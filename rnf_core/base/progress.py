"""How long work reports where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, from 0 to 1, and what is happening."""


def silent(share: float, step: str) -> None:
    """The default: tell nobody."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Progress for a part of the work that spans `start` to `end` of the whole."""
    return lambda share, step: progress(start + share * (end - start), step)


def time_left(share: float, elapsed: float) -> str:
    """Words to append to a step, or nothing while it is too early to tell."""
    if share < 0.05 or elapsed < 3:
        return ""
    seconds = elapsed * (1 - share) / share
    return f" (about {seconds / 60:.0f} min left)" if seconds > 90 else f" (about {seconds:.0f} s left)"
