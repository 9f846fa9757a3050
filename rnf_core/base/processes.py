"""Processes that are known by their number and their start, since numbers are reused."""

from contextlib import suppress

import psutil


def find_process(number: int | None, started: float) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(number)
        if process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - started) < 60:
            return process
    return None


def kill_with_children(number: int | None, started: float) -> None:
    if parent := find_process(number, started):
        with suppress(psutil.NoSuchProcess):
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
