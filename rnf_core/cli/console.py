"""What the commands print."""

import sys
import time

from rnf_core.base.progress import Progress, time_left

_SECONDS_BETWEEN_LINES = 3


def say(*lines: str) -> None:
    print(*map(_printable, lines), sep="\n")


def warn(*lines: str) -> None:
    for line in lines:
        print(_printable(line), file=sys.stderr)


def progress_lines() -> Progress:
    """A line every few seconds, so that short runs are quiet and logs stay short."""
    started = reported = time.monotonic()

    def progress(share: float, step: str) -> None:
        nonlocal reported
        if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_LINES:
            reported = now
            warn(f"{share:4.0%} {step}{time_left(share, now - started)}")

    return progress


def _printable(text: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
