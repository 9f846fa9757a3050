"""Reading another file of the same kind as a saved audit's."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace

import pandas as pd

from rnf_core.base.errors import InputError
from rnf_core.features.inputs import Inputs
from rnf_core.io.source import Source
from rnf_core.io.table import ReadOptions, folded
from rnf_core.store.saved import Saved, SavedAudit

_MOST = 0.6


def reopened(audit: SavedAudit, inputs: Inputs) -> tuple[Inputs, Source]:
    """The file, read in the way that finds most of the audit's columns, and the inputs that say how.

    What the user gives holds. For the rest, the audit's own options compete with a fresh look at the file:
    a later file may have been saved by another program, and one of a single row gives little to go by.
    """
    wanted = {folded(name) for name in audit.cells}
    best, failure = None, None
    for options in _readings(audit, inputs.reading):
        attempt = replace(inputs, reading=options)
        try:
            source = attempt.open()
        except InputError as error:
            failure = failure or error
            continue
        found = len(wanted & {folded(name) for name in source.table.cells})
        if best is None or found > best[0]:
            best = found, attempt, source
        if found == len(wanted):
            break
    if best is None:
        raise failure or AssertionError
    return best[1:]


def _readings(audit: SavedAudit, given: ReadOptions) -> Iterator[ReadOptions]:
    chosen = {name: value for name, value in asdict(given).items() if value is not None}
    read = audit.origin.reading
    found = ReadOptions(None, read.separator, read.header_row, read.sheet)
    each = (audit.run.inputs.reading, ReadOptions(), found, ReadOptions(header_row=1))
    yield from dict.fromkeys(replace(options, **chosen) for options in each)


def continued_by(cells: pd.DataFrame, saved: Iterable[Saved]) -> list[Saved]:
    """The audits whose label, and most of whose other columns, this table has."""
    names, found = {folded(name) for name in cells}, []
    for audit in saved:
        with suppress(InputError):
            shared = [folded(column.name) in names for column in audit.encoding.columns]
            if folded(audit.origin.label) in names and sum(shared) > _MOST * len(shared):
                found.append(audit)
    return found
