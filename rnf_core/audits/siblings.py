"""Audits of different columns of one file, whose corrections can share a cleaned file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from rnf_core.base.errors import InputError
from rnf_core.base.wording import counted
from rnf_core.export.cleaned import Cleaning, plan_cleaning
from rnf_core.store.saved import Saved, SavedAudit


def siblings(audit: SavedAudit, saved: Iterable[Saved]) -> list[Saved]:
    """Those that audit another column of this very file and would change it: the first of each column."""
    found: dict[str, Saved] = {}
    for other in saved:
        with suppress(InputError):  # a damaged audit is nobody's sibling
            label = other.origin.label
            if other.origin.hash == audit.origin.hash and label not in (audit.origin.label, *found):
                changes = plan_cleaning(other).changes
                if (changes.corrections or changes.dropped) and _has_same_cells(audit, other):
                    found[label] = other
    return list(found.values())


def with_siblings(audit: SavedAudit, cleaning: Cleaning, others: Sequence[SavedAudit]) -> Cleaning:
    """Only what was decided in the others is added: their unreviewed suspects are left."""
    changes, notes, labels = cleaning.changes, list(cleaning.notes), {audit.origin.label: audit}
    for other in others:
        if (rival := labels.setdefault(label := other.origin.label, other)) is not other:
            if rival.id == other.id:
                continue
            raise InputError(f"{rival.name!r} and {other.name!r} both audit {label!r}. Leave one out.")
        if not _has_same_cells(audit, other):
            raise InputError(f"{other.name!r} is an audit of other data than {audit.name!r}. Leave it out.")
        theirs = plan_cleaning(other)
        corrections, dropped = theirs.changes.corrections, theirs.changes.dropped
        changed = f"{counted(len(corrections), 'cell')} of {label!r} changed"
        notes += [
            f"From {other.name!r}: {changed}, and {counted(len(dropped), 'row')} to remove.",
            *theirs.notes,
        ]
        changes = replace(
            changes, others={**changes.others, label: corrections}, dropped=changes.dropped | dropped
        )
    return replace(cleaning, changes=changes, notes=notes)


def _has_same_cells(audit: SavedAudit, other: SavedAudit) -> bool:
    """A frame's label is kept last, so the columns' order may differ."""
    return set(audit.cells) == set(other.cells) and audit.cells.equals(other.cells[audit.cells.columns])
